"""Java methods among native frames, held to what HotSpot itself says of its stacks.

JAVAS lists the programs `java` to record. Without it, that is the one in PATH.
"""
import collections
import contextlib
import itertools
import os
import pathlib
import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from tests.support import (DWPROF, compile_c, dwprof, finish, need_programs, run, samples, start,
                           stop, wait_for_samples)

pytestmark = pytest.mark.privileged

HERE = pathlib.Path(__file__).parent / "hotspot"
JAVAS = os.environ.get("JAVAS", "java").split()
UNKNOWN, FROZEN = "[unknown Java method]", "[frozen Java frames]"
CHAIN = "main", "spin", "first", "second", "third", "fourth", "fifth"
QUIET = "-XX:CompileCommand=quiet"
KEEP_OLD_CODE = "-XX:SweeperThreshold=100"  # until System.gc(), however late the recorder is

# A frame is indented by a tab, and its source line by two spaces.
FRAME = re.compile(r"^\t +\w+ (.*) \(\[java\]\)$(?:\n  (\S+):(\d+)$)?", re.M)


class Jdk(NamedTuple):
    java: pathlib.Path
    folder: pathlib.Path  # with the classes and the library of hotspot/

    def command(self, *words):
        return self.java, "-cp", self.folder, "-Xmx64m", *words


class Points(NamedTuple):
    recording: pathlib.Path
    true: dict  # by number: a label, and the calls as (name, file, line), the innermost first
    found: dict


@pytest.fixture(scope="module", params=JAVAS, ids=lambda path: path.removesuffix("/bin/java")[-8:])
def jdk(request, tmp_path_factory):
    need_programs(request.param)
    java = pathlib.Path(shutil.which(request.param)).resolve()
    folder = tmp_path_factory.mktemp("classes")
    run(java.with_name("javac"), "-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-d", folder,
        *HERE.glob("*.java"))
    compile_c(HERE / "natives.c", "-shared", "-fPIC", output=folder / "natives.so")
    return Jdk(java, folder)


def parse_call(text):
    """A frame has no line where the JVM gives a negative one."""
    name, file, line = text.split(" ")
    return name, file.replace("null", ""), max(int(line), 0)


def recorded_points(recording):
    text = dwprof("script", "-i", recording, "--no-inline", "-F", "+srcline").stdout
    return {-int(re.search(r"pid: (\w+)", sample)[1], 16) % 2**32:
            [(name, file, int(line or 0)) for name, file, line in FRAME.findall(sample)]
            for sample in text.strip().split("\n\n")}


def record_points(jdk, folder, flags=(), java_flags=(), wrapper=()):
    path, true = folder / "dwprof.data", {}
    command = jdk.command(
        "-Xbatch", QUIET, "-XX:CompileCommand=exclude,Points::point",
        "-XX:CompileCommand=exclude,Points::surprise", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+ShowHiddenFrames", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ShowCarrierFrames",
        "-XX:MaxJavaStackTraceDepth=0", KEEP_OLD_CODE, *java_flags, "Points",
        jdk.folder / "natives.so")
    recorder = start(DWPROF, "record", "--no-debug-info", "-e", "syscalls:sys_enter_getpgid", "-o",
                     path, *flags, "--", *wrapper, *command, stdin=subprocess.PIPE)
    try:
        for line in recorder.stdout:
            if line == "wait\n":
                wait_for_samples(recorder, len(true), path)
                print(file=recorder.stdin, flush=True)
            else:
                number, label, *calls = line.rstrip("\n").split("\t")
                true[int(number)] = label, list(map(parse_call, calls))
        finish(recorder)
    finally:
        stop(recorder)
    return Points(path, true, recorded_points(path))


@pytest.fixture(scope="module")
def points(jdk, tmp_path_factory):
    return record_points(jdk, tmp_path_factory.mktemp("points"), ["--raw-stacks"])


def assert_points(points):
    assert len(points.true) >= 57 and points.true.keys() == points.found.keys()
    for number, (label, calls) in points.true.items():
        mark, *got = points.found[number]
        if label.startswith("twin"):
            continue
        assert mark[0] == "Points.mark"
        # JDK 11's stack traces add a hash to the names of anonymous classes.
        calls = [(re.sub(r"/\w+\.", ".", name), *place) for name, *place in calls]
        got = [(re.sub(r"/\w+\.", ".", name), *place) for name, *place in got]
        if (FROZEN, "", 0) in got:
            assert label.startswith("resumed")
            inner = got.index((FROZEN, "", 0))
            calls[inner:len(calls) - (len(got) - inner - 1)] = [got[inner]]
        wrong = [pair for pair in itertools.zip_longest(got, calls) if pair[0] != pair[1]]
        assert not wrong, f"{label}: {len(wrong)} calls differ, such as {wrong[0]}"
    ends = zip(samples(points.recording, "--no-inline"), points.true.values())
    assert not [label for sample, (label, _) in ends if sample.end and not label.startswith("twin")]


