"""A machine with more CPUs than share one BPF ring, some of which go offline and come back."""
import collections
import pathlib
import re

import pytest

from tests.support import (CFLAGS, PROGRAMS, Batch, Case, assert_stacks, dwprof, info, run, samples,
                           waits)

pytestmark = pytest.mark.guest

BACKENDS = ["bpf", "perf"]
CPUS = 10
USED = [0, 7, 9]
HITS = 100
RECORD = "dwprof record --no-debug-info"


def switch(is_online, *cpus):
    return "".join(f"echo {is_online:d} >/sys/devices/system/cpu/cpu{cpu}/online\n" for cpu in cpus)


def on_each_cpu(command):
    return "sh -c '" + "".join(f"taskset -c {cpu} {command} & " for cpu in USED) + "wait'"


def meanwhile(flags, script):
    """A recording has its name once the sampling has begun."""
    return (f"{RECORD} {flags} &\nuntil [ -e dwprof.data ]; do sleep 0.1; done\n"
            f"{script}sleep 0.2\nkill $!\nwait $!\n")


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    if guest.arch.name == "x86_64":
        pytest.skip("with many CPUs and a clock that counts instructions, its boot stalls")
    batch = Batch(guest, tmp_path_factory.mktemp("batch"), cpus=CPUS)
    waits.build(batch.root / "bin", compiler=batch.compiler())
    run(batch.compiler(), *CFLAGS, PROGRAMS / "plain.c", "-o", batch.root / "bin/plain")
    [header] = pathlib.Path("/usr/include").glob("*/sys/sdt.h")
    run(batch.compiler(), *CFLAGS, "-idirafter", header.parents[1], PROGRAMS / "targets/hits.c",
        "-o", batch.root / "bin/hits")
    batch.add("gap", switch(False, 3))
    for backend in BACKENDS:
        batch.add(backend, f"{RECORD} --backend {backend} -a -- {on_each_cpu('plain')}")
    batch.add("hits", f"{RECORD} --backend bpf -e uprobe:/bin/hits:probed -- "
              + on_each_cpu(f"hits {HITS}"))
    batch.add("flap", meanwhile("-a", switch(False, 2) + switch(True, 2)
                                + "sleep 1\ntaskset -c 2 plain\n"))
    batch.add("late", switch(False, 8, 9) + "waits park 2 >pid &\nparked=$!\nsleep 1\n"
              + meanwhile("--backend bpf -e offcpu-time -p $parked", switch(True, 9)
                          + "for tid in $(ls /proc/$!/task); do taskset -pc 9 $tid; done\n")
              + "kill $parked")
    return batch.run()


@pytest.mark.parametrize("backend", BACKENDS)
def test_cpus_on_both_sides_of_an_offline_one_are_sampled(jobs, backend):
    recording = jobs[backend].file("dwprof.data")
    [expected] = Case(PROGRAMS / "plain.c").lines["expect"]
    assert_stacks([each for each in samples(recording) if each.comm == "plain"], expected)
    text = dwprof("script", "-i", recording, "-F", "comm,cpu").stdout
    assert {int(cpu) for cpu in re.findall(r"plain +\[(\d+)\]", text)} >= set(USED)
    assert info(recording)["lost"] == 0 and "warning" not in jobs[backend].stderr


def test_hits_from_several_rings_are_all_there_and_in_order(jobs):
    found = samples(jobs["hits"].file("dwprof.data"))
    assert list(collections.Counter(each.tid for each in found).values()) == [HITS] * len(USED)
    assert all(each.folded.endswith("main;loop;probed") for each in found)
    assert [each.time for each in found] == sorted(each.time for each in found)


def test_cpu_that_was_offline_is_named_and_sampled_again(jobs):
    assert re.findall(r"CPU (\d+) went offline", jobs["flap"].stderr) == ["2"]
    [expected] = Case(PROGRAMS / "plain.c").lines["expect"]
    assert_stacks([each for each in samples(jobs["flap"].file("dwprof.data"))
                   if each.comm == "plain"], expected)


def test_waits_are_kept_when_the_recorder_moves_to_a_new_cpu(jobs):
    assert re.findall(r"CPU (\d+) came online", jobs["late"].stderr) == ["9"]
    waits.assert_parked(jobs["late"].file("dwprof.data"), 3, 0.2)
