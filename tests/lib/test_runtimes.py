"""With DWPROF_RUNTIMES, another tool's snapshots have the functions of interpreters."""
import pathlib
import re

import pytest

from tests.lib.client import ALONE, WITH_RUNTIMES, build_hooks, parse_stacks
from tests.runtimes.lua import luajit
from tests.support import BUILD, run

pytestmark = pytest.mark.privileged

PYTHON = """#!/usr/bin/python3 -S
import os, _signal
def hit():
    os.getppid()
def stop():
    os.kill(os.getpid(), _signal.SIGSTOP)
"""
LUA = """#!{} -joff
local ffi = require("ffi") ffi.cdef("int getppid(void); int raise(int);")
local function hit()
    ffi.C.getppid() end
local function stop()
    ffi.C.raise(19) end
"""


@pytest.fixture(scope="module")
def hooks(tmp_path_factory):
    return build_hooks(tmp_path_factory.mktemp("hooks") / "hooks.bpf.o", *WITH_RUNTIMES)


def trace(hooks, flags, *steps):
    """The stacks of a Python and of a Lua program, whose steps are on the lines from 7 on."""
    for name, text in ("app.py", PYTHON), ("app.lua", LUA.format(luajit())):
        pathlib.Path(name).write_text(text + "".join(f"{step}()\n" for step in steps))
        pathlib.Path(name).chmod(0o755)
    stacks = parse_stacks(run(*ALONE, BUILD / "tests/lib/client_tool", flags, "-n", 2, hooks,
                              "on_raw_tracepoint", "./app.py", "./app.lua").stdout)
    assert {stack.end for stack in stacks} == {"root"}
    return [[stack.frames for stack in stacks if stack.comm == name]
            for name in ("app.py", "app.lua")]


def assert_calls(python, lua, line):
    """The interpreter's own frames lie between, and are marked."""
    assert re.search(rf"^_start;.*;<module>@python@\S*/app.py:{line};"
                     r"hit@python@\S*/app.py:4;.*getppid", python)
    assert "_PyEval_EvalFrameDefault_[m];" in python
    assert re.search(rf"^_start;.*;L:./app.lua:0@lua@./app.lua:{line};"
                     r"L:./app.lua:3@lua@./app.lua:4;.*getppid", lua)


def test_followed_process_has_them_after_it_has_gone(hooks):
    [_, python], [_, lua] = trace(hooks, "-cf", "hit", "stop", "hit")
    assert_calls(python, lua, 9)


def test_process_that_was_told_of_has_them_at_once(hooks):
    [python], [lua] = trace(hooks, "-cm", "stop", "hit")
    assert_calls(python, lua, 8)


def test_process_from_proc_has_them_after_its_first_snapshot(hooks):
    [first_python, python], [first_lua, lua] = trace(hooks, "-c", "hit", "stop", "hit", "stop")
    assert "@python" not in first_python and "@lua" not in first_lua
    assert_calls(python, lua, 9)


def test_tool_that_does_not_ask_keeps_its_native_stacks():
    [_, python], [_, lua] = trace(build_hooks("hooks.bpf.o"), "-cf", "hit", "stop", "hit")
    assert "_PyEval_EvalFrameDefault;" in python and "@python" not in python
    assert "lua_pcall;" in lua and "@lua" not in lua
