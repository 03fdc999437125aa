"""JavaScript functions among native frames, held to what V8 itself says of its stacks.

NODES lists the programs to record. Without it, that is the system's node.
"""
import collections
import os
import pathlib
import re
import signal

import pytest

from tests.runtimes.node import (AT_POINTS, HERE, OWN_MODULE, STILL_HEAP, UNKNOWN,
                                 assert_points, printed_points, recorded_points)
from tests.support import (DWPROF, compile_c, dwprof, finish, info, need_programs, samples, start,
                           stop, wait_for_recording, wait_for_samples, wait_until)
from tests.support.jit import remove_jit_files

pytestmark = pytest.mark.privileged

NODES = os.environ.get("NODES", "node").split()
BACKENDS = "bpf", "perf"
CHURNING = "--expose-gc", "--stress-compaction", "--max-semi-space-size=1"
JOBS = 47
CHAINS = [("serve", *chain) for chain in (("trade", "buy", "haggle", "pay"), ("revive", "weigh"),
                                          ("trade", "sell", "praise", "earn"), ("shrink",),
                                          ("sweep",))]

LAST_WORDS = """
function farewell() {
  for (const start = process.cpuUsage(); process.cpuUsage(start).user < 50000;);
  process.reallyExit(0);
}
require(process.argv[2]).waitForRecorder();
farewell();
"""

HOT = """
function hot(x) {
  for (let i = 0; i < 1e6; i++) x = (x * 31 + i) % 1000003;
  return x;
}
while (process.cpuUsage().user < 400000) hot(1);
"""


@pytest.fixture(scope="module", params=NODES,
                ids=lambda path: pathlib.Path(path).parent.parent.name or path)
def node(request):
    need_programs(request.param)
    return request.param


def attach(target, folder, *flags):
    """Gives a recorder of a program that has called waitForRecorder(), once that has samples."""
    target.stdout.readline()
    recorder = start(DWPROF, "record", "--no-debug-info", *flags, "-p", target.pid, cwd=folder)
    try:
        wait_for_samples(recorder, 1, folder / "dwprof.data")
    except BaseException:
        stop(recorder)
        raise
    return recorder


def record_points(folder, command, last_point, *flags, is_late=False):
    """The program stays until its last point has been unwound, which if late begins at its end."""
    path = folder / "dwprof.data"
    target = start(command[0], "--allow-natives-syntax", *command[1:], cwd=folder)
    recorder = None
    try:
        recorder = attach(target, folder, *AT_POINTS, *flags)
        if is_late:
            recorder.send_signal(signal.SIGSTOP)
        (folder / "go").touch()
        wait_until(lambda: (folder / "done").exists() or target.poll() is not None, "it is done")
        recorder.send_signal(signal.SIGCONT)
        assert target.poll() is None, target.communicate()
        last = f"pid: 0x{5000000 + last_point():08x}"
        wait_for_recording(lambda: last in dwprof("script", "-i", path, "-G").stdout,
                           "the last point is there", path, recorder)
        (folder / "stop").touch()
        finish(target)
        finish(recorder)
    finally:
        stop(target)
        if recorder:
            stop(recorder)
    return recorded_points(path)


@pytest.fixture(scope="module")
def points(node, tmp_path_factory):
    """They are unwound again from the raw recording."""
    folder = tmp_path_factory.mktemp("points")
    found = record_points(folder, [node, *STILL_HEAP, HERE / "points.js"],
                          lambda: len(printed_points(folder / "points")), "--raw-stacks")
    return found, printed_points(folder / "points")


def test_calls_and_lines_are_those_of_the_stack_trace(points):
    assert_points(*points)


def test_a_built_in_has_the_name_that_it_is_called_by(points):
    found, printed = points
    for place, names in ("callbacks", ["sort"]), ("after await", []):
        number = min(number for number, (label, _) in printed.items() if place in label)
        assert [name for name, file, _ in found[number] if file == OWN_MODULE] == names


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_function_never_has_the_name_of_one_that_took_its_place(node, backend, tmp_path):
    # Without compaction, a late reader finds the last job where earlier ones were.
    flags = CHURNING if backend == "bpf" else ("--expose-gc", "--no-compilation-cache")
    found = record_points(tmp_path, [node, *flags, HERE / "churn.js", JOBS], lambda: JOBS,
                          "--backend", backend, is_late=backend == "perf")
    for number in range(1, JOBS + 1):
        file = f"/job{number}.js"
        true = {(f"outer{number}", file), (f"inner{number}", file)}
        got = {call[:2] for call in found.get(number, []) if call[1].startswith("/job")}
        assert got <= true, number
        assert backend == "perf" or (f"outer{number}", file) in got, number


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_function_never_has_what_was_inlined_into_its_later_code(node, backend, tmp_path):
    count = 6  # V8 then gives up inlining
    command = [node, "--expose-gc", "--no-sparkplug", "--compact-on-every-full-gc",
               HERE / "recompile.js", count]
    found = record_points(tmp_path, command, lambda: count, "--backend", backend, is_late=True)
    for number in range(1, count + 1):
        got = {name for name, file, _ in found.get(number, []) if file.endswith("recompile.js")}
        assert got <= {"late" if number > count - 2 else "early", "outer", "<anonymous:1>"}, number
        assert backend == "perf" or "outer" in got, number


@pytest.fixture(scope="module")
def target(node):
    process = start(node, *CHURNING, HERE / "busy.js")
    process.stdout.readline()
    yield process.pid
    stop(process)


