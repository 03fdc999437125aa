"""By default the whole live stack is copied, and of a fibre no more than a little."""
import os
import pathlib
import re

import pytest

from tests.support import compile_c, dwprof, info, run, samples

pytestmark = pytest.mark.privileged

MIB = 1 << 20


@pytest.fixture
def depths():
    return compile_c("targets/depths.c", "-static", "-pthread")


def under_work(leaf):
    return [sample for sample in samples("dwprof.data", "--no-inline")
            if "descend" in sample.folded and leaf in sample.folded]


def is_whole(sample, frames):
    return re.match(f"(_start|_*clone3?);.*;work(;descend){{{frames}}};(?!descend)", sample.folded)


def assert_whole(found, frames):
    """A busy machine may leave a copy no room, but then that is counted."""
    cut = [sample for sample in found if not is_whole(sample, frames)]
    assert len(cut) <= info()["shortened_copies"]
    assert len(cut) < len(found) / 2


@pytest.mark.parametrize("flags, place, frames, frame_bytes, threads", [
    ([], "main", 240, 32768, 1), ([], "thread", 100, 20000, 3), ([], "fork", 1, MIB, 1),
    (["--raw-stacks"], "thread", 100, 6000, 1)])
def test_deep_stack_is_whole(depths, flags, place, frames, frame_bytes, threads):
    dwprof("record", "-F", 199, *flags, depths, place, frames, frame_bytes, threads)
    assert_whole(under_work("spin"), frames)


@pytest.mark.parametrize("flags", [["--off-cpu"], ["-e", "syscalls:sys_enter_clock_nanosleep"]])
def test_one_wait_or_hit_under_a_deep_stack_is_whole(depths, flags):
    dwprof("record", "-F", 1, *flags, depths, "thread", 100, 50000, 1, "sleep")
    assert_whole(under_work("nanosleep"), 100)


@pytest.mark.parametrize("rivals", [0, 1, 2])
def test_very_deep_stack_is_sampled_less_often_and_keeps_its_time(spawn, depths, rivals):
    """With rivals for its CPU, the thread gets its turns in step with some strides."""
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for _ in range(rivals):
        spawn(*on_one_cpu, "sh", "-c", "while :; do :; done")
    dwprof("record", *on_one_cpu, depths, "thread", 100, 60000)
    found = under_work("spin")
    tick_ns = 10**9 // 999
    # Until the ring has grown, it takes them even less often.
    periods = [sample.period for sample in found]
    assert periods == sorted(periods, reverse=True) and periods[-1] == 3 * tick_ns
    # The thread spins for half a second of CPU time, which leaves out what a hypervisor takes.
    assert 0.4e9 < sum(periods) + (3 * info()["lost"] + info()["missed_ticks"]) * tick_ns < 0.7e9


def test_absent_pages_that_are_met_at_every_sample_get_mapped():
    dwprof("record", compile_c("targets/hole.c", "-fno-stack-clash-protection"))
    assert info()["samples"] > 1


@pytest.mark.parametrize("place, storage", [("main-fibre", "__thread"), ("fork-fibre", "__thread"),
                                            ("thread-fibre", "")])
def test_fibre_below_a_thread_pointer_is_not_copied_up_to_it(place, storage):
    program = compile_c("targets/depths.c", "-static", "-pthread", f"-DSTORAGE={storage}")
    dwprof("record", "-F", 99, "--raw-stacks", program, place, 3, 100)
    assert under_work("work;descend;descend;descend;spin")
    run("zstd", "-d", "dwprof.data", "-o", "plain")
    assert pathlib.Path("plain").stat().st_size < info()["samples"] * (260 << 10) + MIB


def test_deep_fibre_is_cut_and_the_advice_cures_it(depths):
    command = [depths, "main-fibre", 100, 4000]
    advice = re.search(r"--call-graph dwarf,\d+", dwprof("record", "-F", 99, *command).stderr)
    assert not under_work("work")
    dwprof("record", "-F", 99, *advice[0].split(), *command)
    assert under_work("work" + ";descend" * 100 + ";spin")
