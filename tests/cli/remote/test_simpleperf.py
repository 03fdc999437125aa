"""A release app on a stock phone is recorded by the system's simpleperf, which is a stand-in."""
import os
import shlex
import shutil
import signal

import pytest

from tests.support import (DWPROF, assert_stacks, compile_c, dwprof, finish, info, samples,
                           wait_until)

from .phone import APP

pytestmark = pytest.mark.privileged

# The messages are those of WaitForAppProcesses() in simpleperf's environment.cpp.
SIMPLEPERF = """
    trap 'stopped=1' TERM
    until ps -A -o NAME | grep -qxF "$3"; do
        [ "$waited" ] || echo "simpleperf I environment.cpp:1] Waiting for process of app $3" >&2
        waited=1; sleep 0.02
    done
    [ -z "$waited" ] || echo "simpleperf I environment.cpp:1] Got process 1 for package $3" >&2
    echo "$*" >/data/props/arguments
    until [[ $stopped || $* = *--duration* ]]; do sleep 0.02; done
    echo "simpleperf W cmd_record.cpp:1] Lost 20% of samples" >&2
    cat /data/perf.data >"$5" """


@pytest.fixture(scope="module")
def perf_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simpleperf")
    program = compile_c("plain.c", "-DBUSY_MS=100", output=folder / "plain")
    dwprof("record", "--backend=perf", "-o", folder / "plain.data", program)
    dwprof("convert", "-i", folder / "plain.data", "--to", "perf", "-o", folder / "perf.data")
    return folder / "perf.data"


@pytest.fixture
def stock(phone, perf_data, monkeypatch):
    shutil.copyfile(perf_data, phone.data / "perf.data")
    phone.add_program("simpleperf", SIMPLEPERF)
    phone.install(APP, "profileable")
    monkeypatch.setenv("TMPDIR", os.getcwd())
    return phone


def flags_given(phone):
    """Those after `record --app APP -o FILE`."""
    return (phone.data / "props/arguments").read_text().strip().split(" ", 5)[5]


def leftovers(phone):
    return list(phone.data.glob("local/tmp/*/*"))


def test_ctrl_c_brings_back_an_ordinary_recording(stock, spawn):
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP, "--launch")
    wait_until((stock.data / "props/arguments").exists, "simpleperf has found the app")
    os.killpg(recorder.pid, signal.SIGINT)
    said = finish(recorder).stderr
    assert "the device's simpleperf records it" in said and "Lost 20%" in said
    assert f"Recorded {info()['samples']} samples" in said and "Got process" not in said
    assert info()["format"] == "dwprof"
    assert_stacks(samples("dwprof.data", "--no-inline"), "_start;.*;main;outer;inner;spin")
    assert flags_given(stock) == "-f 999 -e cpu-clock:u -g"
    assert os.listdir() == ["dwprof.data"] and not leftovers(stock)
    assert stock.hardening() == ["0", "1"]


def test_flags_are_translated_or_refused(stock):
    stock.start_app()
    for flags, translated in {
        "-c 5000 -C 0 -e cycles,faults:k --call-graph fp -i -D 500":
            "-c 5000 --cpu 0 -e cpu-cycles:u -e page-faults:k --call-graph fp --no-inherit "
            "--delay 500 --duration 2.500000",
        "--off-cpu -F 100 --call-graph dwarf,4096 -m 16 --max-stack 1":
            "-f 100 -e cpu-clock:u --trace-offcpu --call-graph dwarf,4096 -m 16 "
            "--duration 2.000000",
    }.items():
        dwprof("record", "--adb", "--app", APP, "--duration", "2", *flags.split())
        assert flags_given(stock) == translated
    assert {len(sample.frames) for sample in samples("dwprof.data", "--no-inline")} == {1}
    for flags, named in {"--raw-stacks": "--raw-stacks", "-- sleep 1": "a command",
                         "-e uprobe:libc:malloc": "the event uprobe:libc:malloc"}.items():
        done = dwprof("record", "--adb", "--app", APP, *shlex.split(flags), status=1)
        assert f"cannot take {named}" in done.stderr
    assert "`dwprof record` runs that" in dwprof("top", "--adb", "--app", APP, status=1).stderr


@pytest.mark.parametrize("has_started", [False, True])
def test_cut_cable_leaves_nothing_behind(stock, spawn, has_started):
    recorder = spawn(DWPROF, "record", "--adb", "--app", APP)
    assert any(f"waiting for {APP} to start" in line for line in recorder.stderr)
    if has_started:
        stock.start_app()
        wait_until((stock.data / "props/arguments").exists, "simpleperf has found the app")
    stock.cut()
    finish(recorder, status=1)
    wait_until(lambda: stock.hardening() == ["0", "1"], "the property is put back")
    assert not os.listdir() and not leftovers(stock)


def test_file_that_cannot_be_converted_is_kept_unless_it_is_empty(stock):
    stock.start_app()
    (stock.data / "perf.data").write_bytes(b"PERFILE2 and no more")
    done = dwprof("record", "--adb", "--app", APP, "--duration", "1", status=1)
    [kept] = os.listdir()
    assert f"kept as {os.path.abspath(kept)}" in done.stderr
    (stock.data / "perf.data").write_bytes(b"")
    done = dwprof("record", "--adb", "--app", APP, "--duration", "1", status=1)
    assert f"simpleperf has not recorded {APP}" in done.stderr and os.listdir() == [kept]


def test_app_that_is_not_profileable_is_refused_with_what_to_add(stock):
    """Android 10 and 11 do not say what an app is, so simpleperf is tried."""
    stock.start_app()
    stock.add_program("simpleperf", "echo neither debuggable nor profileable from shell; exit 1")
    for kind in "non_profileable", "":
        stock.install(APP, kind)
        said = dwprof("record", "--adb", "--app", APP, status=1).stderr
        assert '<profileable android:shell="true"/>' in said
        assert ("from shell" in said) == (not kind)
    assert not os.listdir() and not stock.recorders()
