"""A recording survives its faults, and root reads and writes nothing that a target plants."""
import os
import pathlib
import re
import shutil
import signal

import pytest

from tests.support import (DWPROF, assert_stacks, compile_c, dwprof, finish, info, need_programs,
                           run, samples, wait_for_samples, wait_until)

pytestmark = pytest.mark.privileged

IN_PLUGIN = "_start;.*;main;entry;work"
NOBODY = 65534


def record_a_while(spawn, pid):
    recorder = spawn(DWPROF, "record", "-p", pid)
    wait_for_samples(recorder, 60)
    recorder.terminate()
    finish(recorder)
    return samples("dwprof.data", "--no-inline")


def test_hang_up_finishes_the_file(spawn, host):
    recorder = spawn(DWPROF, "record", "-p", host.pid,
                     preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    wait_for_samples(recorder, 0)
    recorder.send_signal(signal.SIGHUP)
    finish(recorder)
    assert info()["complete"]
    host.tell("still there?")


def test_full_disk_leaves_a_file_that_opens_and_the_command_running():
    compile_c("targets/heavy.c")
    os.mkdir("disk")
    # The command fills the disk once the file has samples, and ends once the recorder has given up.
    command = ("./prog 1 & until [ $(\"$0\" script -i disk/out -c prog -F comm | wc -l) -gt 200 ]; "
               "do sleep 0.3; done 2>/dev/null; cat /dev/zero >disk/rest 2>/dev/null; "
               "until grep -q 'runs on' log; do sleep 0.1; done; kill $!; echo unharmed")
    script = ('mount -t tmpfs -o size=4m none disk && "$0" record -F 2000 -o disk/out '
              'sh -c "$1" "$0" 2>log; echo status $?; cp disk/out dwprof.data')
    done = run("unshare", "--mount", "sh", "-c", script, DWPROF, command)
    assert done.stdout.endswith("unharmed\nstatus 1\n")
    assert "No space left" in pathlib.Path("log").read_text()
    assert not info()["complete"]
    assert_stacks([sample for sample in samples("dwprof.data", "--no-inline")
                   if sample.comm == "prog"], "_start;.*;main;hoard;work")


def test_limit_on_file_size_is_an_error_and_no_crash():
    done = run("prlimit", "--fsize=50", DWPROF, "record", "true", status=1)
    assert "File too large" in done.stderr


def test_kill_9_leaves_no_program_in_the_kernel(spawn, host):
    need_programs("bpftool")
    recorder = spawn(DWPROF, "record", "-p", host.pid)
    wait_for_samples(recorder, 0)
    facts = run("sh", "-c", f"cat /proc/{recorder.pid}/fdinfo/*", status=None).stdout
    objects = set(re.findall(r"^(prog|map)_id:\s*(\d+)", facts, re.M))
    recorder.kill()
    finish(recorder, status=-signal.SIGKILL)

    assert {kind for kind, _ in objects} == {"prog", "map"}
    wait_until(lambda: all(run("bpftool", kind, "show", "id", number, status=None).returncode
                           for kind, number in objects), "its programs and maps have gone")
    host.tell("still there?")


@pytest.mark.parametrize("plant", [os.mkfifo, lambda path: os.symlink("/dev/zero", path)],
                         ids=["fifo", "device"])
def test_what_is_planted_at_a_librarys_path_is_not_opened(spawn, host, plant):
    host.tell(f"load {host.plugin('work')}")
    os.remove("work.so")
    plant("work.so")
    plant("work.so (deleted)")
    assert_stacks(record_a_while(spawn, host.pid), IN_PLUGIN)


def test_library_that_is_truncated_while_open_does_no_harm(spawn, host):
    library = host.plugin("work")
    shutil.copy(library, "copy.so")
    host.tell(f"load {library}", "load ./copy.so", "unload")
    recorder = spawn(DWPROF, "record", "-p", host.pid)
    wait_for_samples(recorder, 0)
    wait_until(lambda: str(library) in run("ls", "-l", f"/proc/{recorder.pid}/fd",
                                           status=None).stdout, "it is open")
    assert str(library) not in pathlib.Path(f"/proc/{recorder.pid}/maps").read_text()
    # Its symbols and section headers go; what the loader reads stays.
    os.truncate(library, 0x3100)
    host.tell("load ./copy.so")
    wait_for_samples(recorder, 60)
    recorder.terminate()
    finish(recorder)
    assert_stacks(samples("dwprof.data", "--no-inline"), IN_PLUGIN)


@pytest.mark.parametrize("planted", ["out", "out.old"])
def test_planted_link_is_not_written_through(planted):
    pathlib.Path("precious").write_text("untouched")
    os.symlink("precious", planted)
    os.lchown(planted, NOBODY, NOBODY)
    if planted != "out":
        pathlib.Path("out").write_text("earlier")
    dwprof("record", "-o", "out", "true")
    assert pathlib.Path("precious").read_text() == "untouched"
    assert info("out")["complete"]


def test_another_users_fifo_is_replaced_and_not_waited_for():
    os.mkfifo("out")
    os.chown("out", NOBODY, NOBODY)
    dwprof("record", "-o", "out", "true")
    assert info("out")["complete"]


def test_another_users_link_to_a_folder_is_refused():
    os.mkdir("precious")
    os.symlink("precious", "link")
    os.lchown("link", NOBODY, NOBODY)
    assert "another user" in dwprof("record", "-o", "link/out", "true", status=1).stderr
    assert not os.listdir("precious")
