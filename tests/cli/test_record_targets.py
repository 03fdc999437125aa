"""What `dwprof record` follows, and when it ends."""
import collections
import os
import pathlib
import signal
import subprocess

import pytest

from tests.support import (DWPROF, assert_stacks, compile_c, dwprof, finish, info, samples,
                           wait_for_samples, wait_until)

pytestmark = pytest.mark.privileged

PLAIN = "_start;.*;main;outer;inner;spin"
BUSY = "_start;.*;main;serve"


def test_attaching_follows_threads_and_children_old_and_new_until_the_target_exits(spawn):
    target = spawn(compile_c("targets/family.c", "-pthread"), stdin=subprocess.PIPE)
    recorder = spawn(DWPROF, "record", "-p", int(target.stdout.readline()))
    wait_for_samples(recorder)
    target.stdin.close()
    finish(recorder)

    found = samples("dwprof.data", "--no-inline")
    for expected in ("[^;]+;[^;]+;old_thread", "_start;.*;main;start_child;old_child",
                     "[^;]+;[^;]+;new_thread", "_start;.*;main;start_child;new_child"):
        worker = expected.split(";")[-1]
        assert_stacks([sample for sample in found if sample.folded.endswith(worker)], expected)
    assert len({sample.tid for sample in found}) == 5
    assert info()["complete"]


def test_attaching_leaves_other_processes_out(spawn, busy):
    spawn("./busy").stdout.readline()
    recorder = spawn(DWPROF, "record", "-p", busy.pid)
    wait_for_samples(recorder, 100)
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
    assert {sample.tid for sample in samples()} == {busy.pid}


def test_several_pids_are_all_followed(spawn, busy):
    pids = {busy.pid, int(spawn("./busy").stdout.readline())}
    dwprof("record", "-p", ",".join(map(str, pids)), "--duration", "1")
    assert {sample.tid for sample in samples()} == pids


def test_duration_ends_the_recording_and_spares_the_target(busy):
    dwprof("record", "-p", busy.pid, "--duration", "0.5")
    assert {sample.tid for sample in samples()} == {busy.pid}
    assert info()["complete"]
    assert busy.poll() is None


def test_command_beside_a_pid_only_sets_the_duration(busy):
    dwprof("record", "-p", busy.pid, "--", compile_c("plain.c"))
    assert {sample.tid for sample in samples()} == {busy.pid}
    assert busy.poll() is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl_c", "sigterm"])
def test_signal_finishes_the_recording_and_spares_the_target(spawn, busy, number):
    recorder = spawn(DWPROF, "record", "-p", busy.pid)
    wait_for_samples(recorder, 100)
    recorder.send_signal(number)
    finish(recorder)
    assert info()["complete"]
    assert_stacks(samples("dwprof.data", "--no-inline"), BUSY)
    assert busy.poll() is None


def test_ctrl_c_ends_a_command_and_finishes_the_recording(spawn):
    recorder = spawn(DWPROF, "record", "--", compile_c("targets/busy.c"))
    pid = int(recorder.stdout.readline())
    wait_for_samples(recorder)
    os.killpg(recorder.pid, signal.SIGINT)  # as a terminal does
    recorder.wait(timeout=60)
    assert info()["complete"]
    assert not os.path.exists(f"/proc/{pid}")


def test_command_that_ignores_sigterm_is_killed():
    done = dwprof("record", "--duration", "0.1", "sleep", "1000",
                  preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN))
    assert "killed sleep" in done.stderr
    assert info()["complete"]


def test_stopped_command_gets_to_act_on_sigterm(spawn):
    recorder = spawn(DWPROF, "record", "sh", "-c", "trap 'exit 7' TERM; echo $$; kill -STOP $$")
    status = pathlib.Path(f"/proc/{int(recorder.stdout.readline())}/status")
    wait_until(lambda: "State:\tT" in status.read_text(), "the command has stopped")
    recorder.send_signal(signal.SIGINT)
    finish(recorder, status=7)


def test_command_is_followed_into_the_programs_that_it_starts():
    compile_c("plain.c")
    dwprof("record", "--", "sh", "-c", "./prog & ./prog; wait")
    found = [sample for sample in samples("dwprof.data", "--no-inline") if sample.comm == "prog"]
    assert_stacks(found, PLAIN)
    assert len({sample.tid for sample in found}) == 2


def test_samples_carry_their_threads_name():
    dwprof("record", "--", compile_c("threads.c", "-pthread"))
    names = collections.defaultdict(set)
    for sample in samples("dwprof.data", "--no-inline"):
        if sample.folded.endswith(";spin"):
            names[sample.comm].add(sample.tid)
    assert {name: len(tids) for name, tids in names.items()} == {"[ET_NET 0] 1": 4}


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill $$", 128 + 15)])
def test_exit_status_is_the_commands(script, status):
    dwprof("record", "--", "sh", "-c", script, status=status)
    assert info()["complete"]


def test_commands_end_is_noticed_though_sigchld_came_blocked():
    mask = dwprof("record", "grep", "SigBlk", "/proc/self/status", preexec_fn=lambda:
                  signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGCHLD])).stdout
    assert int(mask.split()[1], 16) == 1 << signal.SIGCHLD - 1, "the command keeps the mask"
    assert info()["complete"]


def test_command_keeps_its_input_output_and_flags():
    assert dwprof("record", "tr", "-d", "b", input="abc").stdout == "ac"
