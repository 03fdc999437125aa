"""Under overload stack bytes go first and then samples, all counted; lost mappings are made up."""
import contextlib
import os
import pathlib
import re
import signal
import subprocess
import time

import pytest

from tests.support import (DWPROF, compile_c, dwprof, finish, info, samples, wait_for_recording,
                           wait_for_samples, wait_until)

pytestmark = pytest.mark.privileged


@pytest.fixture
def heavy(spawn):
    """A process that will give over 100 MiB of stacks once its input ends."""
    process = spawn(compile_c("targets/heavy.c"), 100, 800, stdin=subprocess.PIPE)
    process.stdout.readline()
    return process


def pause(recorder):
    def is_stopped():
        threads = pathlib.Path(f"/proc/{recorder.pid}/task").glob("*/status")
        return all("State:\tT" in status.read_text() for status in threads)

    recorder.send_signal(signal.SIGSTOP)
    wait_until(is_stopped, "the recorder has stopped")


def let_work(pid):
    def ticks():
        return sum(map(int, pathlib.Path(f"/proc/{pid}/stat").read_text().split()[13:15]))

    before = ticks()
    wait_until(lambda: ticks() > before + 5, "the process has worked for a while")


def assert_all_is_counted(messages):
    counts = info()
    taken = int(re.search(r"the kernel took (\d+) samples", messages)[1])
    assert counts["samples"] + counts["lost"] == taken
    assert counts["shortened_copies"] >= counts["stack_ends"]["truncated"] > 0
    assert "--call-graph dwarf," not in dwprof("info").stdout
    return counts


def test_stopped_recorder_sheds_stack_bytes_then_samples_and_every_reader_says_so(spawn, heavy):
    recorder = spawn(DWPROF, "record", "-v", "-F", 4000, "-p", heavy.pid, stderr=open("log", "w"))
    wait_for_samples(recorder, 0)
    pause(recorder)
    finish(heavy)
    recorder.send_signal(signal.SIGCONT)
    finish(recorder)

    counts = assert_all_is_counted(pathlib.Path("log").read_text())
    assert counts["stack_ends"]["root"] > 0
    for reader in ["script"], ["report", "--format", "folded"], ["report", "--stdio"], ["info"]:
        done = dwprof(*reader)
        assert f"lost samples: {counts['lost']}" in (done.stdout + done.stderr).lower()


def test_blocked_output_sheds_stack_bytes_and_counts_them(spawn, heavy):
    ours, theirs = os.pipe2(os.O_NONBLOCK)
    filler = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            filler += os.write(theirs, bytes(4096))
    os.set_blocking(ours, True)
    os.set_blocking(theirs, True)
    recorder = spawn(DWPROF, "record", "-v", "-F", 2000, "-o", "-", "-p", heavy.pid, stdout=theirs,
                     stderr=open("log", "w"))
    os.close(theirs)
    wait_until(lambda: len(os.listdir(f"/proc/{recorder.pid}/task")) > 1, "sampling has begun")
    finish(heavy)
    with open(ours, "rb") as pipe:
        pathlib.Path("dwprof.data").write_bytes(pipe.read()[filler:])
    finish(recorder)
    assert_all_is_counted(pathlib.Path("log").read_text())


def test_library_whose_record_was_lost_is_found_in_proc(spawn, host):
    host.tell(f"load {host.plugin('first')}")
    second = host.plugin("second", frame_bytes=104)
    recorder = spawn(DWPROF, "record", "-p", host.pid)
    wait_for_samples(recorder)
    pause(recorder)
    host.tell("churn")
    let_work(host.pid)
    unloading = time.monotonic()
    host.tell("unload", f"load {second}")
    loaded = time.monotonic()
    let_work(host.pid)
    recorder.send_signal(signal.SIGCONT)
    wait_for_recording(lambda: "main;entry;second" in dwprof("report", "--format", "folded",
                                                             "--no-inline").stdout, "it is sampled")
    recorder.terminate()
    finish(recorder)

    assert info()["lost_records"] > 10000
    found = samples("dwprof.data", "--no-inline")
    assert not [each for each in found if "first" in each.folded and each.time > loaded]
    assert not [each for each in found if "second" in each.folded and each.time < unloading]


def test_address_that_has_changed_hands_gives_no_name_while_records_are_missing(spawn, host):
    """The swap is undone before /proc is read, so only the earlier one tells of it."""
    first, second = host.plugin("first"), host.plugin("second", frame_bytes=104)
    host.tell(f"load {second}")
    recorder = spawn(DWPROF, "record", "-p", host.pid)
    wait_for_samples(recorder)
    host.tell("unload", f"load {first}")
    pause(recorder)
    host.tell("churn", "unload", f"load {second}")
    start = time.monotonic()
    let_work(host.pid)
    end = time.monotonic()
    host.tell("unload", f"load {first}")
    recorder.send_signal(signal.SIGCONT)
    wait_for_recording(lambda: any(each.time > end and "main;entry;first" in each.folded
                                   for each in samples("dwprof.data", "--no-inline")),
                       "it is named again")
    recorder.terminate()
    finish(recorder)

    meanwhile = [each for each in samples("dwprof.data", "--no-inline") if start < each.time < end]
    assert meanwhile and not [each for each in meanwhile if "first" in each.folded]
