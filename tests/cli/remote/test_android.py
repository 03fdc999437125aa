"""--adb takes the most that a device allows, and leaves its settings as they were."""
import os
import signal

import pytest

from tests.support import (DWPROF, assert_stacks, dwprof, finish, info, samples, wait_for_samples,
                           wait_until)

from .adb import SERIAL
from .machines import APP, SU_PROGRAMS

pytestmark = pytest.mark.privileged


def test_debuggable_app_is_recorded_as_its_own_user(phone, spawn):
    phone.switch_user(10)
    pids = {phone.start_app(spawn), phone.start_app(spawn, f"{APP}:render")}
    phone.start_app(spawn, f"{APP}.other")
    recorder = spawn(DWPROF, "record", f"--adb={SERIAL}", "--app", APP)
    wait_for_samples(recorder, 200)
    assert phone.hardening() == ["0"]
    os.killpg(recorder.pid, signal.SIGINT)
    finish(recorder)
    found = samples("dwprof.data", "--no-inline")
    assert {sample.tid for sample in found} == pids
    assert_stacks(found, "_start;.*;main;serve")
    assert (info()["backend"], info()["complete"]) == ("perf", True)
    assert [path.stat().st_uid for path in phone.recorders()] == [phone.app_uid]
    assert phone.hardening() == ["0", "1"]


def test_cut_cable_puts_the_hardening_back_and_spares_the_app(phone, spawn):
    pid = phone.start_app(spawn)
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP)
    wait_for_samples(recorder)
    phone.cut()
    finish(recorder, status=1)
    wait_until(lambda: phone.hardening() == ["0", "1"], "the property is put back")
    assert phone.processes() == [pid]


def test_hardening_that_was_off_stays_off(phone):
    phone.set_property("security.perf_harden", 0)
    dwprof("record", "--adb", "true")
    assert phone.hardening() == []


@pytest.mark.parametrize("way", ["adb root", *SU_PROGRAMS])
def test_root_records_any_app_with_bpf(phone, spawn, way):
    if way == "adb root":
        phone.set_property("ro.debuggable", 1)
    else:
        phone.add_program("su", SU_PROGRAMS[way])
    phone.install(APP, "non_profileable")
    phone.start_app(spawn)
    dwprof("record", "--adb", "--app", APP, "--duration", "0.01")
    assert info()["backend"] == "bpf"
    assert phone.hardening() == []


def test_no_root_asks_for_none(phone, spawn):
    phone.set_property("ro.debuggable", 1)
    phone.add_program("su", SU_PROGRAMS["rooting tool"])
    done = dwprof("record", "--adb", "--no-root", "-p", phone.start_app(spawn), status=1)
    assert "--app PACKAGE" in done.stderr
    assert not (phone.far / "adbd-is-root").exists()


@pytest.mark.parametrize("kind, advice", [
    ("profileable", f"adb -s '{SERIAL}' shell simpleperf record --app {APP} -g"),
    ("non_profileable", "android:debuggable"),
], ids=["profileable", "neither"])
def test_release_app_is_refused_with_what_to_do(phone, kind, advice):
    phone.install(APP, kind)
    assert advice in dwprof("record", f"--adb={SERIAL}", "--app", APP, status=1).stderr
    assert not phone.recorders() and not phone.hardening()


def test_package_name_is_no_shell_text(phone):
    name = "it's; setprop security.perf_harden 9"
    assert f"{name} is not installed" in dwprof("record", "--adb", "--app", name, status=1).stderr
    assert not phone.hardening()


def test_absent_device_is_named(phone):
    assert "cannot reach other with adb" in dwprof("record", "--adb=other", "true", status=1).stderr
