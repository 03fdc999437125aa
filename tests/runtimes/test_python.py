"""Python functions among native frames, held to what CPython itself says of its stacks.

PYTHONS lists the interpreters to record. Without it, that is the one that runs the tests.
"""
import collections
import os
import pathlib
import re
import sys
from typing import NamedTuple

import pytest

from tests.runtimes.cpython import (AT_POINTS, HERE, assert_points, functions,
                                    is_python, printed_points, recorded_points)
from tests.support import (DWPROF, ROOT, compile_c, dwprof, finish, run, samples, start, stop,
                           wait_for_samples)

pytestmark = pytest.mark.privileged

PYTHONS = os.environ.get("PYTHONS", sys.executable).split()
SERVE = "<module>", "serve"


class Points(NamedTuple):
    recording: pathlib.Path
    printed: str
    found: dict


@pytest.fixture(scope="module", params=PYTHONS, ids=lambda path: pathlib.Path(path).parts[-3])
def python(request):
    return request.param


def minor_version(python):
    return int(run(python, "-Sc", "import sys; print(sys.version_info[1])").stdout)


@pytest.fixture(scope="module")
def points(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    printed = dwprof("record", "--no-debug-info", "--max-stack", 50000, *AT_POINTS, "--", python,
                     "-B", HERE / "points.py", DWPROF, cwd=folder).stdout
    return Points(folder / "dwprof.data", printed, recorded_points(folder / "dwprof.data"))


def test_calls_and_lines_are_those_of_traceback(python, points):
    assert_points(points.found, points.printed, minor_version(python) >= 11)


def test_methods_have_qualified_names(points):
    names = {label: points.found[number][2][0]
             for number, (label, _) in printed_points(points.printed).items() if number <= 6}
    assert names == {"constructor": "Shop.__init__", "inner class": "Shop.Till.open",
                     "property": "Shop.stock", "class method": "Shop.found",
                     "inner function": "Shop.sell.<locals>.wrap", "subscript": "Shop.__getitem__"}


@pytest.fixture(scope="module")
def target(python):
    process = start(python, HERE / "busy.py")
    process.stdout.readline()
    yield process.pid
    stop(process)


@pytest.fixture(scope="module")
def busy(target, tmp_path_factory):
    path = tmp_path_factory.mktemp("busy") / "dwprof.data"
    recorder = start(DWPROF, "record", "--no-debug-info", "--raw-stacks", "-F", 1999, "-o", path,
                     "-p", target)
    try:
        wait_for_samples(recorder, 1000, path)
    finally:
        recorder.terminate()
        finish(recorder, status=None)
    return path


@pytest.fixture(scope="module")
def busy_samples(busy):
    """They are unwound again from the raw recording."""
    return samples(busy, "--no-inline")


def test_no_call_is_invented_or_lost_while_frames_come_and_go(busy_samples):
    true = {SERVE + chain[:depth] for chain in (("rank", "weigh"), ("add", "count"), ("shrink",))
            for depth in range(3)}
    stacks = collections.Counter(functions(sample) for sample in busy_samples
                                 if sample.tid == busy_samples[-1].tid)
    without = stacks.pop((), 0)
    assert set(stacks) <= true and without <= 0.02 * len(busy_samples), (stacks, without)


def test_native_frames_are_in_their_true_place(busy_samples):
    shapes = {re.sub("N+", "N", "".join(f"<{frame.symbol}>" if is_python(frame) else
                                        "Z" if "libz.so" in frame.module else "N"
                                        for frame in reversed(sample.user_frames)))
              for sample in busy_samples}
    callbacks = {shape for shape in shapes if "<weigh>" in shape}
    in_zlib = {shape for shape in shapes if "Z" in shape and "<serve>" in shape}
    assert callbacks and all(shape.endswith("<rank>N<weigh>") or "<rank>N<weigh>N" in shape
                             for shape in callbacks), callbacks
    assert in_zlib and all(re.search("<shrink>NZ[NZ]*$", shape) for shape in in_zlib), in_zlib


def test_reports_hide_the_interpreter_and_script_keeps_it(busy, busy_samples):
    folded = dwprof("report", "-i", busy, "--no-inline", "--format", "folded").stdout
    with_python = [line for line in folded.splitlines() if ";serve" in line]
    assert any(re.search(";<module>;serve;shrink;.*deflate", line) for line in with_python)
    assert not any("_PyEval_EvalFrameDefault" in line for line in with_python)
    assert any("_PyEval_EvalFrameDefault;" in sample.folded for sample in busy_samples)


def test_a_thread_that_slept_before_the_recording_has_its_frames(target):
    dwprof("record", "--no-debug-info", "--off-cpu", "--duration", 0.2, "-p", target)
    asleep = [sample for sample in samples() if sample.tid != target and "off" in sample.event]
    assert asleep and functions(asleep[-1])[-1] == "nap"


def test_without_bpf_the_summary_says_how_to_get_the_frames(target):
    said = dwprof("record", "--no-debug-info", "--backend", "perf", "--duration", 0.1,
                  "-p", target).stderr
    assert "Python functions are not shown: they need the BPF backend" in said


@pytest.mark.parametrize("symbols, reason", [
    ("const long Py_Version = 0x036300f0;", "CPython 3.99, and dwprof knows 3.9 to 3."),
    ("const long Py_Version = 0x030b00f0;", "CPython 3.11 whose objects are not the usual ones"),
    ("", "CPython that is older than 3.9")])
def test_an_unknown_build_is_named_in_the_summary(symbols, reason):
    pathlib.Path("other.c").write_text(f"""{symbols}
        long _PyRuntime[8] = {{ 1 }}, PyCode_Type[8] = {{ 1 }};
        void PyEval_EvalFrameEx(void) {{}}
        int main(void) {{ return 0; }}""")
    program = compile_c(pathlib.Path("other.c").resolve(), "-rdynamic")
    said = " ".join(dwprof("record", "--no-debug-info", "--", program).stderr.split())
    assert "Python functions are not shown" in said and reason in said


@pytest.mark.pythons
def test_layouts_are_those_of_the_headers():
    headers = [run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))")
               .stdout.strip() for python in PYTHONS]
    rows = re.findall(r"^\t{$.*?^\t},$", run(ROOT / "scripts/python-layouts", *headers).stdout,
                      re.M | re.S)
    table = (ROOT / "runtimes/python/layouts.c").read_text()
    assert rows and all(row in table for row in rows)
