"""Threads, CPUs, cgroups and namespaces as targets. Nothing here looks beyond its own processes."""
import contextlib
import datetime
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import (DWPROF, assert_stacks, compile_c, dwprof, finish, need_programs, run,
                           samples, wait_for_recording, wait_for_samples, wait_until)

pytestmark = pytest.mark.privileged

OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
BUSY = "_start;.*;main;serve"
OLD_THREAD = "[^;]+;[^;]+;(old_thread;.*poll.*|old_thread)"


def of(comm, recording="dwprof.data"):
    return [sample for sample in samples(recording, "--no-inline") if sample.comm == comm]


def functions():
    return {frame.symbol for sample in samples() for frame in sample.frames}


def all_text():
    return run("zstd", "-dc", "dwprof.data", text=False).stdout


def start_busy(spawn, name):
    process = spawn(compile_c("targets/busy.c", output=name))
    process.stdout.readline()
    return process


def interrupt(recorder):
    recorder.send_signal(signal.SIGINT)
    return finish(recorder)


def test_tid_takes_that_thread_alone_until_it_ends(spawn, record):
    target = spawn(compile_c("targets/crowd.c", "-pthread"), 0, stdin=subprocess.PIPE)
    pid = target.stdout.readline().strip()
    [tid] = set(os.listdir(f"/proc/{pid}/task")) - {pid}
    recorder = spawn(DWPROF, *record, "-t", tid)
    wait_for_samples(recorder, 0)
    target.stdin.close()
    finish(recorder)
    assert {sample.tid for sample in samples()} == {int(tid)}
    assert_stacks(of("prog"), OLD_THREAD)


def test_tid_of_a_main_thread_ends_with_that_thread(spawn):
    script = ("import ctypes, sys, threading\n"
              "threading.Thread(target=threading.Event().wait).start()\n"
              "sys.stdin.read(); ctypes.CDLL(None).pthread_exit(0)")
    target = spawn(sys.executable, "-c", script, stdin=subprocess.PIPE)
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-t", target.pid)
    wait_for_samples(recorder, 0)
    target.stdin.close()
    finish(recorder)
    assert target.poll() is None
    assert "no thread" in dwprof("record", "-t", target.pid, status=1).stderr


def test_descendants_are_found_where_the_kernel_lists_no_children():
    """Empty folders hide the lists, as a kernel without CONFIG_PROC_CHILDREN would."""
    need_programs("unshare")
    compile_c("targets/busy.c", output="grandchild")
    shutil.copy("grandchild", "bystander")
    os.mkfifo("ready")
    run(*OWN_PIDS, "sh", "-ec", f"""
        ./bystander >ready & read -r line <ready
        sh -c 'sh -c "./grandchild >ready; :"; :' & read -r line <ready
        for pid in $! $$; do mount -t tmpfs none /proc/$pid/task/$pid; done
        exec {DWPROF} record --no-debug-info -p $! --duration 0.3""")
    assert {sample.comm for sample in samples()} == {"grandchild"}


@pytest.mark.parametrize("flag", ["--no-inherit", "--per-thread"])
def test_no_inherit_leaves_out_what_starts_later(record, flag):
    for name in "child", "parent":
        compile_c("targets/faults.c", output=name)
    dwprof(*record, flag, "sh", "-c", "./child; exec ./parent")
    assert {sample.comm for sample in samples()} - {"sh"} == {"parent"}


@pytest.mark.parametrize("flags, workers", [
    ([], {"old_thread", "new_thread", "new_child"}),
    (["--no-inherit"], {"old_thread"}),
], ids=["inherit", "no_inherit"])
def test_thousands_of_threads_attach_with_few_descriptors_and_no_bystander(spawn, flags, workers):
    need_programs("unshare", "zstd")
    compile_c("targets/crowd.c", "-pthread", output="crowd")
    compile_c("targets/busy.c", output="bystander")
    os.mkfifo("go")
    recorder = spawn(*OWN_PIDS, "sh", "-c", """
        ./crowd 2000 <go | {
            read pid
            (until [ -e dwprof.data ]; do sleep 0.05; done; exec ./bystander) >&2 &
            ulimit -n 256
            "$@" -p $pid
        }""", "sh", DWPROF, "record", "--backend", "bpf", "--no-debug-info", *flags)
    with open("go", "w"):
        recorder.stderr.readline()
        wait_for_samples(recorder)
    finish(recorder)
    assert functions() & {"old_thread", "new_thread", "new_child", "serve"} == workers
    assert_stacks([each for each in of("crowd") if "old_thread" in each.folded], OLD_THREAD)
    assert b"bystander" not in all_text()


