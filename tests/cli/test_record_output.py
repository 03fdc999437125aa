"""What `dwprof record` writes: the file, the status line and the summary."""
import os
import pathlib
import pty
import re
import signal
import stat
import termios

import pytest

from tests.support import (DWPROF, assert_stacks, compile_c, dwprof, finish, info, need_programs,
                           parse_script, run, samples, wait_for_samples, wait_until)
from tests.support.pipes import full_pipe

pytestmark = pytest.mark.privileged

PLAIN = "_start;.*;main;outer;inner;spin"


def test_recording_is_private_whatever_the_umask_or_the_earlier_files_mode():
    pathlib.Path("dwprof.data").write_text("earlier")
    os.chmod("dwprof.data", 0o666)
    dwprof("record", "true", umask=0)
    assert stat.S_IMODE(os.stat("dwprof.data").st_mode) == 0o600


@pytest.mark.parametrize("flags", [[], ["--switch-output=1h"]], ids=str)
def test_recording_made_under_sudo_belongs_to_its_user(flags):
    done = dwprof("record", *flags, "true",
                  env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "5678"})
    [found] = map(os.stat, os.listdir())
    assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (1234, 5678, 0o600)
    assert "Next: dwprof report" in done.stderr


def test_next_command_has_sudo_if_the_recording_could_not_be_given_away():
    done = run("setpriv", "--bounding-set=-chown", DWPROF, "record", "true",
               env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "5678"})
    assert os.stat("dwprof.data").st_uid == 0
    assert "Next: sudo dwprof report\n" in done.stderr


def test_earlier_recording_is_kept_as_old():
    pathlib.Path("out").write_text("earlier")
    pathlib.Path("out.old").write_text("earliest")
    dwprof("record", "-o", "out", "true")
    assert pathlib.Path("out.old").read_text() == "earlier"
    assert info("out")["complete"]
    assert sorted(os.listdir()) == ["out", "out.old"]


def test_named_pipe_is_written_to_and_not_replaced(spawn):
    os.mkfifo("pipe")
    reader = spawn("cp", "pipe", "copy")
    dwprof("record", "-o", "pipe", "true")
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)
    finish(reader)
    assert info("copy")["complete"]


def test_zstd_accepts_the_recording():
    need_programs("zstd")
    dwprof("record", compile_c("plain.c"))
    run("zstd", "--test", "dwprof.data")


def test_dash_streams_the_recording_and_moves_the_commands_output_aside():
    compile_c("plain.c")
    done = dwprof("record", "-o", "-", "sh", "-c", "echo greetings; exec ./prog", text=False)
    assert b"greetings\n" in done.stderr
    assert os.listdir() == ["prog"]
    text = dwprof("script", "--no-inline", "-F", "+end", "-i", "-", input=done.stdout,
                  text=False).stdout
    assert_stacks(parse_script(text.decode()), PLAIN)


def test_closed_pipe_ends_the_recording_quietly(spawn, busy):
    recorder = spawn(DWPROF, "record", "-o", "-", "-p", busy.pid, text=False)
    recorder.stdout.read(1)
    recorder.stdout.close()
    assert recorder.wait(timeout=60) == 0
    assert b"Broken pipe" not in recorder.stderr.read()


def test_sigterm_ends_a_recorder_whose_output_nobody_reads(spawn):
    with full_pipe() as pipe:
        recorder = spawn(DWPROF, "record", "-o", "-", "sh", "-c", "echo ready; exec sleep 999",
                         stdout=pipe)
        assert recorder.stderr.readline() == "ready\n"
        recorder.terminate()
        assert "nothing has read it" in finish(recorder, status=1).stderr


def test_sigint_finishes_the_file_when_nobody_reads_the_messages(spawn, busy):
    with full_pipe() as pipe:
        recorder = spawn(DWPROF, "record", "-p", busy.pid, stderr=pipe)
        wait_for_samples(recorder)
        recorder.send_signal(signal.SIGINT)
        finish(recorder)
    assert info()["complete"]


def test_recording_opens_with_its_names_after_kill_9(spawn, busy):
    recorder = spawn(DWPROF, "record", "-p", busy.pid)
    wait_for_samples(recorder, 100)
    recorder.kill()
    finish(recorder, status=-signal.SIGKILL)
    os.remove("busy")

    done = dwprof("script", "--no-inline", "-F", "+end")
    assert_stacks(parse_script(done.stdout), "_start;.*;main;serve")
    assert "dwprof.data" in done.stderr
    assert not info()["complete"]
    assert busy.poll() is None


def test_summary_gives_the_count_the_whole_stacks_and_the_next_command():
    done = dwprof("record", "-o", "out.data", compile_c("plain.c"))
    assert done.stdout == ""
    assert f"{len(samples('out.data'))} samples" in done.stderr
    assert re.search(r"%.*whole|whole.*%", done.stderr, re.I)
    assert "dwprof report -i out.data" in done.stderr


def test_no_status_line_goes_to_a_pipe(busy):
    assert not re.search(b"[\r\x1b]",
                         dwprof("record", "-p", busy.pid, "--duration", "1.2", text=False).stderr)


def test_status_line_on_a_terminal_is_redrawn_in_place(spawn, busy):
    ours, theirs = pty.openpty()
    modes = termios.tcgetattr(theirs)
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    os.set_blocking(ours, False)
    recorder = spawn(DWPROF, "record", "-p", busy.pid, stderr=theirs,
                     env={**os.environ, "TERM": "xterm"})
    shown = bytearray()

    def has_counted_up():
        assert recorder.poll() is None, shown
        shown.extend(terminal.read() or b"")
        return len(set(re.findall(rb"(\d+) samples", shown))) >= 3

    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb"):
        wait_until(has_counted_up, "the status line has shown three counts")
        recorder.send_signal(signal.SIGINT)
        finish(recorder)

    status = shown[shown.index(b"\r"):].decode()
    assert "\n" not in status
    line = [part for part in status.split("\r") if "samples" in part][-2]
    for field in r"\d ?s\b|\d:\d\d", r"\d+ lost", r"\d (B|KiB|bytes)":
        assert re.search(field, line), line
