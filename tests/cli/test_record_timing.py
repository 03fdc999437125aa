"""When `record` samples, and when it stops: -D, --control and --max-size."""
import os
import pathlib
import re
import time

import pytest

from tests.support import DWPROF, compile_c, dwprof, finish, info, samples, wait_for_samples

pytestmark = pytest.mark.privileged

BACKENDS = pytest.mark.parametrize("backend", ["bpf", "perf"])


def record_phases(flags, *commands):
    """Gives the length of each phase, and what the recorder said."""
    program = compile_c("targets/phases.c", "-pthread")
    os.mkfifo("control")
    os.mkfifo("ack")
    done = dwprof("record", "--no-debug-info", "--control", "fifo:control,ack", *flags, program,
                  "control", "ack", *commands)
    return [int(line) for line in done.stdout.split()], done.stderr


def phases_of(event):
    return {int(number) for sample in samples("dwprof.data", "--no-inline")
            if sample.event.startswith(event)
            for number in re.findall(r"phase_(\d)", sample.folded)}


@BACKENDS
def test_program_chooses_the_phases_that_are_sampled(backend):
    lengths, _ = record_phases(["--backend", backend, "-D", "-1", "--off-cpu", "-e", "cpu-clock",
                                "-e", "uprobe:./prog:marked"], "enable", "disable", "enable")
    assert phases_of("cpu-clock") == phases_of("offcpu-time") == phases_of("uprobe") == {1, 3}
    if backend == "bpf":
        waits = samples("dwprof.data", "--no-inline", "--event", "offcpu-time")
        states = re.findall(r"offcpu-time: state=(\w+)", dwprof("script", "-G").stdout)
        # Woken to exit, the thread may also wait for a CPU.
        idle = [wait for wait, state in zip(waits, states, strict=True)
                if ";idle;" in wait.folded and state == "sleep"]
        assert len(idle) == 2
        assert idle[0].period >= lengths[1]
        assert idle[1].time - idle[1].period / 1e9 >= idle[0].time + lengths[2] / 1e9


@BACKENDS
def test_one_event_is_switched_by_its_name(backend):
    _, said = record_phases(["--backend", backend, "-e", "cpu-clock:u,uprobe:./prog:marked"],
                            "disable cpu-clock", "enable cpu-clock", "disable cycles")
    assert phases_of("cpu-clock") == {0, 2, 3}
    assert phases_of("uprobe") == {0, 1, 2, 3}
    assert "no event 'cycles'" in said


def test_unknown_command_is_acknowledged_and_named():
    lengths, said = record_phases([], "ping", "enabel")
    assert len(lengths) == 3
    assert "'enabel'" in said


def test_stop_on_an_inherited_descriptor_ends_the_recording(busy, spawn):
    ours, theirs = os.pipe()[::-1]
    recorder = spawn(DWPROF, "record", "--control", f"fd:{theirs}", "-p", busy.pid,
                     pass_fds=[theirs])
    wait_for_samples(recorder)
    os.write(ours, b"stop\n")
    finish(recorder)
    assert info()["complete"]
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("control, named", [("fifo:missing", "missing"), ("fd:99", "99"),
                                            ("fifo:plain", "mkfifo")])
def test_control_that_cannot_be_opened_is_named(control, named):
    pathlib.Path("plain").touch()
    assert named in dwprof("record", "--control", control, "touch", "has-run", status=1).stderr
    assert os.listdir() == ["plain"]


@BACKENDS
def test_ranges_are_sampled_and_the_last_one_ends_the_recording(busy, backend):
    started = time.monotonic()
    dwprof("record", "--backend", backend, "-D", "100-400,1400-1700", "-p", busy.pid)
    times = [sample.time - started for sample in samples()]
    assert times[0] >= 0.1
    assert times[-1] >= 1.4
    assert max(later - earlier for earlier, later in zip(times, times[1:])) > 0.5


def test_recording_ends_whole_at_its_size(busy):
    done = dwprof("record", "--max-size", "6K", "-p", busy.pid)
    assert "--max-size" in done.stderr
    assert os.path.getsize("dwprof.data") >= 6 * 1024
    assert info()["complete"]


@pytest.mark.parametrize("words", [["-D", "-1"], ["-D", "-2"], ["-D", "200-100"],
                                   ["-D", "1-5,4-9"], ["-D", "5,"], ["--control", "ctl"],
                                   ["--control", "fd:1,"], ["--max-size", "10s"]], ids=" ".join)
def test_wrong_value_is_named(words):
    assert words[1] in dwprof("record", *words, "true", status=2).stderr


def test_delay_that_outlasts_the_command_is_named():
    assert "before -D" in dwprof("record", "-D", "600000", "true").stderr
