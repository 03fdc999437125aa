"""The map that tells the walkers which processes have their runtimes."""
import pytest

from tests.support import BUILD, run

pytestmark = pytest.mark.privileged


def test_ended_processes_make_room_for_new_ones():
    assert run(BUILD / "tests/sampler/walked_tool").stdout == "0\n"
