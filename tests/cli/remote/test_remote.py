"""What --ssh and --adb have in common: one file comes back, and nothing is left running."""
import os
import pathlib
import shutil
import signal

import pytest

from tests.support import (DWPROF, assert_stacks, dwprof, finish, info, run, samples,
                           wait_for_samples, wait_until)
from tests.support.pipes import full_pipe

pytestmark = pytest.mark.privileged

WORDS = ["", "two words", "it's", '"$HOME"', "$(exit 9)", "`exit 9`", "; exit 9", "*", "a\nb",
         "\\", "!!", "-o", "\udcff", "\ndwprof ends with \1"]


def start_recording(machine, spawn):
    """Its command has a child, and neither heeds a hang-up."""
    busy = machine.build("targets/busy.c", "busy")
    recorder = spawn(DWPROF, "record", machine.flag, "--",
                     "sh", "-c", 'trap "" HUP; "$0" & exec "$0"', busy)
    wait_for_samples(recorder, 20)
    return recorder


def test_recording_comes_back_with_names_and_the_recorder_is_copied_once(machine):
    program = machine.build("plain.c", "plain")
    first = dwprof("record", machine.flag, "-o", "my file", program)
    program.unlink()
    assert_stacks(samples("my file", "--no-inline"), "_start;.*;main;outer;inner;spin")
    assert info("my file")["complete"]
    assert "copying dwprof" in first.stderr and "dwprof report -i 'my file'" in first.stderr
    [recorder] = machine.recorders()
    assert recorder.read_bytes() == DWPROF.read_bytes()

    second = dwprof("record", machine.flag, "-o", "-", "--", "sh", "-c",
                    '/usr/bin/printf "<%s>" "$@"; cat; exit 7',
                    "sh", *WORDS, status=7, text=False)
    assert os.fsencode("".join(f"<{word}>" for word in WORDS)) in second.stderr
    assert b"copying" not in second.stderr
    pathlib.Path("piped").write_bytes(second.stdout)
    assert info("piped")["complete"]


def test_ctrl_c_finishes_the_file_on_both_sides(machine, spawn):
    recorder = start_recording(machine, spawn)
    os.killpg(recorder.pid, signal.SIGINT)  # as a terminal does
    summary = finish(recorder).stderr
    assert info()["complete"]
    assert f"Recorded {info()['samples']} samples" in summary
    wait_until(lambda: not machine.processes(), "nothing is left running")


@pytest.mark.parametrize("stream, output, status", [("stdout", "-", 1), ("stderr", "file", 0)])
def test_sigterm_ends_the_relay_when_nobody_reads_its_pipe(server, spawn, stream, output, status):
    busy, started = server.build("targets/busy.c", "busy"), server.far / "started"
    with full_pipe() as pipe:
        recorder = spawn(DWPROF, "record", "-q", server.flag, "-o", output, "--", "sh", "-c",
                         'echo unread; touch "$1"; exec "$0"', busy, started, **{stream: pipe})
        wait_until(started.exists, "the command has started")
        recorder.terminate()
        finish(recorder, status=status)
    assert output == "-" or info(output)["complete"]
    wait_until(lambda: not server.processes(), "nothing is left running")


def test_cut_connection_keeps_what_arrived_and_leaves_nothing_running(machine, spawn):
    recorder = start_recording(machine, spawn)
    assert len(machine.processes()) >= 3
    machine.cut()
    assert "What had arrived is in dwprof.data" in finish(recorder, status=1).stderr
    assert not info()["complete"]
    assert sum(sample.folded.endswith("main;serve")
               for sample in samples("dwprof.data", "--no-inline")) >= 10
    wait_until(lambda: not machine.processes(), "nothing is left running")


def test_command_does_not_outlive_a_killed_recorder(server, spawn):
    recorder = spawn(DWPROF, "record", server.flag, "-q", "--", "sh", "-c",
                     '"$0" >/dev/null & echo $PPID; wait', server.build("targets/busy.c", "busy"))
    far_recorder = int(recorder.stderr.readline())
    assert far_recorder in server.processes()
    os.kill(far_recorder, signal.SIGKILL)
    assert "killed" in finish(recorder, status=1).stderr
    wait_until(lambda: not server.processes(), "nothing is left running")


def test_kernel_names_come_back(server):
    dwprof("record", server.flag, "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000")
    assert "vfs_read" in {frame.label for sample in samples() for frame in sample.frames}


def test_failure_afar_keeps_the_earlier_file(server):
    pathlib.Path("dwprof.data").write_text("earlier")
    done = dwprof("record", server.flag, "-p", "no-such-program", status=1)
    assert "no process has the name no-such-program" in done.stderr
    assert os.listdir() == ["dwprof.data"]
    assert pathlib.Path("dwprof.data").read_text() == "earlier"


def test_refused_login_is_an_error_that_names_the_host(server):
    (server.near / "user.pub").write_text("")
    done = dwprof("record", server.flag, "true", status=1)
    assert "Permission denied" in done.stderr and "cannot run dwprof on far" in done.stderr
    assert not os.listdir()


def test_missing_transport_is_named(tmp_path):
    done = dwprof("record", "--ssh=far", "true", env={"PATH": str(tmp_path)}, status=1)
    assert "cannot run ssh" in done.stderr


@pytest.mark.parametrize("program, statics", [("bin/dwprof", "lib/dwprof"),
                                              ("build/dwprof", "build")])
def test_recorder_is_the_one_for_the_far_architecture(phone, monkeypatch, program, statics):
    monkeypatch.delenv("DWPROF_REMOTE_BINARY")
    os.makedirs(os.path.dirname(program))
    shutil.copy(DWPROF, program)

    def record_on(name):
        phone.add_program("uname", f"echo {name}")
        return run(f"./{program}", "record", "--adb", "true", status=1).stderr

    assert "make static ARCH=arm64" in record_on("aarch64")
    assert "the device is riscv64" in record_on("riscv64")
    for arch, name in ("arm64", "aarch64"), ("x86_64", "x86_64"):
        os.makedirs(f"{statics}/{arch}")
        pathlib.Path(statics, arch, "dwprof").write_text(f"echo this is for {arch} >&2")
        assert f"this is for {arch}" in record_on(name)
    assert len(phone.recorders()) == 1


def test_folder_that_another_user_could_change_is_refused(phone):
    (phone.data / "local/tmp/dwprof-2000").mkdir(mode=0o777)
    assert "belongs to another user" in dwprof("record", "--adb", "true", status=1).stderr
    assert not phone.recorders()
