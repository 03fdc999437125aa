"""Lua functions among native frames, held to what LuaJIT itself says of its stacks."""
import gzip
import collections
import os
import pathlib
import platform
import re
import shutil
import struct
import sys

import pytest

from tests.runtimes.lua import (AT_POINTS, FORKS, HERE, PRINT_POINTS, assert_only_true_calls,
                                assert_points, assert_rooted, function_at, functions, luajit,
                                unpacked)
from tests.support import BUILD, DWPROF, compile_c, dwprof, info, run, samples, wait_until

pytestmark = pytest.mark.privileged

each_fork = pytest.mark.parametrize("fork", FORKS)
each_mode = pytest.mark.parametrize("mode", ["-jon", "-joff"])

COUNT, BEFORE, ORDER, CAPITAL, TITLE = (function_at("shares.lua", f"function {name}") for name in
                                        ("count", "before", "order", "capital", "title"))


def record(*words, output="dwprof.data"):
    """Chunks are named as the command line names them, so the programs run in their folder."""
    return dwprof("record", "--no-debug-info", "-o", pathlib.Path(output).resolve(), *words,
                  cwd=HERE)


def assert_native_only(recording="dwprof.data"):
    found = samples(recording)
    assert len(found) >= 50 and not any(map(functions, found))
    assert_rooted(recording, 0.95)


@each_fork
@each_mode
def test_calls_and_lines_are_those_of_debug_traceback(fork, mode):
    printed = record(*AT_POINTS, "--", luajit(fork), mode, "points.lua", 0.2, 10000,
                     f"{DWPROF} {PRINT_POINTS} {os.getcwd()}/dwprof.data").stdout
    assert_points("dwprof.data", printed)


@each_fork
@each_mode
def test_no_call_is_invented_while_frames_come_and_go(fork, mode):
    printed = record("-F", 4999, "--", luajit(fork), mode, "points.lua", 0.3, 1).stdout
    assert_only_true_calls("dwprof.data", printed)


@each_fork
def test_a_trace_that_has_moved_to_its_innermost_call_does_not_repeat_its_calls(fork):
    record("-F", 4999, "--", luajit(fork), "-Orecunroll=1,callunroll=2", "recursion.lua", 0.5)
    assert max(functions(sample).count("L:recursion.lua:2") for sample in samples()) == 6


def shares(counts):
    return {name: count / sum(counts.values()) for name, count in counts.items()}


@each_mode
def test_shares_are_those_of_luajits_own_profiler(mode):
    """That profiler takes as few as 250 samples in a run, so runs add up until chance is small."""
    ours, theirs = collections.Counter(), collections.Counter()
    for _ in range(12):
        printed = record("--", luajit(), mode, "shares.lua", 1, "profile").stdout
        theirs.update({name: int(count) for name, count in map(str.split, printed.splitlines())})
        found = [functions(sample) for sample in samples()]
        ours.update({name: sum(function in stack for stack in found)
                     for name, function in (("count", COUNT), ("order", ORDER), ("title", TITLE))})
        if shares(ours) == pytest.approx(shares(theirs), abs=0.05):
            break
    assert shares(ours) == pytest.approx(shares(theirs), abs=0.05)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("lua") / "dwprof.data"
    record("--raw-stacks", "-F", 1999, "--", luajit(), "shares.lua", 0.5, output=path)
    return path


@pytest.mark.parametrize("caller, built_in, callee",
                         [(ORDER, "table.sort", BEFORE), (TITLE, "string.gsub", CAPITAL)])
def test_c_frames_lie_between_a_caller_and_its_callback(recording, caller, built_in, callee):
    stacks = {sample.folded for sample in samples(recording) if callee in functions(sample)}
    assert stacks
    for stack in stacks:
        assert re.match(rf"_start;.*;main;.*;lua_pcall;L:shares.lua:0;{caller};{built_in};"
                        rf"((\[luajit\]|lua_\w+);)+{callee}", stack)


