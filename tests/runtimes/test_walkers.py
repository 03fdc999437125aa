"""A runtime's BPF walker is loaded only once a target has the runtime."""
import pathlib
import re

import pytest

from tests.runtimes.lua import AT_POINTS, functions, luajit
from tests.support import (DWPROF, dwprof, finish, info, samples, wait_for_recording,
                           wait_for_samples)

pytestmark = pytest.mark.privileged

# It numbers its system calls, and prints the last number once the file "stop" exists.
COUNT_CALLS = """
    local ffi, count = require("ffi"), 0
    ffi.cdef("int getpgid(int); int usleep(int);")
    repeat
        count = count + 1
        ffi.C.getpgid(-count)
        ffi.C.usleep(300)
    until io.open("stop")
    print(count)"""

# What the verifier did for the programs of dwprof, which is the parent of the process $1.
PRINT_WORK = "cat /proc/$(awk '/^PPid/ { print $2 }' /proc/$1/status)/fdinfo/* 2>/dev/null; true"


def verifier_work(*words):
    """For the program that writes samples, which is the largest."""
    printed = dwprof("record", "--no-debug-info", *words).stdout
    return max(map(int, re.findall(r"verified_insns:\s*(\d+)", printed)))


def test_walker_is_loaded_at_the_start_only_for_its_runtime(spawn):
    pathlib.Path("work.sh").write_text(PRINT_WORK)
    shell = "--", "sh", "-c", "sh work.sh $$"
    lua = "--", luajit(), "-e", "os.execute('sh work.sh $PPID')"
    running = spawn(luajit(), "-e", "print() io.flush() os.execute('sleep 600')")
    running.stdout.readline()
    without = verifier_work(*shell)
    assert verifier_work("--no-lua", *lua) == without
    assert verifier_work(*lua) == verifier_work("-p", running.pid, *shell) > without
    pathlib.Path("script").write_text("#!/bin/sh\nsh work.sh $$")
    pathlib.Path("script").chmod(0o755)
    assert verifier_work("--", "env", *lua[1:]) == verifier_work(*lua)
    # A script may start any runtime.
    languages = re.findall(r"--(\w+)-only +Keep only \w+ frames", dwprof("record", "--help").stdout)
    others = [f"--no-{language}" for language in languages if language != "lua"]
    assert verifier_work(*others, "./script") == verifier_work(*lua)
    assert verifier_work("./script") > verifier_work(*lua)


def test_no_sample_is_lost_or_doubled_while_a_walker_is_added(spawn):
    def has_lua_frames(event):
        return any(functions(sample) for sample in samples() if event in sample.event)

    pathlib.Path("late.sh").write_text(f'exec {luajit()} "$@"')
    recorder = spawn(DWPROF, "record", "--no-debug-info", "--off-cpu", *AT_POINTS, "--",
                     "sh", "late.sh", "-joff", "-e", COUNT_CALLS)
    wait_for_samples(recorder)
    wait_for_recording(lambda: has_lua_frames("getpgid") and has_lua_frames("off"), "Lua frames")
    pathlib.Path("stop").touch()
    count = int(finish(recorder).stdout)
    text = dwprof("script", "-G", "--no-inline").stdout
    numbers = [-int(pid, 16) % 2**32 for pid in re.findall(r"getpgid: +pid: (\w+)", text)]
    assert numbers == list(range(1, count + 1)) and info()["lost"] == 0
