"""Each sample meets the mappings that its process had at that moment."""
import os
import pathlib
import re
import resource

import pytest

from tests.support import (DWPROF, PROGRAMS, Case, assert_stacks, compile_c, dwprof, finish, info,
                           samples, wait_for_samples)

pytestmark = pytest.mark.privileged


@pytest.mark.parametrize("source", sorted((PROGRAMS / "processes").glob("*.c")),
                         ids=lambda source: source.stem)
def test_stack_is_right(source, spawn):
    case = Case(source)
    case.record(spawn)
    case.check()


def test_reused_pid_and_renamed_thread_keep_their_own_names():
    compile_c("targets/reuse.c", "-no-pie", "-DWORK=first_work", output="first")
    compile_c("targets/reuse.c", "-no-pie", "-DWORK=second_work", "-O0", output="second")
    dwprof("record", "./first")
    found = [sample for sample in samples("dwprof.data", "--no-inline")
             if sample.folded.endswith(("_work", "renamed"))]
    assert len({sample.tid for sample in found}) == 1
    assert {(sample.comm, sample.folded.split(";main;")[1]) for sample in found} == {
        ("first", "first_work"), ("second", "second_work"), ("new name", "renamed")}


def test_more_libraries_than_descriptors(spawn, host):
    build_id = bytes.fromhex("feedc0de" * 4)
    library = host.plugin("work", f"-Wl,--build-id=0x{build_id.hex()}").read_bytes()
    for number in range(400):
        pathlib.Path(f"{number}.so").write_bytes(library.replace(build_id, b"%16d" % number))
    host.tell(*(f"load ./{number}.so" for number in range(399)))
    recorder = spawn("prlimit", "--nofile=256:256", DWPROF, "record", "-p", host.pid)
    wait_for_samples(recorder, 60)
    host.tell("load ./399.so")
    held = len(os.listdir(f"/proc/{recorder.pid}/fd"))
    recorder.terminate()
    assert "ulimit" not in finish(recorder).stderr
    assert held < 200
    assert_stacks(samples("dwprof.data", "--no-inline"), "_start;.*;main;entry;work")


def test_files_of_ended_processes_are_let_go_and_their_lines_are_kept():
    build_id = bytes.fromhex("feedc0de" * 4)
    program = compile_c("targets/heavy.c", f"-Wl,--build-id=0x{build_id.hex()}").read_bytes()
    for number in range(100):
        pathlib.Path(f"{number}.run").write_bytes(program.replace(build_id, b"%16d" % number))
        os.chmod(f"{number}.run", 0o700)
    script = "for each in *.run; do ./$each 1 5; done"
    done = dwprof("record", "-F", 2000, "sh", "-c", script,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))
    assert "ulimit" not in done.stderr
    working = [sample for sample in samples() if ";work" in sample.folded]
    assert len({sample.comm for sample in working}) == 100
    assert all(";main;hoard;work;burn" in sample.folded for sample in working
               if not sample.folded.endswith(";work"))
    assert sum(";burn" in sample.folded for sample in working) > 0.95 * len(working)


def test_stacks_stay_right_when_more_addresses_are_sampled_than_are_kept():
    dwprof("record", "--no-debug-info", compile_c("targets/sprawl.c", "-DROUNDS=130"))
    folded = dwprof("report", "--format", "folded", "--no-inline").stdout
    working = re.findall(r"^.*;work\b", folded, re.M)
    assert {stack.split(";main;")[1] for stack in working if ";main;" in stack} == {
        "descend;" * 3001 + "work"}
    assert info()["stack_ends"]["root"] > 200
