"""Every command and export has the file and the line of an interpreted function."""
import json
import os
import pathlib
import re
import signal
import subprocess

import pytest

from tests.runtimes.lua import AT_POINTS, luajit
from tests.support import (BUILD, DWPROF, dwprof, finish, run, samples, start, stop,
                           wait_for_recording, wait_until)
from tests.support.pprof import Profile

pytestmark = pytest.mark.privileged

# Each program makes its system call on two lines. Python has two functions of one name.
SOURCES = {
    "app.py": """import os, time, other
def work():
    os.getpgid(0)
    other.work()
while True:
    work()
    time.sleep(0.002)
""",
    "other.py": """import os

def work():
    os.getpgid(0)
""",
    "app.lua": """local ffi = require("ffi") ffi.cdef("int getpgid(int); int usleep(int);")
local function work()
  ffi.C.getpgid(0)
  ffi.C.getpgid(0)
end
while true do
  work()
  ffi.C.usleep(2000)
end
"""}

# A function's name, its file, the line on which it begins, and its current line.
PLACES = {("<module>", "app.py", 1, 6), ("work", "app.py", 2, 3), ("work", "app.py", 2, 4),
          ("work", "other.py", 3, 4), ("L:app.lua:0", "app.lua", 0, 7),
          ("L:app.lua:2", "app.lua", 2, 3), ("L:app.lua:2", "app.lua", 2, 4)}
LINES = {(name, file, line) for name, file, _, line in PLACES}


def is_ours(path):
    return os.path.basename(path or "") in SOURCES


def lines_in(pattern, text):
    return {(name, os.path.basename(file), int(line))
            for name, file, line in re.findall(pattern, text, re.M) if is_ours(file)}


def script_lines(recording):
    text = dwprof("script", "-i", recording, "--no-inline", "-F", "+srcline", status=None).stdout
    return lines_in(r"^\t +\w+ (\S+?)(?:\+0x\w+)? \(.*\)\n  (.*):(\d+)$", text)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("places")
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    path = folder / "dwprof.data"
    recorder = start(DWPROF, "record", "--no-debug-info", *AT_POINTS, "--", "sh", "-c",
                     f"/usr/bin/python3 -BS app.py & {luajit()} -joff app.lua", cwd=folder)
    try:
        wait_for_recording(lambda: script_lines(path) == LINES, "every line has a sample", path,
                           recorder)
        recorder.send_signal(signal.SIGINT)
        wait_until(lambda: recorder.poll() is not None, "the recording has ended")
    finally:
        stop(recorder)
    return path


def report(recording, *flags, **options):
    return dwprof("report", "-i", recording, *flags, **options).stdout


def test_script_and_convert(recording):
    dwprof("convert", "-i", recording, "-o", "converted")
    assert script_lines(recording) == script_lines("converted") == LINES


def test_pprof(recording):
    profile = Profile(report(recording, "--format", "pprof", text=False))
    found = {(function.name, os.path.basename(function.file), function.start_line, line)
             for location in profile.locations
             for number, line in zip(location.function_ids, location.lines)
             if is_ours((function := profile.functions[number - 1]).file)}
    assert found == PLACES


def test_firefox_has_one_function_for_all_its_lines(recording):
    found, count = set(), 0
    for thread in json.loads(report(recording, "--format", "firefox"))["threads"]:
        strings = thread["stringArray"]
        functions, frames = thread["funcTable"], thread["frameTable"]
        count += sum(file is not None and is_ours(strings[file]) for file in functions["fileName"])
        for row in thread["stackTable"]["frame"]:
            name, file, first = (functions[column][frames["func"][row]]
                                 for column in ("name", "fileName", "lineNumber"))
            if file is not None:
                found.add((strings[name], os.path.basename(strings[file]), first or 0,
                           frames["line"][row]))
    assert found == PLACES and count == len({place[:3] for place in PLACES})


def test_speedscope(recording):
    frames = json.loads(report(recording, "--format", "speedscope"))["shared"]["frames"]
    assert {(frame["name"], os.path.basename(frame["file"]), frame["line"])
            for frame in frames if is_ours(frame.get("file"))} == LINES


def test_page_keeps_functions_of_one_name_apart(recording):
    page = report(recording, "--format", "html")
    names = json.loads(re.search(r"application/json'>(.*?)</script>", page, re.S)[1])
    assert sorted((name, os.path.basename(names["files"][file]), line)
                  for name, kind, _, file, line in names["functions"]
                  if str(kind) in names["languages"] and file >= 0
                  ) == sorted({place[:3] for place in PLACES})


