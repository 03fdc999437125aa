"""check, stack and top on another machine."""
import os
import re
import signal

import pytest

from tests.support import DWPROF, dwprof, finish, wait_until

from .phone import APP

pytestmark = pytest.mark.privileged


def test_check_tells_of_the_rights_that_record_would_have(phone):
    assert re.search(r"BPF.* no: ", dwprof("check", "--adb").stdout)
    assert phone.hardening() == ["0", "1"]


def test_stack_and_its_status_come_back(server, spawn):
    pid = spawn(server.build("targets/busy.c", "busy")).stdout.readline().strip()
    printed = dwprof("stack", server.flag, "-p", pid).stdout
    assert printed.startswith(f"Thread {pid} (busy):\n") and " main+0x" in printed
    assert not dwprof("stack", server.flag, "-p", 2 ** 31 - 1, status=1).stdout


def test_stack_of_an_app_is_taken_as_its_user(phone):
    first = phone.start_app()
    assert f"Thread {first} " in dwprof("stack", "--adb", "--app", APP).stdout
    service = phone.start_app(f"{APP}:service")
    assert f": {first} {service}" in dwprof("stack", "--adb", "--app", APP, status=1).stderr
    assert " serve+0x" in dwprof("stack", "--adb", "--app", APP, "-p", service).stdout
    assert "--app PACKAGE" in dwprof("stack", "--adb", "-p", first, status=1).stderr


def test_top_prints_tables_and_exits_as_its_command_does(server):
    program = server.build("plain.c", "plain")
    done = dwprof("top", server.flag, "--backend=perf", "--", "sh", "-c", '"$0"; exit 7', program,
                  status=7)
    assert re.search(r"% +plain +plain .* burn \(inlined\)$", done.stdout, re.MULTILINE)


def test_top_refreshes_without_samples_until_ctrl_c(phone, spawn):
    top = spawn(DWPROF, "top", "--adb", "--app", APP, "-d", "0.1")
    tables = (line for line in top.stdout if line.startswith("# 0 samples"))
    assert next(tables) and next(tables)
    os.killpg(top.pid, signal.SIGINT)
    finish(top)
    wait_until(lambda: not phone.processes(), "nothing is left running")


def test_top_has_the_browser_here_and_holds_messages_until_it_closes(phone, terminal):
    terminal.open(DWPROF, "top", "--adb", "--app", APP, "-d", "0.1")
    terminal.wait_for(f"dwprof top --adb --app {APP}")
    phone.start_app()
    assert not any("waiting" in line for line in terminal.wait_for("burn (inlined)"))
    terminal.press("q")
    terminal.wait_for(f"waiting for {APP} to start", "modes kept", "exited 0")
    assert not phone.processes() and phone.hardening() == ["0", "1"]
