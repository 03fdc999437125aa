"""Recording without root: the perf backend, capabilities, and what `dwprof check` says of them."""
import os
import pathlib
import re
import shutil
import signal
import tempfile

import pytest

from tests.support import (DWPROF, KEEP_FP, PROGRAMS, Case, assert_stacks, compile_c, dwprof,
                           finish, info, need_programs, run, samples, wait_for_samples,
                           wait_until)

pytestmark = pytest.mark.privileged

USER, OTHER_USER = 65534, 65533
PERF = ["--backend", "perf", "--no-debug-info"]
SPIN = "_start;.*;main;spin"


def as_user(uid=USER, capabilities=""):
    listed = ",".join(f"+{name}" for name in capabilities.split()) or "-all"
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups",
            f"--inh-caps={listed}", f"--ambient-caps={listed}"]


def spinning():
    return [sample for sample in samples("dwprof.data", "--no-inline") if "spin" in sample.folded]


def paranoia():
    return int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@pytest.fixture
def public_folder(monkeypatch):
    """The test runs in a folder that every user may use, with a copy of dwprof."""
    need_programs("setpriv")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(DWPROF, folder)
        monkeypatch.chdir(folder)
        yield


@pytest.mark.parametrize("name", ["blob", "signal", "syscall"])
def test_perf_backend_gives_the_known_stacks(name, spawn):
    case = Case(PROGRAMS / f"{name}.c")
    case.record(spawn, *PERF)
    case.check()
    assert info()["backend"] == "perf"


def test_perf_backend_follows_frame_pointers():
    dwprof("record", *PERF, "--call-graph", "fp", compile_c("plain.c", *KEEP_FP))
    assert_stacks(spinning(), ".*;main;outer;(inner;)?spin")
    assert info()["stack_bytes"] == 0


def test_perf_backend_says_when_a_stack_is_too_deep_for_it():
    done = dwprof("record", *PERF, "-F", "99", compile_c("deep.c"))
    assert info()["stack_ends"]["truncated"] >= len(spinning()) > 0
    assert "--backend bpf" in done.stderr


def test_perf_backend_gets_past_absent_pages():
    program = compile_c("hole.c", "-fno-stack-clash-protection")
    dwprof("record", *PERF, "--all-user", program)
    assert "main" in spinning()[-1].folded.split(";")
    assert info()["stack_ends"]["truncated"] == 0


def test_perf_backend_counts_the_samples_that_it_loses(spawn):
    target = spawn(compile_c("targets/busy.c"))
    recorder = spawn(DWPROF, "record", *PERF, "-m", "128K", "-p", int(target.stdout.readline()))
    wait_for_samples(recorder, 0)
    recorder.send_signal(signal.SIGSTOP)
    stat = pathlib.Path(f"/proc/{target.pid}/schedstat")
    until_ns = int(stat.read_text().split()[0]) + 200_000_000
    wait_until(lambda: int(stat.read_text().split()[0]) > until_ns, "the target has run on")
    target.kill()
    recorder.send_signal(signal.SIGCONT)
    finish(recorder)
    assert info()["lost"] >= 100


@pytest.mark.parametrize("locked_kib", [8192, 64])
def test_ordinary_user_records_their_own_program_and_is_told_the_cost(public_folder, locked_kib):
    done = run("prlimit", f"--memlock={locked_kib << 10}", *as_user(), "./dwprof", "record", "-q",
               "--no-debug-info", compile_c("plain.c"), status=None)
    if paranoia() > 2 and done.returncode:
        assert "sudo sysctl kernel.perf_event_paranoid=2" in done.stderr
        return
    assert done.returncode == 0, done.stderr
    assert "perf backend" in done.stderr.splitlines()[0] and "64 KiB" in done.stderr
    assert_stacks(spinning(), "_start;.*;main;outer;inner;spin")
    assert {sample.event.endswith(":u") for sample in samples()} == {paranoia() >= 2}


def test_ordinary_user_is_refused_another_users_process(public_folder, spawn):
    pid = spawn(*as_user(OTHER_USER), compile_c("targets/busy.c")).stdout.readline().strip()
    assert "sudo" in run(*as_user(), "./dwprof", "record", "-p", pid, status=1).stderr
    assert not os.path.exists("dwprof.data")


def test_two_capabilities_replace_root_for_ones_own_programs(public_folder):
    run(*as_user(capabilities="bpf perfmon"), "./dwprof", "record", "--backend", "bpf",
        "--no-debug-info", compile_c("targets/faults.c"))
    assert_stacks(spinning(), SPIN)


@pytest.mark.parametrize("capability", ["bpf", "perfmon"])
def test_either_capability_alone_is_not_enough(public_folder, capability):
    run(*as_user(capabilities=capability), "./dwprof", "record", "--backend", "bpf", "true",
        status=1)


