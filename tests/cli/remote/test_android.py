"""--adb takes the most that a device allows, and leaves its settings as they were."""
import os
import signal

import pytest

from tests.support import (DWPROF, assert_stacks, dwprof, finish, info, samples, wait_for_samples,
                           wait_until)

from .phone import APP, SERIAL, SU_PROGRAMS

pytestmark = pytest.mark.privileged


def test_debuggable_app_is_recorded_as_its_own_user(phone, spawn):
    phone.switch_user(10)
    pids = {phone.start_app(), phone.start_app(f"{APP}:render")}
    phone.start_app(f"{APP}.other")
    recorder = spawn(DWPROF, "record", f"--adb={SERIAL}", "--app", APP, "-F", "4999")
    wait_for_samples(recorder, 200)
    assert phone.hardening() == ["0"]
    os.killpg(recorder.pid, signal.SIGINT)
    finish(recorder)
    found = [sample for sample in samples("dwprof.data", "--no-inline") if sample.tid in pids]
    assert_stacks(found, "_start;.*;main;run_app;serve(;.*)?")
    assert set(dwprof("script", "-F", "pid").stdout.split()) - {"0"} == set(map(str, pids))
    assert (info()["backend"], info()["complete"]) == ("perf", True)
    assert [path.stat().st_uid for path in phone.recorders()] == [phone.app_uid]
    assert phone.hardening() == ["0", "1"]


def test_cut_cable_puts_the_hardening_back_and_spares_the_app(phone, spawn):
    pid = phone.start_app()
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP)
    wait_for_samples(recorder)
    phone.cut()
    finish(recorder, status=1)
    wait_until(lambda: phone.hardening() == ["0", "1"], "the property is put back")
    assert not phone.processes()
    wait_until(phone.connects, "adb has connected again")
    assert phone.adb("shell", f"ps -o NAME= -p {pid}").split() == [APP]


def test_hardening_that_was_off_stays_off(phone):
    phone.set_property("security.perf_harden", 0)
    dwprof("record", "--adb", "true")
    assert phone.hardening() == []


@pytest.mark.parametrize("way", ["adb root", *SU_PROGRAMS])
def test_root_records_any_app_with_bpf(phone, way):
    if way == "adb root":
        phone.make_userdebug()
    else:
        phone.add_program("su", SU_PROGRAMS[way])
    phone.install(APP, "non_profileable")
    phone.start_app()
    dwprof("record", "--adb", "--app", APP, "--duration", "0.01")
    assert info()["backend"] == "bpf"
    assert phone.hardening() == []


def test_no_root_asks_for_none(phone):
    phone.make_userdebug()
    phone.add_program("su", SU_PROGRAMS["rooting tool"])
    done = dwprof("record", "--adb", "--no-root", "-p", phone.start_app(), status=1)
    assert "--app PACKAGE" in done.stderr
    assert phone.adb("shell", "id -u") == "2000\n"


def test_package_name_and_activity_are_no_shell_text(phone):
    name = "it's; setprop security.perf_harden 9"
    assert f"{name} is not installed" in dwprof("record", "--adb", "--app", name, status=1).stderr
    done = dwprof("record", "--adb", "--app", APP, f"--launch={name}", status=1)
    assert f"has no activity {name}" in done.stderr
    assert not phone.hardening() and not os.listdir()


def test_absent_device_is_named(phone):
    assert "cannot reach other with adb" in dwprof("record", "--adb=other", "true", status=1).stderr
