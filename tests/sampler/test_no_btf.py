"""The BPF backend where the kernel's BTF is hidden, as it is missing on Android 12."""
import signal

import pytest

from tests.sampler.test_off_cpu import park, sleeps_in
from tests.support import (BUILD, DWPROF, PROGRAMS, Case, assert_stacks, calibration, compile_c,
                           finish, info, locks, run, samples, wait_until, waits)

pytestmark = pytest.mark.privileged

HIDDEN = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
RECORD = [*HIDDEN, DWPROF, "record", "--no-debug-info", "--backend", "bpf"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return waits.build(tmp_path_factory.mktemp("waits"))


@pytest.mark.parametrize("launcher", [[], ["unshare", "--pid", "--fork", "--mount-proc"]],
                         ids=["machine", "namespace"])
def test_calibration_finds_the_offsets_that_btf_has(launcher):
    calibration.assert_true(run(*launcher, BUILD / "tests/sampler/calibration_tool").stdout)


@pytest.mark.parametrize("name", ["huge-frame", "altstack-disarmed"])
def test_stacks_are_the_known_ones(name):
    case = Case(PROGRAMS / f"{name}.c")
    case.shell("build")
    run(*RECORD, "./prog")
    assert_stacks(samples("dwprof.data", "--no-inline"), *case.lines["expect"])


def test_every_walker_loads_and_python_has_its_frames(tmp_path):
    """A script may start any runtime."""
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\npython3 -c 'def busy():\n for _ in range(10**7): pass\nbusy()'\n")
    script.chmod(0o755)
    run(*RECORD, script)
    assert any("busy" in sample.folded.split(";") for sample in samples())


def test_perf_backend_takes_over_if_calibration_fails():
    """ASan needs the refused call, unless it is told to leave signals on the usual stack."""
    sandbox = compile_c("targets/sandbox.c")
    result = run(*HIDDEN, "sh", "-c", 'ASAN_OPTIONS=$ASAN_OPTIONS:use_sigaltstack=0 exec "$@"',
                 "sh", sandbox, "sigaltstack", DWPROF, "record", "true")
    assert "has no BTF, and dwprof cannot prepare a thread" in result.stderr
    assert info()["backend"] == "perf"


def test_waits_have_their_true_time(program):
    truth = waits.truth_in(run(*RECORD, "--off-cpu", program).stdout)
    waits.assert_places("dwprof.data", truth)
    waits.assert_lives("dwprof.data", truth)
    assert info()["lost"] == 0


def test_waits_have_their_locks(tmp_path):
    """Whether the stacks are copied early depends on the kernel, and with that a vector's futex."""
    truth = locks.truth_in(run(*RECORD, "-e", "offcpu-time", locks.build(tmp_path)).stdout)
    truth.pop("either", None)
    locks.assert_locks("dwprof.data", truth)


def test_waits_that_outlast_either_end_are_recorded(spawn, program):
    """A stop ends the waits that began before the recording, and the next go on beyond it."""
    pid = park(spawn, program, 3)
    recorder = spawn(*RECORD, "-e", "offcpu-time", "-p", pid)
    assert "wait throughout" in recorder.stderr.readline()
    run("kill", "-STOP", pid)
    wait_until(lambda: sleeps_in(pid, "signal"), "all threads stop")
    run("kill", "-CONT", pid)
    wait_until(lambda: sleeps_in(pid, "pipe"), "all threads sleep")
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
    found = waits.waits_of()
    firsts = {each.tid: each for each in reversed(found)}.values()
    lasts = {each.tid: each for each in found}.values()
    assert len(firsts) == 3
    assert all(";park;library_read;" in each.folded for each in [*firsts, *lasts])
    assert all(any("pipe_read" in frame.symbol for frame in each.frames) for each in firsts)
    assert not any(frame.in_kernel for each in lasts for frame in each.frames)