def test_six_capabilities_replace_root_for_another_users_deleted_library(public_folder, spawn):
    library = compile_c("targets/busy.c", "-shared", "-fPIC", output="libbusy.so")
    run("gcc", library, "-o", "busy")
    os.chown(library, OTHER_USER, OTHER_USER)
    library.chmod(0o700)
    pid = spawn(*as_user(OTHER_USER), "./busy").stdout.readline().strip()
    library.unlink()
    user = as_user(capabilities="bpf perfmon syslog sys_ptrace dac_read_search checkpoint_restore")
    recorder = spawn(*user, "./dwprof", "record", "-q", "--no-debug-info", "-p", pid)
    wait_for_samples(recorder, 100)
    recorder.send_signal(signal.SIGINT)
    assert finish(recorder).stderr == ""
    assert_stacks(samples("dwprof.data", "--no-inline"), "_start;.*;main;serve")
    gaps = [line for line in run(*user, "./dwprof", "check").stdout.splitlines() if " no: " in line]
    assert all(line.startswith(("Hardware counters", "Large buffers")) for line in gaps), gaps


def test_check_gives_an_ordinary_user_a_fix_for_each_gap(public_folder):
    lines = run(*as_user(), "./dwprof", "check", status=None).stdout.splitlines()
    fixes = [lines[index + 1] for index, line in enumerate(lines) if " no: " in line]
    assert all(line.startswith("    Fix: ") for line in fixes)
    assert any("sudo" in line for line in fixes)


def test_check_says_what_a_kernel_without_btf_costs():
    hide = f"mount -t tmpfs none /sys/kernel/btf && {DWPROF} check"
    text = run("unshare", "-m", "sh", "-c", hide).stdout
    assert re.search(r"^Stacks over 64 KiB \(BPF\) +yes$", text, re.MULTILINE)
    assert re.search(r"^BTF +missing: .*\n    Cost: threads that wait", text, re.MULTILINE)


def test_root_without_bpf_gets_the_perf_backend_unless_it_insists():
    sandbox = compile_c("targets/sandbox.c")
    assert "perf backend" in run(sandbox, "bpf", DWPROF, "record", "-q", "true").stderr
    assert info()["backend"] == "perf"
    assert "BPF" in run(sandbox, "bpf", DWPROF, "record", "--backend", "bpf", "true",
                        status=1).stderr


def test_kernel_that_allows_no_profiling_is_said_to():
    sandbox = compile_c("targets/sandbox.c")
    assert "allows no profiling" in run(sandbox, "perf", DWPROF, "record", "true", status=1).stderr
    assert "allows no profiling" in run(sandbox, "perf", DWPROF, "check", status=1).stdout


@pytest.mark.parametrize("owner, mode, launcher, is_dropped", [
    (USER, 0o4755, [], True), (USER, 0o2755, [], True), (0, 0o6755, [], False),
    (USER, 0o2745, [], False), (USER, 0o4755, ["setpriv", "--no-new-privs"], False)])
def test_command_that_loses_its_events_by_a_set_id_bit_is_named(owner, mode, launcher, is_dropped):
    need_programs("setpriv")
    if (os.statvfs(".").f_flag & os.ST_NOSUID
            or "NoNewPrivs:\t1" in pathlib.Path("/proc/self/status").read_text()
            or pathlib.Path("/proc/sys/fs/suid_dumpable").read_text() == "1\n"):
        is_dropped = False
    program = compile_c("plain.c")
    os.chown(program, owner, owner)
    program.chmod(mode)
    done = run("env", f"PATH=/nowhere:{program.parent}:{os.environ['PATH']}", *launcher, DWPROF,
               "record", "--backend", "perf", "--no-debug-info", program.name)
    assert (not spinning()) == is_dropped
    assert done.stderr.count("attach with -p") == is_dropped


def test_bpf_follows_a_set_id_program_and_what_that_starts():
    shutil.copy("/usr/bin/env", "set-id")
    os.chown("set-id", 0, USER)
    os.chmod("set-id", 0o2755)
    program = compile_c("plain.c")
    done = dwprof("record", "--backend", "bpf", "--no-debug-info", "sh", "-c",
                  f"./set-id sh -pc 'sleep 0.2; {program}; :'; :")
    assert_stacks(spinning(), "_start;.*;main;outer;inner;spin")
    assert "attach with -p" not in done.stderr


def test_set_id_bit_of_a_script_means_nothing():
    script = pathlib.Path("script")
    script.write_text(f"#!/bin/sh\nexec {compile_c('plain.c')}\n")
    os.chown(script, USER, USER)
    script.chmod(0o4755)
    assert "attach with -p" not in dwprof("record", "--backend", "perf", "./script").stderr
    assert spinning()
