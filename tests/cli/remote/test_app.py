"""--app sees each process of an app from as early as its rights allow, and no other app's."""
import collections
import os
import signal

import pytest

from tests.support import DWPROF, dwprof, finish, info, parse_script, wait_for_samples, wait_until

from .phone import APP, SU_PROGRAMS

pytestmark = pytest.mark.privileged

STEPS = {"prepare_fork", "specialize", "await_application", "serve"}


def steps_by_process():
    """Which of the stand-in zygote's functions each process has been seen in."""
    steps = collections.defaultdict(set)
    for pid in {*dwprof("script", "-F", "pid", status=None).stdout.split()} - {"0"}:
        for sample in parse_script(dwprof("script", "--pid", pid, "--no-inline").stdout):
            steps[int(pid)] |= STEPS & {frame.label for frame in sample.frames}
    return steps


def wait_until_serving(*pids):
    """A main thread has its process's id."""
    def all_serve():
        printed = dwprof("script", "--no-inline", status=None).stdout
        return {*pids} <= {sample.tid for sample in parse_script(printed)
                           if any(frame.label == "serve" for frame in sample.frames)}

    wait_until(all_serve, f"the recording has {pids}")


@pytest.mark.parametrize("backend, first, second", [("bpf", "zygote", "usap"),
                                                    ("perf", "usap", "zygote")])
def test_root_records_each_process_from_before_it_has_its_name(phone, spawn, backend, first,
                                                               second):
    phone.add_program("su", SU_PROGRAMS["rooting tool"])
    phone.set_property("forker", first)
    phone.start_app()
    phone.start_app("com.example.earlier")
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP, "--launch", "--backend", backend)
    launched = phone.started(3)[-1]
    phone.start_app(f"{APP}.other")
    service = phone.start_app(f"{APP}:service", second)
    wait_until_serving(launched, service)
    phone.stop_app()
    finish(recorder)
    assert steps_by_process() == dict.fromkeys([launched, service], STEPS - {"prepare_fork"})
    assert info()["complete"]


def test_apps_own_user_waits_for_it_and_follows_its_later_processes(phone, spawn):
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP)
    assert any(f"waiting for {APP} to start" in line for line in recorder.stderr)
    first = phone.start_app()
    wait_for_samples(recorder)
    phone.start_app(f"{APP}.other")
    service = phone.start_app(f"{APP}:service", "usap")
    wait_until_serving(first, service)
    phone.stop_app()
    finish(recorder)
    assert steps_by_process().keys() == {first, service}


def test_duration_counts_from_the_apps_start(phone, spawn):
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP, "--duration", "0.001")
    assert any("waiting" in line for line in recorder.stderr)
    phone.start_app(f"{APP}.other")
    assert recorder.poll() is None
    phone.start_app()
    assert "ended before" not in finish(recorder).stderr


def test_ctrl_c_ends_the_wait(phone, spawn):
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP)
    assert any("waiting" in line for line in recorder.stderr)
    os.killpg(recorder.pid, signal.SIGINT)
    assert f"the recording ended before {APP} started" in finish(recorder).stderr


def test_shell_launches_for_an_agent_that_may_not_and_tells_of_a_failure(phone):
    dwprof("record", "--adb", "--app", APP, "--launch=.Main", "--duration", "0.001")
    assert phone.started(1)
    done = dwprof("record", "--adb", "--app", APP, "--launch=.Private", status=1)
    assert f"cannot start {APP}" in done.stderr and "do not have permission" in done.stderr


def test_launch_works_on_the_device_itself(phone):
    phone.add_program("su", SU_PROGRAMS["rooting tool"])
    (phone.far / "bin/dwprof").write_bytes(DWPROF.read_bytes())
    (phone.far / "bin/dwprof").chmod(0o755)
    phone.adb("shell", f"su -c 'dwprof record --app {APP} --launch --duration 0.001 "
                       "--backend perf -o /data/dwprof.data'")
    os.symlink(phone.data / "dwprof.data", "dwprof.data")
    assert "specialize" in steps_by_process()[phone.started(1)[0]]