@pytest.fixture(scope="module", params=BACKENDS)
def busy(request, target, tmp_path_factory):
    path = tmp_path_factory.mktemp("busy") / "dwprof.data"
    recorder = start(DWPROF, "record", "--no-debug-info", "--backend", request.param, "-F", 1999,
                     "-o", path, "-t", target)
    try:
        wait_for_samples(recorder, 1000, path)
    finally:
        recorder.terminate()
        said = finish(recorder, status=None).stderr
    assert ("JavaScript functions are not all shown" in said) == (request.param == "perf")
    return request.param, path


def functions(sample):
    """A sample's functions from busy.js, the outermost first."""
    return tuple(frame.symbol for frame in reversed(sample.frames)
                 if frame.module.endswith("busy.js"))


def test_no_call_is_invented_while_the_collector_moves_closures_and_code(busy):
    backend, path = busy
    found = samples(path, "--no-inline")
    stacks = collections.Counter(map(functions, found))
    for stack in stacks:
        # Those that were inlined are missing if the code has moved before it was read.
        assert any([name for name in chain if name in stack] == list(stack)
                   for chain in CHAINS), stacks
    rooted = sum(count for stack, count in stacks.items() if stack[:1] == ("serve",))
    unknown = sum(UNKNOWN in sample.folded for sample in found)
    assert rooted, stacks
    assert backend == "perf" or (rooted >= 0.9 * len(found) and unknown <= 0.01 * len(found))


@pytest.mark.parametrize("busy", ["bpf"], indirect=True)
def test_reports_hide_the_machinery_and_keep_libraries_in_their_place(busy):
    folded = dwprof("report", "-i", busy[1], "--no-inline", "--format", "folded").stdout
    assert re.search(";serve;shrink;.*deflate", folded)
    assert ";serve;revive;weigh" in folded
    assert not re.search("Builtins_(Interpreter|JSEntry).*;serve", folded)


def test_a_sleeping_worker_has_its_frames_in_waits_and_in_stack(target):
    dwprof("record", "--no-debug-info", "--off-cpu", "--duration", 0.2, "-p", target)
    assert ("<anonymous:1>", "nap") in {functions(sample) for sample in samples()
                                        if "off" in sample.event}
    line = 1 + (HERE / "busy.js").read_text().splitlines().index("function nap() {") + 2
    assert re.search(rf"\bnap\b.*busy\.js:{line}\b", dwprof("stack", "-p", target).stdout)


def test_a_process_that_ends_before_it_is_read_has_its_names(node, spawn, tmp_path):
    pathlib.Path("last.js").write_text(LAST_WORDS)
    target = spawn(node, "--allow-natives-syntax", "--jitless", "last.js", HERE / "tools.js")
    recorder = attach(target, tmp_path, "-F", 1999)
    try:
        recorder.send_signal(signal.SIGSTOP)
        pathlib.Path("go").touch()
        finish(target)
        recorder.send_signal(signal.SIGCONT)
        finish(recorder)
    finally:
        stop(recorder)
    assert sum(any(frame.symbol == "farewell" and frame.module.endswith("last.js")
                   for frame in sample.frames) for sample in samples()) >= 10


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_loop_in_the_interpreter_has_whole_stacks(node, backend):
    """In Node.js 24, one way out of the bytecode that closes a loop drops its return address."""
    pathlib.Path("loop.js").write_text(
        "while (process.cpuUsage().user < 200000) for (let i = 0; i < 1e6; i++);")
    dwprof("record", "--no-debug-info", "--backend", backend, "--", node, "--jitless", "loop.js")
    ends = info()["stack_ends"]
    assert ends["no_module"] + ends["no_rule"] <= 0.02 * ends["root"], ends


def test_a_jitdump_file_gives_lines_even_if_its_names_are_damaged(node):
    pathlib.Path("hot.js").write_text(HOT)
    try:
        dwprof("record", "--no-javascript", "--", node, "--perf-prof", "hot.js")
        text = dwprof("script", "--no-inline", "-F", "+srcline").stdout
    finally:
        remove_jit_files()
    places = re.findall(r"^\t.*[*+]'?hot .*\n(?:  (.*))?", text, re.M)
    assert places and places.count("hot.js:3") >= 0.8 * len(places), collections.Counter(places)


@pytest.mark.parametrize("symbols, reason", [
    ("MAJOR = 99, MINOR = 1", "V8 99.1, and dwprof knows those of Node.js 18,"),
    ("MAJOR = 11, MINOR = 3, v8dbg_TaggedSize = 4", "compressed pointers"),
    ("MAJOR = 11, MINOR = 3", "without the symbol v8dbg_class_JSFunction__shared")])
def test_an_unknown_build_keeps_its_stacks_and_is_named_in_the_summary(symbols, reason):
    pathlib.Path("other.c").write_text(f"""
        #include <time.h>
        #define MAJOR _ZN2v88internal7Version6major_E
        #define MINOR _ZN2v88internal7Version6minor_E
        int {symbols};
        int main(void) {{ while (clock() < 30000); }}""")
    program = compile_c(pathlib.Path("other.c").resolve(), "-rdynamic")
    said = " ".join(dwprof("record", "--no-debug-info", "--", program).stderr.split())
    assert "JavaScript functions are not shown" in said and reason in said
    assert info()["stack_ends"]["root"]
