"""Each file in tests/programs is a test; tests/support/cases.py says how to write one."""
import pytest

from tests.support import PROGRAMS, Case


@pytest.mark.privileged
@pytest.mark.parametrize("source", sorted(PROGRAMS.glob("*.c")), ids=lambda source: source.stem)
def test_stacks_are_the_known_ones(source, spawn):
    case = Case(source)
    case.record(spawn)
    case.check()
