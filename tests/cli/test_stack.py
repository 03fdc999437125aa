"""`dwprof stack`: what it prints, that libunwind agrees, and that the target is none the worse."""
import os
import pathlib
import re
import shutil
import signal
import subprocess
import time

import pytest

from tests.support import (DWPROF, IN_SYSCALL, compile_c, dwprof, finish, need_programs, run,
                           wait_until)

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_c("targets/waiters.c", "-pthread",
                     output=tmp_path_factory.mktemp("stack") / "waiters")


@pytest.fixture
def target(program, spawn):
    def start(mode):
        process = spawn(program, mode, stdin=subprocess.PIPE)
        process.stdout.readline()
        return process
    return start


def status(pid, field):
    return [re.search(rf"^{field}:\t(\S+)", path.read_text(), re.M)[1]
            for path in pathlib.Path(f"/proc/{pid}/task").glob("*/status")]


def wait_for_states(pid, states):
    wait_until(lambda: set(status(pid, "State")) == set(states), f"its threads are in {states}")


def stacks(pid, *flags):
    """The address and name of each frame, the leaf first, by thread."""
    text = dwprof("stack", "-p", pid, "--no-inline", *flags).stdout
    return {int(block.split()[1]): re.findall(r"^#\d+ +0x(\w+) ([^+ ]+)", block, re.M)
            for block in text.split("\n\n")}


def folded(frames):
    return ";".join(name for _, name in reversed(frames))


def test_each_thread_has_its_known_stack(target):
    process = target("still")
    wait_for_states(process.pid, "S")
    found = [folded(frames) for frames in stacks(process.pid).values()]
    assert len(found) == 5
    for expected in [r"_start;.*;main;\w*read", r".*;deep(;descend){1000};rest;\w*pause",
                     r".*;sorting;.*;compare;rest;\w*pause",
                     r".*;signalled;\w*raise;.*;handler;rest;\w*pause",
                     r"[^;]+;fibre;rest;\w*pause"]:
        assert any(re.fullmatch(expected + IN_SYSCALL, stack) for stack in found), found
    text = dwprof("stack", "-p", process.pid).stdout
    assert "not whole" not in text
    assert r"(odd\x0a\x1b[0mname):" in text
    assert re.search(r" compare\+0x\w+ \(\S+/waiters\) at \S+/waiters.c:\d+$", text, re.M)


def test_cut_stack_says_so(target):
    text = dwprof("stack", "-p", target("still").pid, "--max-stack", 2).stdout
    assert text.count("The stack is not whole: depth_limit\n") == 5 and "#2" not in text


def addresses(pid, *flags):
    return {tid: [address for address, _ in frames] for tid, frames in stacks(pid, *flags).items()}


BUSY_PYTHON = """
import json, re, zlib
print(flush=True)
while True:
    text = json.dumps(sorted(({"n": str(i) * 9} for i in range(300)), key=repr))
    zlib.compress(re.sub("1+", lambda match: match[0].upper(), text).encode())
"""


def test_libunwind_agrees_on_waiting_threads(target):
    process = target("still")
    wait_for_states(process.pid, "S")
    ours, theirs = stacks(process.pid), addresses(process.pid, "--unwinder", "libunwind")
    assert ours.keys() == theirs.keys()
    for tid, frames in ours.items():
        # libunwind does not know where a fibre ends, and may go on.
        end = len(frames) if "fibre" in folded(frames) else None
        assert [address for address, _ in frames] == theirs[tid][:end]


def test_libunwind_agrees_wherever_a_real_program_is_stopped(spawn):
    process = spawn("/usr/bin/python3", "-c", BUSY_PYTHON)
    process.stdout.readline()
    for _ in range(8):
        process.send_signal(signal.SIGSTOP)
        wait_for_states(process.pid, "T")
        ours = addresses(process.pid, "--show-runtime-frames")
        assert len(ours[process.pid]) > 5
        assert ours == addresses(process.pid, "--unwinder", "libunwind")
        process.send_signal(signal.SIGCONT)
        time.sleep(0.01)


def test_stopped_process_stays_stopped_until_it_is_continued(target):
    process = target("still")
    process.send_signal(signal.SIGSTOP)
    wait_for_states(process.pid, "T")
    assert len(stacks(process.pid)) == 5
    wait_for_states(process.pid, "T")
    process.send_signal(signal.SIGCONT)
    finish(process)


def test_no_signal_is_lost_even_if_dwprof_is_killed(target, spawn):
    process = target("signals")
    for number in [None, signal.SIGKILL, signal.SIGINT] * 8:
        looker = spawn(DWPROF, "stack", "-p", process.pid, "--no-inline", "--max-stack", 1)
        while number and looker.poll() is None and set(status(process.pid, "TracerPid")) == {"0"}:
            pass
        looker.send_signal(number or 0)
        finish(looker, status=None if number else 0)
    assert set(status(process.pid, "TracerPid")) == {"0"}
    finish(process)


def test_threads_may_come_and_go(target):
    process = target("churn")
    for _ in range(8):
        assert sum("churn" in folded(frames) for frames in stacks(process.pid).values()) <= 3
        assert process.poll() is None
    finish(process)


def test_thread_in_uninterruptible_sleep_is_shown_and_let_go(target):
    process = target("vfork")
    wait_for_states(process.pid, "D")
    [frames] = stacks(process.pid).values()
    assert "vfork" in frames[0][1]
    finish(process)


def test_process_without_its_main_thread(target):
    process = target("headless")
    wait_for_states(process.pid, "SZ")
    found = stacks(process.pid)
    assert len(found) == 4 and all("rest" in folded(frames) for frames in found.values())


def test_without_permission_it_says_what_to_do(target):
    need_programs("setpriv")
    shutil.copy(DWPROF, "dwprof")
    os.chmod(".", 0o755)
    done = run("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "./dwprof", "stack",
               "-p", target("still").pid, status=1)
    assert "no permission to trace" in done.stderr and "sudo" in done.stderr and not done.stdout


def test_missing_process_and_wrong_usage():
    assert "no process has the id" in dwprof("stack", "-p", 2**31 - 1, status=1).stderr
    assert "-p PID" in dwprof("stack", status=2).stderr
    assert "libunwind" in dwprof("stack", "--unwinder", "gdb", status=2).stderr