def test_lua_only_has_just_the_lua_frames_and_their_samples(recording):
    folded = dwprof("report", "-i", recording, "--lua-only", "--format", "folded").stdout
    weights = dict(line.rsplit(" ", 1) for line in folded.splitlines())
    assert f"luajit;L:shares.lua:0;{ORDER};table.sort;{BEFORE}" in weights
    assert "luajit" not in weights and not re.search(r"lua_|luajit\+|main", folded)
    assert sum(int(weight) for stack, weight in weights.items() if ";L:" in stack) == sum(
        sample.period for sample in samples(recording) if functions(sample))


@pytest.mark.parametrize("name", ["text", "stacks", "svg", "pprof", "firefox", "speedscope"])
def test_names_reach_every_format(recording, name):
    dwprof("report", "-i", recording, "--format", name, "-o", "out")
    data = pathlib.Path("out").read_bytes()
    assert COUNT.encode() in (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)


def test_waits_have_lua_frames():
    program = ("local ffi = require('ffi') ffi.cdef('int usleep(int);')\n"
               "local function nap() ffi.C.usleep(10000) end\n"
               "for _ = 1, 30 do nap() end")
    record("--off-cpu", "--", luajit(), "-e", program)
    waits = [sample for sample in samples() if "usleep" in sample.folded and "off" in sample.event]
    assert functions(waits[-1]) == ("L:(command line):0", "L:(command line):2")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is for x86-64")
def test_generated_code_that_is_no_trace_is_left_by_analysis():
    # push r14; xor r14d, r14d; mov ecx, 1 << 20; 1: dec ecx; jnz 1b; pop r14; ret
    program = r"""local ffi = require('ffi')
        ffi.cdef('void *mmap(void *, size_t, int, int, int, long);')
        local code = ffi.C.mmap(nil, 4096, 7, 0x22, -1, 0)
        ffi.copy(code, '\x41\x56\x45\x31\xf6\xb9\0\0\x10\0\xff\xc9\x75\xfc\x41\x5e\xc3')
        while os.clock() < 0.3 do ffi.cast('void (*)(void)', code)() end"""
    record("--", luajit(), "-joff", "-e", program)
    assert sum(sample.folded.endswith(".map]") for sample in samples()) >= 50
    assert_rooted("dwprof.data", 0.95)


def test_calls_are_shown_after_the_main_thread_has_exited():
    [library] = unpacked(FORKS[0]).glob("usr/lib/*/libluajit-5.1.so.2")
    record("--", compile_c("targets/heir.c", "-pthread"), library,
           "while os.clock() < 0.3 do end")
    assert sum(bool(functions(sample)) for sample in samples()) >= 50


def test_stack_beyond_the_bound_keeps_its_inner_calls_and_its_native_root():
    program = ("local function spin() while os.clock() < 0.2 do end end\n"
               "local function dive(n) if n == 0 then spin() else dive(n - 1) end end dive(3000)")
    record("-F", 99, "--", luajit(), "-joff", "-e", program)
    spinning = [sample for sample in samples() if "L:(command line):1" in functions(sample)]
    assert re.match(r"_start;.*;lua_pcall;\[outer Lua frames\];(L:\(command line\):2;){1000,}"
                    r"L:\(command line\):1", spinning[0].folded)


def test_no_lua_leaves_whole_native_stacks():
    assert "Lua" not in record("--no-lua", "--", luajit(), "shares.lua", 0.2).stderr
    assert_native_only()


def stacks_in(*flags):
    return [sample.folded for sample in samples("dwprof.data", "--no-inline", *flags)]


def test_raw_recording_has_all_that_the_runtime_read():
    """With its program the stacks are made anew, and without it they are the recorder's."""
    copy = pathlib.Path(shutil.copy(luajit(), "luajit")).resolve()
    record("--raw-stacks", "-F", 1999, "--", copy, "recursion.lua", 0.5)
    replayed, native = stacks_in(), stacks_in("--no-lua")
    copy.unlink()
    lua = [i for i, stack in enumerate(replayed) if ";L:" in stack]
    recorded, dropped = stacks_in(), stacks_in("--no-lua")
    assert len(lua) >= 500
    assert [replayed[i] for i in lua] == [recorded[i] for i in lua]
    assert all(native[i].count(";") > dropped[i].count(";") for i in lua)
    assert "L:" not in "".join(native + dropped)


