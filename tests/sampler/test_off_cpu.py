"""Off-CPU time, judged by a program that times its own waits."""
import gzip
import os
import pathlib
import re
import signal

import pytest

from tests.sampler.test_privileges import as_user, paranoia, public_folder  # noqa: F401
from tests.sampler.test_targets import OWN_PIDS, cgroup  # noqa: F401
from tests.support import (DWPROF, IN_SYSCALL, IS_SANITIZED, KEEP_FP, dwprof, finish, info, run,
                           samples, wait_for_samples, wait_until, waits)
from tests.support.waits import folded, near, time_in, truth_in, waits_of

pytestmark = pytest.mark.privileged

RECORD = ["record", "--no-debug-info"]
# A round of the rally takes about half a millisecond, and could keep step with a slower clock.
RALLY_EVENTS = ["-e", "cpu-clock/freq=4999/,offcpu-time/period=400000/"]
WAITS = [*RECORD, "-e", "offcpu-time"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return waits.build(tmp_path_factory.mktemp("waits"))


@pytest.fixture(scope="module")
def woken(program):
    """A recording with wakers, and the truth."""
    path = program.parent / "woken.data"
    return path, truth_in(dwprof(*RECORD, "--off-cpu", "--wakers", "-o", path, program).stdout)


def sleeps_in(pid, functions):
    return all(re.search(functions, (task / "wchan").read_text())
               for task in pathlib.Path(f"/proc/{pid}/task").iterdir())


def park(spawn, program, threads, stack_bytes=0):
    pid = int(spawn(program, "park", threads - 1, stack_bytes).stdout.readline())
    wait_until(lambda: sleeps_in(pid, "pipe"), "all threads sleep")
    return pid


def test_stacks_have_their_true_time_and_threads_their_wall_time(program, record):
    truth = truth_in(dwprof(*record, "--off-cpu", program).stdout)
    waits.assert_places("dwprof.data", truth)
    waits.assert_lives("dwprof.data", truth)
    assert info()["lost"] == 0
    states = folded("dwprof.data", "--state")
    assert time_in(states, r";\[disk\];.*;wait_for_child;") >= 10 * 20e6 * 0.5
    assert not time_in(states, r";\[sleep\];.*;wait_for_completion")
    assert time_in(states, r";\[sleep\];.*;slumber;") >= 10 * 50e6 * 0.95
    # A thread may be preempted in another tool's BPF program, but the tracer's own frames are cut.
    assert not time_in(folded(), "schedule;.*(bpf_|__traceiter)|(bpf_|__traceiter)[^;]*$")


def test_frame_pointers_serve_too(tmp_path):
    truth = truth_in(dwprof(*WAITS, "--call-graph", "fp", waits.build(tmp_path, *KEEP_FP)).stdout)
    assert time_in(folded(), ";play;reader;read_pipe;") == near(truth["read_pipe"])
    assert {each.event for each in samples()} == {"offcpu-time"}


def test_sampled_short_waits_keep_their_totals(program):
    done = dwprof(*RECORD, *RALLY_EVENTS, program, "rally", 1500)
    waits.assert_rally("dwprof.data", truth_in(done.stdout), 400000)
    assert min(each.period for each in waits_of()) == 400000
    # A round takes about one interval. Samples in step with it would hit one place for long.
    is_quick = ["await_quick" in each.folded for each in waits_of() if ";await_" in each.folded]
    changes = sum(one != other for one, other in zip(is_quick, is_quick[1:]))
    assert changes >= 0.6 * min(is_quick.count(True), is_quick.count(False))


def test_sampled_short_waits_keep_their_wakers(program):
    done = dwprof(*RECORD, *RALLY_EVENTS, "--wakers", program, "rally", 1500)
    waits.assert_rally("dwprof.data", truth_in(done.stdout), 400000)
    waits.assert_rally_wakers("dwprof.data")


def test_limits_keep_only_the_waits_between_them(program, record):
    dwprof(*record, "-e", "offcpu-time", "--min-block", "25ms", "--max-block", "49000", program)
    found = waits_of()
    assert all(25e6 <= each.period <= 49e6 for each in found)
    assert any("holder;library_sleep" in each.folded for each in found)


def test_states_are_told_apart(woken):
    path, truth = woken
    stacks = folded(path, "--state", "--no-wakers")
    assert all(re.match(r"\w+;(\[\w+\];)?\[(sleep|disk|preempted)\];", stack) for stack in stacks)
    assert time_in(stacks, r";\[sleep\];.*;slumber;") >= 10 * 50e6 * 0.95
    assert time_in(stacks, r";\[disk\];.*;wait_for_child;") >= 10 * 20e6 * 0.5
    assert not time_in(stacks, r";\[disk\];.*nanosleep;.*do_nanosleep")
    assert folded(path, "--state=disk", "--no-wakers") == {
        stack: ns for stack, ns in stacks.items() if ";[disk];" in stack}


def test_rivals_for_one_cpu_are_preempted(record):
    loop = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"
    dwprof(*record, "-e", "offcpu-time", "taskset", "-c", min(os.sched_getaffinity(0)),
           "sh", "-c", f"({loop}) & ({loop}); wait")
    stacks = folded("dwprof.data", "--state")
    assert time_in(stacks, r";\[preempted\];.*(irq|interrupt|sysvec)") > 10e6
    assert time_in(stacks, r";\[sleep\];.*wait4") > 10e6


def test_wakers_follow_their_waits(woken):
    waits.assert_wakers(woken[0])
    assert not time_in(folded(woken[0], "--no-wakers"), ";--;")
    waits.assert_places(*woken)


@pytest.mark.parametrize("half, path", [
    ("--user-only",
     rf".*;library_read;\w*read{IN_SYSCALL};--{IN_SYSCALL};\w*write;feed_pipe;.*"),
    ("--kernel-only", r"(?!.*library_read).*pipe_read;.*schedule;--;try_to_wake_up;.*"),
])
def test_either_half_of_the_stacks_keeps_state_and_waker(woken, half, path):
    assert time_in(folded(woken[0], "--state", half), rf"^reader;\[sleep\];{path};holder$")


@pytest.mark.parametrize("form", ["dwprof", "perf", "script"])
def test_state_and_waker_survive(woken, form):
    if form == "script":
        pathlib.Path("copy").write_text(dwprof("script", "-i", woken[0], "--no-inline").stdout)
    else:
        dwprof("convert", "-i", woken[0], "-o", "copy", "--to", form)
    waits.assert_wakers("copy")
    before, after = folded(woken[0], "--state"), folded("copy", "--state")
    for state in "sleep", "disk", "preempted":
        assert time_in(after, rf";\[{state}\];") == time_in(before, rf";\[{state}\];")


@pytest.mark.parametrize("form", ["stacks", "svg", "html", "pprof", "firefox", "speedscope"])
def test_every_format_has_state_and_waker(woken, form):
    dwprof("report", "-i", woken[0], "--event", "offcpu-time", "--state", "--format", form,
           "-o", "out")
    data = pathlib.Path("out").read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    assert b"[disk]" in data and b"feed_pipe" in data


def test_waker_that_is_no_target_keeps_its_memory_to_itself(spawn):
    os.mkfifo("fifo")
    spawn("sh", "-c", "exec 3<>fifo; until grep -qs pipe /proc/$(cat pid)/wchan; do sleep 0.01;"
          "done 2>/dev/null; echo >&3; exec sleep 600")
    dwprof(*WAITS, "--wakers", "--raw-stacks", "sh", "-c", "echo $$ >pid; read line <fifo")
    wakers = [each for each in samples() if each.event == "offcpu-waker"]
    assert any("pipe_write" in frame.symbol for each in wakers for frame in each.frames)
    assert not any(each.user_frames or each.tid for each in wakers)


@pytest.mark.parametrize("threads, flags", [(3, []), (600, ["-m", "256K"])])
def test_threads_that_sleep_throughout_are_counted(spawn, program, threads, flags):
    """The small buffer cannot hold all the stacks at once."""
    park(spawn, program, 1)
    dwprof(*WAITS, *flags, "-p", park(spawn, program, threads), "--duration", "0.2")
    waits.assert_parked("dwprof.data", threads, 0.2)
    assert info()["lost"] == 0


def test_sleepers_stacks_are_not_all_in_memory_at_once(spawn, program):
    threads, stack_bytes = 1500, 200_000
    # A child of pytest would start with pytest's own peak.
    said = run("time", "-f", "%M", DWPROF, *WAITS, "--duration", "0.2",
               "-p", park(spawn, program, threads, stack_bytes)).stderr
    assert IS_SANITIZED or int(said.split()[-1]) * 1024 < threads * stack_bytes * 2 / 3
    waits.assert_parked("dwprof.data", threads, 0.2)
    assert len({each.period for each in waits_of()}) == 1, "the sweep's own time is left out"


def test_threads_that_wake_together_keep_whole_stacks(program):
    truth = truth_in(dwprof(*WAITS, program, "crowd", 3000).stdout)
    assert time_in(folded(), r"^crowd;(?!\[).*;join_crowd;") == near(truth["crowd"])
    assert info()["lost"] == info()["shortened_copies"] == 0


def test_waits_that_find_no_room_keep_their_time(program):
    done = dwprof(*WAITS, "-m", "16K", program, "crowd", 1000)
    stacks = folded()
    assert time_in(stacks, "^crowd;") == near(truth_in(done.stdout)["crowd"])
    assert time_in(stacks, r"^crowd;\[truncated\];\[no frames\]$")
    assert info()["lost"] == 0 < info()["shortened_copies"]
    assert "their time is kept" in done.stderr and "-F" not in done.stderr


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_bystanders_have_no_samples_beside_a_targets_waits(flag):
    script = ('cp "$(command -v yes)" bystander; ./bystander >/dev/null & yes >/dev/null & '
              'until [ "$(cat /proc/$!/comm)" = yes ]; do :; done; "$@" $! --duration 0.5')
    run(*OWN_PIDS, "sh", "-c", script, "sh", DWPROF, *RECORD, "--off-cpu", flag)
    assert {each.comm for each in samples()} == {"yes"}


def test_one_thread_is_counted_alone(spawn, program):
    tid = max(map(int, os.listdir(f"/proc/{park(spawn, program, 3)}/task")))
    dwprof(*WAITS, "-t", tid, "--duration", "0.1")
    assert [each.tid for each in waits_of()] == [tid]


def test_wait_that_ends_during_the_recording_counts_from_its_start(spawn):
    os.mkfifo("fifo")
    reader = spawn("cat", "fifo")
    wait_until(lambda: sleeps_in(reader.pid, "partner|fifo"), "cat waits")
    dwprof(*WAITS, "-p", reader.pid, "--", "sh", "-c", "sleep 0.2; echo >fifo; sleep 0.1")
    assert time_in(folded(), r"^cat;(?!\[).*;__libc_start_main.*;fifo_open") >= 0.2e9


def test_perf_backend_counts_the_wait_that_is_left_at_the_end(program):
    dwprof(*WAITS, "--backend", "perf", "--duration", "1", program, "park", 0, status=None)
    assert time_in(folded(), ";main;park;library_read;") > 0


def test_cgroup_has_its_sleepers_and_no_others(cgroup, spawn, program):  # noqa: F811
    folder, path = cgroup
    park(spawn, program, 1)
    (folder / "inner/cgroup.procs").write_text(str(park(spawn, program, 2)))
    dwprof(*WAITS, "-G", path.lstrip("/"), "--duration", "0.1")
    waits.assert_parked("dwprof.data", 2, 0.1)


def test_all_means_the_pid_namespace(spawn, program):
    park(spawn, program, 1)
    run(*OWN_PIDS, "sh", "-c", f'{program} park 1 | {{ read pid; "$@"; kill $pid; }}', "sh",
        DWPROF, *WAITS, "--wakers", "-a", "--duration", "0.1")
    assert len({each.tid for each in waits_of() if "park;library_read" in each.folded}) == 2


def test_each_rotated_file_has_its_part_of_a_long_wait(spawn, program):
    recorder = spawn(DWPROF, *WAITS, "--switch-output=1s", "-p", park(spawn, program, 1))
    wait_until(lambda: list(pathlib.Path().glob("dwprof.data.2*")), "a file is finished")
    wait_for_samples(recorder)
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
    parts = [waits_of(path) for path in sorted(pathlib.Path().glob("dwprof.data.2*"))]
    assert len(parts) >= 2 and all(parts[:2])
    found = sum(parts, [])
    assert sum(each.period for each in found[1:]) == near((found[-1].time - found[0].time) * 1e9)


def test_user_is_told_what_context_switches_need(public_folder):  # noqa: F811
    done = run(*as_user(), "./dwprof", "record", "--off-cpu", "true", status=int(paranoia() > 1))
    assert paranoia() <= 1 or "kernel.perf_event_paranoid=" in done.stderr


@pytest.mark.parametrize("flags, status, words", [
    (["--wakers"], 2, "need --off-cpu"),
    (["--off-cpu", "--min-block", "5 years"], 2, "'5 years'"),
    (["--off-cpu", "--min-block", "2ms", "--max-block", "1ms"], 2, "above --max-block"),
    (["-e", "offcpu-time:u"], 2, "only /period=NS/"),
    (["--off-cpu", "--wakers", "--backend", "perf"], 1, "--wakers needs BPF"),
])
def test_what_cannot_be_done_is_refused(flags, status, words):
    assert words in dwprof("record", *flags, "true", status=status).stderr
