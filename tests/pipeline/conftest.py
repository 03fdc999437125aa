import os
import subprocess

import pytest

from tests.support import compile_c
from tests.support.jit import remove_jit_files


class Host:
    """A running targets/host.c, which is kept to one CPU and so to one ring."""

    def __init__(self, spawn):
        self.process = spawn(compile_c("targets/host.c", output="host"), stdin=subprocess.PIPE)
        self.pid = int(self.process.stdout.readline())
        os.sched_setaffinity(self.pid, [min(os.sched_getaffinity(0))])

    def tell(self, *lines):
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            assert int(self.process.stdout.readline()) == self.pid

    @staticmethod
    def plugin(name, *flags, frame_bytes=24):
        """Builds NAME.so, which works in a function of that name."""
        return compile_c("parts/plugin.c", "-shared", "-fPIC", f"-DWORK={name}",
                         f"-DPAD={frame_bytes}", *flags, output=f"{name}.so")


@pytest.fixture
def host(spawn):
    return Host(spawn)


@pytest.fixture
def maps(own_folder):
    """After the test, removes the perf maps that its recorded processes have left in /tmp."""
    yield
    remove_jit_files()
