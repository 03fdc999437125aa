"""All of a target's CPU time is in its recording, as getrusage has it, and nobody else's."""
import os
import subprocess

import pytest

from tests.sampler.test_privileges import as_user, paranoia, public_folder  # noqa: F401
from tests.sampler.test_targets import OWN_PIDS, all_text
from tests.support import (DWPROF, compile_c, dwprof, finish, info, need_programs, run, samples,
                           wait_for_samples)

pytestmark = pytest.mark.privileged

NOT_SAMPLED = "[not sampled]"
CHILDREN = 4000
# Its period is longer than a child works, and out of step with the scheduler's tick.
CLOCK = ["-e", "cpu-clock", "-F", "1999"]


def truth_in(text):
    """The nanoseconds in all, and those of main's work."""
    return map(int, text.splitlines()[-1].split())


def time_in(found, function=""):
    return sum(sample.period for sample in found if function in sample.folded)


@pytest.mark.parametrize("target", ["-- ./target", "-p $pid", "-t $pid", "-i -p $pid",
                                    "-D 10 -- ./target", "--off-cpu -p $pid"])
def test_clock_on_the_cpus_takes_nothing_of_a_bystander(spawn, target):
    """One bystander shares the target's CPU throughout, and others come and go beside it."""
    need_programs("unshare", "zstd", "taskset")
    for name in "target", "bystander":
        compile_c("targets/busy.c", output=name)
    os.mkfifo("ready")
    cpu = min(os.sched_getaffinity(0))
    run("taskset", "-c", cpu, *OWN_PIDS, "sh", "-ec", f"""
        ./bystander >ready & read -r line <ready
        while :; do timeout 0.05 ./bystander >/dev/null || :; done &
        case '{target}' in *pid) ./target >ready & read -r pid <ready; esac
        {DWPROF} record --backend bpf --raw-stacks --duration 1 {target}""")
    assert {sample.comm for sample in samples()} == {"target"}
    assert b"bystander" not in all_text()


@pytest.mark.parametrize("attaches", [False, True], ids=["command", "pid"])
@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_work_shorter_than_a_period_adds_up_to_the_cpu_time(spawn, record, kind, attaches):
    command = [compile_c("targets/brief.c", "-pthread"), kind, CHILDREN]
    flags = [*record, *CLOCK]
    if attaches:
        target = spawn(*command, stdin=subprocess.PIPE)
        recorder = spawn(DWPROF, *flags, "-p", target.stdout.readline().strip())
        wait_for_samples(recorder, 0)
        all_ns, main_ns = truth_in(finish(target, input="\n").stdout)
        finish(recorder)
    else:
        all_ns, main_ns = truth_in(dwprof(*flags, *command).stdout)
    found = samples("dwprof.data", "--no-inline")
    assert time_in(found) == pytest.approx(all_ns, rel=0.05)
    too_much = time_in(found, "in_main") / time_in(found) - main_ns / all_ns
    if "bpf" in record:
        assert abs(too_much) <= 0.05
        assert not time_in(found, NOT_SAMPLED)
        assert time_in(found, "in_child") >= 0.85 * CHILDREN * 300_000
    else:
        assert too_much <= 0.05
        assert time_in(found, NOT_SAMPLED)


def test_time_that_a_thread_takes_to_wake_does_not_vanish():
    """Chance may account for 6% of these samples, and the kernel's accounts for 20 ms."""
    period_ns = 200_003
    dwprof("record", "--backend", "bpf", "--no-debug-info", "-e", "cpu-clock", "-c", period_ns,
           compile_c("targets/napper.c", "-DBUSY_MS=600"))
    assert time_in(samples()) + info()["lost"] * period_ns >= 0.88 * 600e6


def test_ordinary_user_sees_the_time_without_samples_as_a_row(public_folder):  # noqa: F811
    if paranoia() > 2:
        pytest.skip("this kernel lets no ordinary user record")
    done = run(*as_user(), "./dwprof", "record", *CLOCK,
               compile_c("targets/brief.c", "-pthread"), "threads", CHILDREN)
    all_ns, _ = truth_in(done.stdout)
    assert time_in(samples()) == pytest.approx(all_ns, rel=0.05)
    assert "Not sampled: " in done.stderr
    assert NOT_SAMPLED in dwprof("report", "--stdio").stdout.split("Hottest functions")[1]
    assert info()["samples"] == sum(sample.comm != NOT_SAMPLED for sample in samples())


@pytest.mark.parametrize("level", [[], ["--all-user"]], ids=str)
def test_tick_that_the_timer_skips_is_counted_as_lost(level):
    """plain.c burns 0.3 s, which is 30,000 of these periods."""
    dwprof("record", "--backend", "bpf", "--no-debug-info", "-e", "cpu-clock", "-c", 10_000, *level,
           compile_c("plain.c"))
    facts = info()
    ticks = facts["samples"] + facts["lost"] + facts["missed_ticks"]
    assert ticks == pytest.approx(30_000, rel=0.1)