def assert_no_twin_has_anothers_name(points):
    twins = [({name for name, _, _ in points.found[number] if "Twin" in name and ".run" in name},
              calls[1][0]) for number, (label, calls) in points.true.items() if "twin" in label]
    assert len(twins) == 22 and all(names <= {true} for names, true in twins), twins


def test_calls_and_lines_are_those_of_the_stack_trace(points):
    """They are unwound again from the raw recording, when the process has gone."""
    assert_points(points)


def test_an_unloaded_class_lends_its_name_to_no_other(points):
    assert_no_twin_has_anothers_name(points)


def samples_at(points, label):
    return [sample for sample, (each, _) in zip(samples(points.recording, "--no-inline"),
                                                points.true.values()) if each.startswith(label)]


def test_native_frames_are_in_their_true_place(points):
    stacks = [sample.folded for sample in samples_at(points, "callback")]
    assert len(stacks) == 3
    for stack in stacks:
        assert re.search(r";JavaMain;.*;call_stub;Points.main;.*;Points.relay;Java_Points_relay;"
                         r"jni_CallVoidMethod;.*;call_stub;.*;Points.mark;Java_Points_mark;", stack)


def test_reports_hide_the_machinery_and_have_one_row_for_a_method(points):
    folded = dwprof("report", "-i", points.recording, "--format", "folded").stdout
    assert re.search(r";Points.relay;Java_Points_relay;Points\$\$Lambda[^;]*;Points.outer;", folded)
    assert "call_stub" not in folded and "JavaCalls" not in folded
    rows = dwprof("report", "-i", points.recording, "--children", "-g", "none", "--sort",
                  "symbol").stdout
    assert len(re.findall(r"%.* Points\.middle$", rows, re.M)) == 1, rows


@contextlib.contextmanager
def busy(jdk, *flags):
    """Two of its methods stay interpreted, so that calls go through the adapters."""
    process = start(*jdk.command(QUIET, "-XX:-Inline", "-XX:CompileCommand=exclude,Busy::first",
                                 "-XX:CompileCommand=exclude,Busy::fourth", *flags, "Busy"))
    try:
        assert process.stdout.readline() == "ready\n"
        yield process.pid
    finally:
        stop(process)


def methods(sample):
    """A sample's Java methods without their classes, the outermost first."""
    return tuple(frame.symbol.rpartition(".")[2] for frame in reversed(sample.frames)
                 if frame.module == "[java]")


def record_until(spawn, pid, *flags, count):
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-F", 1999, "-p", pid, *flags)
    wait_for_samples(recorder, count)
    recorder.terminate()
    finish(recorder, status=None)


def sample_busy(spawn, pid, *flags):
    record_until(spawn, pid, *flags, count=2000)
    found = samples("dwprof.data", "--no-inline")
    threads = {sample.tid for sample in found if "spin" in methods(sample)}
    return [sample for sample in found if sample.tid in threads and sample.user_frames]


def assert_true_chains(found):
    chains = collections.Counter(tuple(name for name in methods(sample) if name != "arraycopy")
                                 for sample in found if not sample.end)
    true = sum(chains.pop(CHAIN[:depth], 0) for depth in range(1, len(CHAIN) + 1))
    assert true >= 0.99 * len(found) > 0 and chains.total() <= 0.003 * len(found), chains


@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_no_call_is_invented_or_lost_while_frames_come_and_go(spawn, jdk, backend):
    with busy(jdk) as pid:
        found = sample_busy(spawn, pid, "--backend", backend)
    assert_true_chains(found)
    stubs = {frame.symbol for sample in found for frame in sample.frames if frame.module == "[jvm]"}
    assert "I2C/C2I adapters" in stubs, stubs


def test_an_intrinsic_keeps_its_caller(spawn, jdk):
    process = spawn(*jdk.command("-Xbatch", "-XX:-TieredCompilation", QUIET,
                                 "-XX:CompileCommand=dontinline,*SHA5::implCompress", "Digest"))
    assert process.stdout.readline() == "ready\n"
    record_until(spawn, process.pid, count=500)
    hashing = [sample for sample in samples("dwprof.data", "--no-inline")
               if re.search("sha512_|implCompress", sample.folded)]
    true = [sample for sample in hashing if not sample.end and "implCompress" in methods(sample)]
    assert len(true) >= 0.99 * len(hashing) > 0