def test_all_means_the_pid_namespace_with_its_own_ids(spawn, record):
    need_programs("unshare", "zstd")
    start_busy(spawn, "outsider")
    compile_c("targets/busy.c", output="insider")
    compile_c("targets/faults.c", output="newcomer")
    spawn("sh", "-c", "until [ -e dwprof.data ]; do sleep 0.05; done; exec ./outsider")
    run(*OWN_PIDS, "sh", "-c", './insider | { read pid; echo $pid >pid; kill -0 $pid && "$@"; '
        "status=$?; kill $pid; exit $status; }", "sh", DWPROF, *record, "-a", "./newcomer")
    assert {sample.tid for sample in of("insider")} == {int(pathlib.Path("pid").read_text())}
    assert {sample.folded.split(";")[-1] for sample in of("insider")} == {"serve"}
    assert_stacks([each for each in of("newcomer") if "spin" in each.folded],
                  "_start;.*;main;spin")
    assert b"outsider" not in all_text()


def test_cpu_list_confines_samples_but_not_mappings(record):
    need_programs("unshare")
    if len(cpus := sorted(os.sched_getaffinity(0))) < 2:
        pytest.skip("needs two CPUs")
    for name in "first", "second":
        compile_c("targets/faults.c", output=name)
    run(*OWN_PIDS, DWPROF, *record, "-C", cpus[1], "sh", "-c",
        f"taskset -c {cpus[0]} ./first & taskset -c {cpus[1]} ./second; wait")
    assert of("first") == []
    assert_stacks([each for each in of("second") if "spin" in each.folded], "_start;.*;main;spin")


def test_absent_cpu_thread_and_cgroup_are_named():
    for flag, value in ("-C", "8191"), ("-t", str(1 << 22)), ("-G", "no/such/cgroup"):
        assert value in dwprof("record", flag, value, "true", status=1).stderr


def test_proc_of_another_pid_namespace_is_refused():
    need_programs("unshare")
    assert "--mount-proc" in run("unshare", "--pid", "--fork", DWPROF, "record", "true",
                                 status=1).stderr


@pytest.fixture
def cgroup():
    """The folder of a new cgroup with a child called inner, and its path."""
    mount = re.search(r"^\S+ (\S+) cgroup2 rw", pathlib.Path("/proc/mounts").read_text(), re.M)
    if not mount:
        pytest.skip("needs a writable cgroup2")
    own = re.search(r"^0::(.*)", pathlib.Path("/proc/self/cgroup").read_text(), re.M)[1]
    path = f"{own.rstrip('/')}/dwprof test {os.getpid()}"
    folder = pathlib.Path(mount[1] + path)
    (folder / "inner").mkdir(parents=True)

    def is_removed():
        for each in folder / "inner", folder:
            with contextlib.suppress(OSError):
                each.rmdir()
        return not folder.exists()

    yield folder, path
    wait_until(is_removed, "the cgroup is empty")


def test_cgroup_takes_residents_and_newcomers_and_labels_them(cgroup, spawn, record):
    need_programs("zstd")
    folder, path = cgroup
    resident, migrant = start_busy(spawn, "resident"), start_busy(spawn, "migrant")
    start_busy(spawn, "outsider")
    (folder / "cgroup.procs").write_text(str(resident.pid))
    recorder = spawn(DWPROF, *record, "-G", path.lstrip("/"))
    wait_for_samples(recorder, 0)
    (folder / "inner/cgroup.procs").write_text(str(migrant.pid))
    wait_for_recording(lambda: min(len(of("resident")), len(of("migrant"))) >= 50,
                       "both have samples")
    interrupt(recorder)

    assert_stacks(of("resident"), BUSY)
    assert_stacks(of("migrant"), BUSY)
    assert b"outsider" not in all_text()
    report = dwprof("report", "--stdio", "-g", "none", "-s", "comm,cgroup").stdout
    assert set(re.findall(r"%  (\w+) +(/.*?) *$", report, re.M)) == {
        ("resident", path), ("migrant", path + "/inner")}


def test_samples_map_to_wall_clock_time():
    program = compile_c("targets/faults.c")
    before = datetime.datetime.now()
    dwprof("record", "--no-debug-info", program)
    times = re.findall(r"\d{4}-\d\d-\d\d [\d:.]+", dwprof("script", "-F", "tod").stdout)
    assert before < datetime.datetime.fromisoformat(times[0])
    assert datetime.datetime.fromisoformat(times[-1]) < datetime.datetime.now()
