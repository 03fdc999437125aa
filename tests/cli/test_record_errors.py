"""A recording that cannot start says why and what to do, and harms nothing."""
import os
import pathlib
import resource

import pytest

from tests.support import DWPROF, dwprof, need_programs, run

# Above the kernel's PID_MAX_LIMIT less one, so no process has it.
NO_PID = str(1 << 22)


@pytest.fixture(autouse=True)
def earlier_recordings_stay_untouched(own_folder):
    earlier = {"dwprof.data": "earlier", "dwprof.data.old": "earliest"}
    for name, text in earlier.items():
        pathlib.Path(name).write_text(text)
    yield
    assert {path.name: path.read_text() for path in pathlib.Path().glob("dwprof*")} == earlier
    assert not os.path.exists("has-run")


def assert_error(done, *words):
    assert done.stdout == ""
    assert 1 <= len(done.stderr.splitlines()) <= 2, done.stderr
    for word in words:
        assert word in done.stderr


@pytest.mark.privileged
def test_missing_pid_is_named():
    assert_error(dwprof("record", "-p", NO_PID, status=1), NO_PID, "pgrep")


@pytest.mark.privileged
def test_one_missing_pid_among_several_is_an_error(busy):
    assert_error(dwprof("record", "-p", f"{busy.pid},{NO_PID}", status=1), NO_PID)


@pytest.mark.privileged
def test_missing_command_is_named():
    assert_error(dwprof("record", "no-such-command", status=1), "no-such-command")


@pytest.mark.privileged
def test_command_that_may_not_be_run_is_named():
    pathlib.Path("notes.txt").write_text("no program")
    assert_error(dwprof("record", "./notes.txt", status=1), "notes.txt", "Permission denied")


@pytest.mark.privileged
@pytest.mark.parametrize("path", ["missing/out.data", "folder"])
def test_unwritable_output_is_named_before_the_command_runs(path):
    os.mkdir("folder")
    assert_error(dwprof("record", "-o", path, "touch", "has-run", status=1), path, "-o")
    assert os.path.isdir("folder")


@pytest.mark.privileged
def test_file_that_takes_not_even_the_header_is_not_left(busy):
    done = dwprof("record", "-p", busy.pid, "--backend", "perf", status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert_error(done, "dwprof.data", "File too large")


@pytest.mark.privileged
def test_shifted_clock_is_refused():
    need_programs("unshare")
    done = run("unshare", "--time", "--monotonic", "1000", "--fork", DWPROF, "record", "touch",
               "has-run", status=1)
    assert_error(done, "time namespace")


@pytest.mark.privileged
def test_missing_privileges_point_to_sudo():
    need_programs("setpriv")
    done = run("setpriv", "--bounding-set=-all", "--inh-caps=-all", DWPROF, "record",
               "--backend", "bpf", "touch", "has-run", status=1)
    assert_error(done, "sudo")


@pytest.mark.parametrize("words, named", [
    ([], "-p"),
    (["-t", "nginx"], "nginx"),
    (["-t", "1x"], "1x"),
    (["-p", "12 13"], "12 13"),
    (["--app", ""], "--app"),
    (["--launch", "true"], "--app"),
    (["--app", "com.example", "-a"], "--app"),
    (["--ssh", "-oProxyCommand=x", "true"], "not the name of a host"),
    (["--ssh", "a", "--adb", "true"], "one machine"),
    (["--no-root", "true"], "--adb"),
    (["--adb", "--switch-output=1s", "true"], "--switch-output"),
    (["-F", "0", "true"], "-F"),
    (["--duration", "-1", "true"], "--duration"),
    (["--duration", "soon", "true"], "soon"),
    (["--call-graph", "lbr", "true"], "lbr"),
    (["--call-graph", "dwarf,lots", "true"], "lots"),
    (["--call-graph", "dwarf,99999999999", "true"], "--call-graph"),
    (["--no-such-flag", "true"], "--no-such-flag"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_wrong_usage_exits_with_2_and_names_the_fault(words, named):
    assert named in dwprof("record", *words, status=2).stderr