def test_threads_that_wait_have_their_frames(jdk):
    with busy(jdk) as pid:
        dwprof("record", "--no-debug-info", "--off-cpu", "--duration", 0.2, "-p", pid)
        text = dwprof("stack", "-p", pid).stdout
    waits = {methods(sample)[2:] for sample in samples() if "off" in sample.event}
    assert {("contend",), ("rest", "park", "park")} <= {
        tuple(name for name in wait if not name.startswith("run")) for wait in waits}, waits
    assert re.search(r"Unsafe.park .*\n.*LockSupport.park .*\n.* Busy.rest .*at Busy.java:63", text)
    assert re.search(r"Unsafe.park .* at Unsafe.java\n", text)  # a native method has no line
    assert re.search(r"ObjectMonitor::enter.*\n(.+\n)*.* Busy.contend ", text)


@pytest.mark.parametrize("version, reason", [
    (99, "is of JDK 99, and dwprof knows 11 to "),
    (25, "is of JDK 8, and dwprof knows 11 to "),
    (17, "is a HotSpot 17 that does not describe CodeCache::_heaps"),
])
def test_an_unknown_version_keeps_its_native_stack(spawn, version, reason):
    process = spawn(compile_c(HERE / "stand_in.c", "-rdynamic", f"-DVERSION={version}"))
    process.stdout.readline()
    done = dwprof("stack", "-p", process.pid)
    assert re.search(f"Java functions are not shown: .*/prog {reason}", done.stderr)
    assert re.search(r" rest\+.*\n.*\n.* main\+", done.stdout) and "not whole" not in done.stdout


COLLECTORS = ["-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseZGC", "-XX:+UseShenandoahGC"]
ANY_COLLECTOR = "-XX:+UnlockExperimentalVMOptions", "-XX:+IgnoreUnrecognizedVMOptions"


@pytest.mark.java
@pytest.mark.parametrize("flag", [*COLLECTORS, "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation",
                                  "-XX:+PreserveFramePointer", "-Xshare:off"])
def test_points_under_other_flags(jdk, tmp_path, flag):
    points = record_points(jdk, tmp_path, java_flags=[*ANY_COLLECTOR, flag])
    assert_points(points)
    assert_no_twin_has_anothers_name(points)


@pytest.mark.java
def test_points_in_a_container(jdk, tmp_path):
    assert_points(record_points(jdk, tmp_path, wrapper=["unshare", "-pfm", "--mount-proc"]))


@pytest.mark.java
@pytest.mark.parametrize("flag", [*COLLECTORS, "-Xint", "-XX:TieredStopAtLevel=3"])
def test_chains_under_other_flags(spawn, jdk, flag):
    with busy(jdk, *ANY_COLLECTOR, flag) as pid:
        found = sample_busy(spawn, pid)
    assert_true_chains(found)
    # The stub by which compiled code calls the interpreter is within the caller's own code.
    assert all(len(set(methods(sample))) == len(methods(sample)) for sample in found)


@pytest.mark.java
def test_room_for_thawed_frames_gives_no_callers(spawn, jdk):
    if int(re.search(r"\d+", run(jdk.java, "--version").stdout)[0]) < 21:
        pytest.skip("this JDK has no virtual threads")
    process = spawn(*jdk.command("Thawing"))
    assert process.stdout.readline() == "ready\n"
    record_until(spawn, process.pid, count=4000)
    thawing = [sample for sample in samples("dwprof.data", "--no-inline")
               if re.search(r";thaw<", sample.folded)]
    true = [sample for sample in thawing
            if not sample.end and methods(sample)[-2:] == ("run", FROZEN)]
    assert len(true) >= 0.99 * len(thawing) > 0


@pytest.mark.java
def test_without_java_each_frame_of_generated_code_stays(jdk, tmp_path):
    """So this shows too that the points are reached in compiled code, with inlining."""
    points = record_points(jdk, tmp_path, ["--no-java"])
    interpreted, _, compiled = (sum("perf-" in frame.module for frame in sample.frames)
                                for sample in samples_at(points, "inlined"))
    # The stack trace lacks mark() and the call stub.
    assert interpreted == len(points.true[1][1]) + 2 and compiled <= interpreted - 2
