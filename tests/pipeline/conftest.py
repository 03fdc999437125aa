import os
import pathlib
import subprocess

import pytest

from tests.support import compile_c, dwprof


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


class Maps:
    """The perf maps that a test's recorded processes leave in /tmp."""

    def remove(self):
        for name in {"dwprof.data", "perf.data"} & set(os.listdir()):
            for pid in set(dwprof("script", "-i", name, "-F", "pid").stdout.split()):
                pathlib.Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.fixture
def maps(own_folder):
    yield Maps()
    Maps().remove()
