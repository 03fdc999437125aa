"""Events, rates and perf's other flags, with each backend."""
import collections
import pathlib
import signal
import time

import pytest

from tests.support import (DWPROF, assert_stacks, compile_c, dwprof, finish, info, samples,
                           wait_for_samples)

privileged = pytest.mark.privileged
DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000", "status=none"]


def leaves(found):
    return collections.Counter((sample.event, sample.folded.split(";")[-1]) for sample in found)


@privileged
def test_several_events_each_keep_their_own_samples_and_rate(record):
    dwprof(*record, "-e", "faults/period=10/u,task-clock", "-c", "2000000", "--",
           "taskset", "-c", "0", compile_c("targets/faults.c"))
    found = samples("dwprof.data", "--no-inline")
    assert leaves(found)["faults/period=10/u", "touch"] == 100
    assert leaves(found)["faults/period=10/u", "spin"] == 0
    assert 25 <= leaves(found)["task-clock", "spin"] <= 100
    assert {(sample.event, sample.period) for sample in found} == {("faults/period=10/u", 10),
                                                                   ("task-clock", 2000000)}


@privileged
@pytest.mark.parametrize("flags, in_kernel", [
    (["--all-user"], False), (["-e", "cpu-clock:u"], False),
    (["--all-kernel"], True), (["-e", "cpu-clock:k"], True),
], ids=str)
def test_samples_are_only_of_the_level_asked_for(flags, in_kernel):
    dwprof("record", "--no-debug-info", "-F", "5000", *flags, *DD)
    assert {sample.frames[0].in_kernel for sample in samples()} == {in_kernel}


@privileged
def test_delay_leaves_the_start_out(spawn):
    program = compile_c("targets/busy.c")
    started = time.monotonic()
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-D", "300", program)
    wait_for_samples(recorder, 100)
    recorder.send_signal(signal.SIGINT)
    finish(recorder, status=None)
    found = samples("dwprof.data", "--no-inline")
    assert found[0].time >= started + 0.3
    assert_stacks(found, "_start;.*;main;serve")


@privileged
def test_highest_frequency_is_the_kernels():
    most = pathlib.Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()
    done = dwprof("record", "-q", "--no-debug-info", "-e", "page-faults", "-F", "max", "true")
    assert f"{int(most)} Hz" in dwprof("info").stdout
    assert done.stderr == ""


@privileged
def test_cargo_flamegraphs_call_and_everyday_flags_work(record):
    dwprof(*record, "-F", "997", "--call-graph", "dwarf,64000", "-g", "-z", "-k", "mono", "-m",
           "8M", "-T", "-o", "perf.data", compile_c("targets/faults.c"))
    spinning = [each for each in samples("perf.data", "--no-inline") if "spin" in each.folded]
    assert_stacks(spinning, "_start;.*;main;spin")
    assert info("perf.data")["stack_bytes"] == 64000


@privileged
def test_event_that_the_machine_lacks_is_named():
    # No processor counts stores to its cache of instructions.
    assert "'L1-icache-stores'" in dwprof("record", "-e", "L1-icache-stores", "true",
                                          status=1).stderr


@pytest.mark.parametrize("words, named", [
    (["-e", "cylces"], "cylces"),
    (["-F", "99", "-c", "1000"], "-F and -c"),
    (["--all-user", "--all-kernel"], "--all-user"),
    (["-k", "realtime"], "realtime"),
    (["-m", "4X"], "4X"),
    (["-m", "2G"], "2G"),
    (["-D", "-1"], "-D"),
    (["-C", "1-"], "1-"),
    (["-p", "1", "-a"], "-p"),
    (["-G", "a", "-G", "b"], "-G"),
    (["--backend", "ptrace"], "ptrace"),
    (["-b"], "--branch-any"),
    (["-u", "root"], "--uid"),
    (["--threads"], "--threads"),
    (["--overwrite"], "--overwrite"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_what_is_not_supported_is_refused_by_name(words, named):
    assert named in dwprof("record", *words, "true", status=2).stderr


@privileged
def test_clock_samples_weigh_no_less_than_the_kernels_shortest_timer(record):
    done = dwprof(*record, "-e", "cpu-clock", "-c", "1000", compile_c("plain.c", "-DBUSY_MS=10"))
    assert "every 10000 ns" in done.stderr
    assert min(sample.period for sample in samples()) >= 10000
