import pytest

from tests.support import compile_c


@pytest.fixture
def busy(spawn):
    """A running ./busy, whose stack is _start;...;main;serve."""
    process = spawn(compile_c("targets/busy.c", output="busy"))
    process.stdout.readline()
    return process
