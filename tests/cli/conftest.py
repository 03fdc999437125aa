import pytest

from tests.support import compile_c
from tests.support.terminal import Terminal


@pytest.fixture
def busy(spawn):
    """A running ./busy, whose stack is _start;...;main;serve."""
    process = spawn(compile_c("targets/busy.c", output="busy"))
    process.stdout.readline()
    return process


@pytest.fixture
def terminal(own_folder):
    terminal = Terminal()
    yield terminal
    terminal.close()
