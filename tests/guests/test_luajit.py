"""Both forks of LuaJIT under other kernels, and on arm64."""
import shutil

import pytest

from tests.runtimes.lua import (AT_POINTS, HERE, PRINT_POINTS, assert_only_true_calls,
                                assert_points, functions)
from tests.support import Batch, samples

pytestmark = pytest.mark.guest

RUNS = ["luajit -joff", "luajit2 -jon"]
NAP = ("f = require('ffi') f.cdef('int usleep(int), pause(void);') "
       "for _ = 1, 20 do f.C.usleep(9000) end f.C.pause()")
UNTIL_SEEN = ("f = require('ffi') f.cdef('int getpgid(int);') for _ = 1, 50 do f.C.getpgid(0) "
              "if os.execute('sleep 1; dwprof script --no-inline | grep -q L:') == 0 then break "
              "end end")


def job_name(kind, command):
    return kind + command.replace(" ", "")


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    batch = Batch(guest, tmp_path_factory.mktemp("lua"))
    batch.install("libgcc-s1")
    for package in "luajit", "luajit2":
        shutil.copy(guest.arch.unpack(package) / "usr/bin/luajit", batch.root / "bin" / package)
    shutil.copy(HERE / "points.lua", batch.root)
    for command in RUNS:
        for kind, flags, more in (
                ("points", " ".join(AT_POINTS), f"2000 'dwprof {PRINT_POINTS} dwprof.data'"),
                ("timer", "-F 4999", "1")):
            batch.add(job_name(kind, command), "cp /points.lua .\n"
                      f"dwprof record --no-debug-info {flags} -- {command} points.lua 0.15 {more}")
    (batch.root / "late.sh").write_text('exec luajit "$@"')
    batch.add("late", f"dwprof record --no-debug-info {' '.join(AT_POINTS)} -- "
              f'sh /late.sh -e "{UNTIL_SEEN}"')
    batch.add("waits", "dwprof record --no-debug-info --off-cpu --duration 1 -- "
              f'luajit -e "{NAP}"')
    return batch.run()


@pytest.mark.parametrize("command", RUNS)
def test_calls_and_lines_are_those_of_debug_traceback(jobs, command):
    job = jobs[job_name("points", command)]
    assert_points(job.file("dwprof.data"), job.stdout)


@pytest.mark.parametrize("command", RUNS)
def test_no_call_is_invented_while_frames_come_and_go(jobs, command):
    job = jobs[job_name("timer", command)]
    assert_only_true_calls(job.file("dwprof.data"), job.stdout)


def test_walker_is_added_when_luajit_comes_after_the_start(jobs):
    assert functions(samples(jobs["late"].file("dwprof.data"))[-1]) == ("L:(command line):0",)


@pytest.mark.parametrize("function", ["usleep", "pause"])
def test_waits_have_lua_frames(jobs, function):
    """The last outlasts the recording. Before Linux 5.18 its walker then runs in user space."""
    found = samples(jobs["waits"].file("dwprof.data"))
    waits = [sample for sample in found
             if function in sample.folded.split(";") and "off" in sample.event]
    assert functions(waits[-1]) == ("L:(command line):0",)
