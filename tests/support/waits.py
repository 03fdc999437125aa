"""Builds tests/programs/targets/waits.c, and judges recordings by what it says of itself."""
import re

import pytest

from .processes import CFLAGS, IN_SYSCALL, PROGRAMS, dwprof, run, samples

PLACES = {
    "nap": "sleeper;nap;library_sleep",
    "slumber": "sleeper;slumber;library_sleep",
    "take_lock": "locker;take_lock;library_lock",
    "read_pipe": "reader;read_pipe;library_read",
}
THREADS = ["sleeper", "holder", "locker", "reader"]


def build(folder, *flags, compiler="gcc"):
    run(compiler, *CFLAGS, *flags, "-shared", "-fPIC", PROGRAMS / "parts/blocking.c",
        "-o", folder / "libblocking.so")
    run(compiler, *CFLAGS, *flags, PROGRAMS / "targets/waits.c", f"-L{folder}", "-lblocking",
        "-Wl,-rpath,$ORIGIN,-z,now", "-o", folder / "waits")
    return folder / "waits"


def truth_in(text):
    return {name: int(ns) for name, ns in map(str.split, text.splitlines())}


def folded(recording="dwprof.data", *flags):
    """The nanoseconds of each stack of waits, as `report` has them."""
    event = [] if "--wall" in flags else ["--event", "offcpu-time"]
    text = dwprof("report", "-i", recording, "--format", "folded", "--no-inline", *event, *flags)
    return {stack: int(ns) for stack, ns in (line.rsplit(" ", 1)
                                             for line in text.stdout.splitlines())}


def time_in(stacks, pattern):
    return sum(ns for stack, ns in stacks.items() if re.search(pattern, stack))


def near(ns):
    return pytest.approx(ns, rel=0.05)


def assert_time(found_ns, truth, name, thread):
    """What a hypervisor steals from a running thread is no wait, and may have no samples."""
    least_ns = truth[name] - truth[f"{thread}_stolen"]
    assert 0.95 * least_ns <= found_ns <= 1.05 * truth[name], (name, truth)


def assert_life(recording, truth, thread, *flags):
    """A child has its parent's name at first, so the thread is chosen by its id too."""
    stacks = folded(recording, "--wall", "--tid", truth[f"{thread}_id"], *flags)
    assert_time(time_in(stacks, f"^{thread};"), truth, thread, thread)


def waits_of(recording="dwprof.data"):
    return [each for each in samples(recording, "--no-inline") if each.event == "offcpu-time"]


def assert_places(recording, truth):
    """A broken stack would have its reason, in brackets, after the thread's name."""
    stacks = folded(recording)
    for name, path in PLACES.items():
        rooted = rf"^\w+;(?!\[)[^;]+;[^;]+;play;{path.rsplit(';', 1)[0]};"
        assert_time(time_in(stacks, rooted), truth, name, path.split(";")[0])
        assert time_in(stacks, f";{path};.*schedule"), name


def assert_lives(recording, truth):
    for thread in THREADS:
        assert_life(recording, truth, thread)


def assert_rally(recording, truth, interval_ns):
    """A thread's total is all but exact. How its stacks share that is left to chance, with a
    variance below time * interval. To ignore the lengths would double the quick one's."""
    assert_life(recording, truth, "client", "--no-wakers")
    stacks = folded(recording, "--no-wakers")
    for name in "await_quick", "await_slow":
        margin = 0.05 * truth[name] + 5 * (truth[name] * interval_ns) ** 0.5
        assert time_in(stacks, f";client;{name};") == pytest.approx(truth[name], abs=margin), name


def assert_rally_wakers(recording):
    """A thirty-second of the time may lack its waker, and then one more wait."""
    stacks = folded(recording, "--state=sleep")
    longest_ns = max(each.period for each in waits_of(recording) if each.comm == "client")
    woken_ns = time_in(stacks, r";client;await_\w+;.*;--;.*;feed_pipe;server;")
    assert woken_ns >= 0.95 * time_in(stacks, r";client;await_\w+;") - longest_ns
    assert woken_ns


def assert_wakers(recording):
    stacks = folded(recording, "--state=sleep")
    for place, waker in [("read_pipe", "feed_pipe;holder;play;.*;holder"),
                         ("take_lock", "release_lock;holder;play;.*;holder")]:
        woken = time_in(stacks, f";{place};.*schedule;--;try_to_wake_up;(.*;)?{waker}$")
        assert woken == near(time_in(stacks, f";{place};")) and woken, place
    # A timer fires in whatever thread runs, and some kernels run no BPF program in some threads.
    timer = r"try_to_wake_up;(.*;)?hrtimer_wakeup;.*;\[interrupt\]"
    by_timer = time_in(stacks, f";slumber;.*schedule;--;{timer}$")
    assert by_timer == near(time_in(stacks, ";slumber;.*;--;"))
    assert by_timer > time_in(stacks, ";slumber;") * 2 / 3


def assert_parked(recording, threads, least_s):
    """Each thread has one long wait, which began with the recording and ended with it."""
    found = [each for each in waits_of(recording) if each.period > least_s * 1e9]
    assert len({each.tid for each in found}) == len(found) == threads
    parked = rf"(_start;.*;main|[^;]+;[^;]+);park;library_read;.*read{IN_SYSCALL}"
    assert all(re.fullmatch(parked, each.folded) for each in found), {each.folded for each in found}
    assert all(any("pipe_read" in frame.symbol for frame in each.frames) for each in found)
    assert time_in(folded(recording, "--no-wakers"), r"^\w+;\[") == 0