@pytest.mark.parametrize("format", ["folded", "stacks"])
def test_addresses_are_lines(recording, format):
    text = report(recording, "--format", format, "--addresses")
    assert lines_in(r"([^; ]+) \(([^;)]+):(\d+)\)", text) == LINES


def test_sorting_by_line(recording):
    text = report(recording, "--children", "-g", "none", "--sort", "symbol,srcline")
    assert lines_in(r"\[\.\] (\S+) +(\S+):(\d+) *$", text) == LINES


def test_library_reads_them(recording):
    text = run(BUILD / "tests/lib/languages_tool", recording, "", "").stdout
    for language, suffix in ("python", ".py"), ("lua", ".lua"):
        assert lines_in(rf"^{language} (\S+) (.*):(\d+)$", text) == {
            line for line in LINES if line[1].endswith(suffix)}


def test_perf_data_keeps_the_native_frames_and_says_what_it_lacks(recording):
    said = dwprof("convert", "-i", recording, "--to", "perf", "-o", "perf.data").stderr
    found = samples("perf.data", "--no-inline")
    assert "left out" in said and len(found) == len(samples(recording, "--no-inline"))
    assert not any(is_ours(frame.module) for sample in found for frame in sample.frames)


@pytest.mark.parametrize("name, file, lines", [
    ("work", "app.py", (3, 4)), ("work", "other.py", (4,)), ("app.lua:2", "app.lua", (3, 4))])
def test_annotate_has_each_lines_samples_beside_its_source(recording, name, file, lines):
    text = dwprof("annotate", "-i", recording, name, "--context", 0, cwd=recording.parent).stdout
    [section] = [part for part in text.split("# Samples")
                 if re.search(rf"Line .*{file}$", part, re.M)]
    script = dwprof("script", "-i", recording, "--no-inline", "-F", "+srcline").stdout
    source = SOURCES[file].splitlines()
    for line in lines:
        count = script.count(f"\n  {file}:{line}\n")
        assert re.search(rf"^ *\S+% +{count} .* {line}  {re.escape(source[line - 1])}$", section,
                         re.M)
    assert re.search(r"^ +[23]  .* work\(\):?$", section, re.M)
    assert "Instructions" not in text and "newer" not in text


def test_annotate_says_that_a_source_has_changed(recording):
    pathlib.Path("app.lua").write_text(SOURCES["app.lua"])
    os.utime("app.lua", (2**32, 2**32))
    assert "newer than the recording" in dwprof("annotate", "-i", recording, "L:app.lua:2").stdout


THREADS = """import sys, threading
def wait(lock):
    lock.acquire()
def read():
    sorted([1], key=lambda _: sys.stdin.read())
lock = threading.Lock()
lock.acquire()
threading.Thread(target=wait, args=(lock,), daemon=True).start()
read()
"""
COROUTINE = """local function read()
  io.read() end
coroutine.wrap(function()
  read() end)()
"""


def stack(process, *flags):
    return dwprof("stack", "-p", process.pid, "--no-inline", *flags).stdout


def calls_by_thread(process, file):
    return [re.findall(rf"^#\d+ +(\S+) at \S*{file}:(\d+)$", block, re.M)
            for block in stack(process).split("\n\n")]


def test_stack_has_each_threads_python_calls_without_the_machinery(spawn):
    pathlib.Path("app.py").write_text(THREADS)
    process = spawn("/usr/bin/python3", "-S", "app.py", stdin=subprocess.PIPE)
    true = [[("read.<locals>.<lambda>", "5"), ("read", "5"), ("<module>", "9")], [("wait", "3")]]
    wait_until(lambda: calls_by_thread(process, "app.py") == true, "both threads wait")
    assert "_PyEval_EvalFrameDefault" not in stack(process)
    assert re.search(r"<lambda> at.*_PyEval_EvalFrameDefault.* read at",
                     stack(process, "--show-runtime-frames"), re.S)
    native = stack(process, "--no-python")
    assert "_PyEval_EvalFrameDefault" in native and "app.py" not in native
    finish(process)


def test_stack_has_the_lua_calls_of_a_coroutine_and_of_its_resumer(spawn):
    pathlib.Path("app.lua").write_text(COROUTINE)
    process = spawn(luajit(), "app.lua", stdin=subprocess.PIPE)
    true = [[("L:app.lua:1", "2"), ("L:app.lua:3", "4"), ("L:app.lua:0", "4")]]
    wait_until(lambda: process.poll() is None and calls_by_thread(process, "app.lua") == true,
               "it waits")
    finish(process)