def test_every_command_and_the_library_choose_frames_by_language(recording):
    lua = [functions(sample) for sample in samples(recording) if functions(sample)]
    dwprof("convert", "-i", recording, "--lua-only", "-o", "converted")
    record("--lua-only", "--", luajit(), "shares.lua", 0.2)
    for found in samples(recording, "--lua-only"), samples("converted"):
        assert [functions(sample) for sample in found if functions(sample)] == lua
    for found in samples(recording, "--lua-only"), samples("converted"), samples():
        assert found and all(re.match(r"L:|\w+(\.\w+)?$", sample.folded) for sample in found)
        assert not any("lua_pcall" in sample.folded for sample in found)
    assert "L:" not in dwprof("report", "-i", recording, "--no-lua", "--format", "folded").stdout
    for command in "top", "serve", "stack", "diff", "annotate":
        assert {"--lua-only", "--no-lua"} <= set(dwprof(command, "--help").stdout.split())

    def languages(*choice):
        printed = run(BUILD / "tests/lib/languages_tool", recording, *choice).stdout
        return {re.sub(r"^lua .*", "lua", line) for line in printed.splitlines()}

    assert languages("", "") == {"", "lua"}
    assert languages("lua", "") == {"lua"}
    assert languages("", "lua") == {""}
    assert languages("lua,cobol", "") == {"Invalid argument"}


def test_perf_backend_says_why_it_has_no_lua():
    done = record("--backend", "perf", "--", luajit(), "shares.lua", 0.2)
    assert done.stderr.count("Lua functions are not shown: they need the BPF backend") == 1
    assert_native_only()


def test_unknown_layout_gives_native_stacks_and_one_note():
    """Two stores that fill in a C frame change places, which the VM does not mind."""
    first, second = map(bytes.fromhex, {"x86_64": ("4889442418", "4889442420"),
                                        "aarch64": ("f70700f9", "ff0300f9")}[platform.machine()])
    strange = pathlib.Path(shutil.copy(luajit(), "strange")).resolve()
    strange.write_bytes(strange.read_bytes().replace(first + second, second + first))
    run(strange, "-v")
    done = record("--", "sh", "-c", f"for _ in 1 2; do {strange} -joff shares.lua 0.1; done")
    assert done.stderr.count("has a LuaJIT of unknown layout") == 1
    assert_native_only()


def test_mapped_luajit_with_a_vast_segment_does_not_end_the_recording():
    """The file is sparse. Its last program header comes to load all of it."""
    contents = bytearray(luajit().read_bytes())
    start, size, count = struct.unpack_from("<32xQ14xHH", contents)
    struct.pack_into("<II5Q", contents, start + size * (count - 1), 1, 4, 0, 2**40, 0, 2**40, 0)
    pathlib.Path("vast").write_bytes(contents)
    os.truncate("vast", 2**40)
    dwprof("record", "--no-debug-info", sys.executable, "-c",
           "import mmap; file = open('vast'); mmap.mmap(file.fileno(), 4096, prot=mmap.PROT_EXEC)")
    assert info()["complete"]


def test_vm_is_found_in_a_file_that_was_copied_for_want_of_descriptors():
    run("sh", "-c", 'ulimit -n 100 && exec "$@"', "sh", DWPROF, "record", "--no-debug-info", "-o",
        pathlib.Path("dwprof.data").resolve(), "--", luajit(), "shares.lua", 0.2, cwd=HERE)
    assert any(functions(sample) for sample in samples())


def test_stack_leaves_a_compiled_trace(spawn):
    target = spawn(luajit(), "-e", "print() io.flush() local n = 0 while true do n = n + 1 end")
    target.stdout.readline()
    wait_until(lambda: ".map)" in dwprof("stack", "--no-lua", "-p", target.pid).stdout, "a trace")
    assert "lua_pcall" in dwprof("stack", "--no-lua", "-p", target.pid).stdout
    assert re.search(r"^#0 +L:\(command line\):0 at \(command line\):1$.* lua_pcall",
                     dwprof("stack", "-p", target.pid).stdout, re.M | re.S)


def test_raw_stacks_cannot_be_of_one_language():
    done = run(DWPROF, "record", "--raw-stacks", "--lua-only", "true", status=2)
    assert "choose a language then" in done.stderr
