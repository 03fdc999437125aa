"""The lock and the length of each wait, judged by a program that says what it waits for."""
import os
import pathlib
import re
import shutil
import signal
import subprocess

import pytest

from tests.support import (DWPROF, KEEP_FP, M32, compile_c, dwprof, finish, locks, run,
                           wait_for_recording, wait_until)
from tests.support.pprof import Profile
from tests.support.waits import folded, time_in, waits_of

pytestmark = pytest.mark.privileged

WAITS = ["-e", "offcpu-time"]
RECORD = ["record", "--no-debug-info", *WAITS]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return locks.build(tmp_path_factory.mktemp("locks"))


@pytest.fixture(scope="module")
def program_32(tmp_path_factory):
    return locks.build(tmp_path_factory.mktemp("locks-32"), *M32, "-no-pie")


@pytest.fixture(scope="module")
def woken(tmp_path_factory, program):
    """A recording with wakers, whose binaries are gone, and the truth."""
    folder = shutil.copytree(program.parent, tmp_path_factory.mktemp("woken") / "bin")
    path = folder.parent / "woken.data"
    truth = locks.truth_in(dwprof(*RECORD, "--wakers", "-o", path, folder / "locks").stdout)
    shutil.rmtree(folder)
    return path, locks.woken_by_second(truth)


def states_of(pid):
    return {(task / "stat").read_text().split()[2]
            for task in pathlib.Path(f"/proc/{pid}/task").iterdir()}


def restart_calls(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: states_of(pid) == {"T"}, "all threads have stopped")
    os.kill(pid, signal.SIGCONT)
    wait_until(lambda: states_of(pid) == {"S"}, "all threads sleep again")


def park(spawn, program):
    process = spawn(program, "park", stdin=subprocess.PIPE)
    truth = locks.truth_in("".join(iter(process.stdout.readline, "ready\n")))
    del truth["twin"]
    return process, truth


def test_names_travel_in_the_recording(woken):
    locks.assert_locks(*woken)


def test_32_bit_programs_have_locks(program_32, record):
    truth = locks.truth_in(dwprof(*record, *WAITS, program_32).stdout)
    assert "time64" in truth
    locks.assert_locks("dwprof.data", locks.woken_by_second(truth) if "bpf" in record else truth)


def test_frame_pointers_serve_too(tmp_path):
    done = dwprof(*RECORD, "--call-graph", "fp", locks.build(tmp_path, *KEEP_FP))
    locks.assert_locks("dwprof.data", locks.woken_by_second(locks.truth_in(done.stdout)))


@pytest.mark.parametrize("bits", [64, 32])
def test_threads_that_were_restarted_and_sleep_throughout(spawn, program, program_32, bits):
    process, truth = park(spawn, program if bits == 64 else program_32)
    restart_calls(process.pid)
    dwprof(*RECORD, "-p", process.pid, "--duration", "0.1")
    locks.assert_locks("dwprof.data", truth)


def test_perf_backend_sees_restarted_waits(spawn, program):
    process, truth = park(spawn, program)
    recorder = spawn(DWPROF, *RECORD, "--backend", "perf", "-p", process.pid)
    wait_for_recording(lambda: restart_calls(process.pid) or waits_of(), "it has waits",
                       recorder=recorder)
    restart_calls(process.pid)
    finish(process, input="")
    finish(recorder)
    locks.assert_locks("dwprof.data", truth)


def test_equal_addresses_of_two_processes_are_two_rows(woken):
    path, truth = woken
    assert truth["twin"] == truth["heap"]
    names = [name for [name] in locks.rows(path, "lock")]
    assert len(names) == len(set(names))
    assert sum(bool(re.fullmatch(rf"{truth['heap']} \(pid \d+\)", name)) for name in names) == 2
    assert locks.rows(path, "lock", "--locks", "shards") == [["shards+0xc0"]]
    assert len(locks.rows(path, "lock", "--locks", f"{truth['heap']},bank::vault")) == 3


def test_row_has_the_waiters_and_who_released_it(woken):
    text = dwprof("report", "-i", woken[0], "--sort", "lock", "--locks", "zeroed_mutex",
                  "--user-only", "--no-inline").stdout
    assert re.search(r"100.00%  zeroed_mutex\n.* run\n +lock\n.*\[wake-up\]\n.* release\n +main\n",
                     text, re.S), text


def test_wakers_inlined_functions_go_from_the_leaf_to_the_root_too(program):
    dwprof(*RECORD, "--wakers", program)
    report = ["report", "--locks", "zeroed_mutex", "--user-only"]
    assert ";unlock;release;main;" in dwprof(*report, "--format", "folded").stdout
    profile = Profile(dwprof(*report, "--format", "pprof", text=False).stdout)
    stacks = [";".join(profile.functions[function - 1].name for location in sample.location_ids
                       for function in profile.locations[location - 1].function_ids)
              for sample in profile.samples]
    assert any(";main;release;unlock;" in stack for stack in stacks), stacks


def test_annotate_gives_a_wait_only_to_the_line_that_waited(woken):
    annotate = ["annotate", "-i", woken[0], "--locks", "zeroed_mutex", "--no-asm"]
    assert "100.00%" in dwprof(*annotate, "lock").stdout
    dwprof(*annotate, "release", status=1)


def test_flame_graphs_put_waits_under_their_locks(woken):
    stacks = folded(woken[0], "--sort", "lock", "--user-only", "--state")
    assert time_in(stacks, r"^mangled;\[sleep\];\[lock bank::vault\];.*;run;lock;")
    assert time_in(stacks, rf"^heap;\[sleep\];\[lock {woken[1]['heap']} \(pid \d+\)\];")
    assert re.search(r"mangled \[\d+\] lock bank::vault\n",
                     dwprof("report", "-i", woken[0], "-s", "lock", "--format", "stacks").stdout)


def test_locks_survive_convert_and_script(woken):
    path, truth = woken
    dwprof("convert", "-i", path, "-o", "again.data")
    locks.assert_locks("again.data", truth)
    text = dwprof("script", "-i", path, "-F", "+pid,+lock").stdout
    assert re.search(r"offcpu-time: state=sleep lock=0x\w+ <shards\+0xc0>\n", text)
    pathlib.Path("text").write_text(text)
    locks.assert_locks("text", truth)
    assert "lock=" not in dwprof("script", "-i", path).stdout


def test_reader_names_the_locks_of_a_stripped_program(program, tmp_path):
    shutil.copy(program.parent / "liblocked.so", ".")
    run("strip", program, "-o", "locks")
    dwprof(*RECORD, "./locks")
    [address] = re.findall(r"0*(\w+) B zeroed_mutex", run("nm", program).stdout)
    assert any(re.fullmatch(rf"0x\w+ <locks\+0x{address}>", lock)
               for [lock] in locks.rows("dwprof.data", "lock", "--comms", "zeroed"))
    shutil.copy(program, "locks")
    assert ["zeroed_mutex"] in locks.rows("dwprof.data", "lock", "--comms", "zeroed")


def test_library_names_a_lock_only_while_it_is_loaded(program, spawn):
    target = compile_c("targets/unloads.c")
    recorder = spawn(DWPROF, *RECORD, target, program.parent / "liblocked.so",
                     stdin=subprocess.PIPE)
    address = recorder.stdout.readline().strip()
    wait_for_recording(lambda: "library_mutex" in dwprof("script", "-F", "+lock",
                                                         status=None).stdout,
                       "the loaded library's lock has its name", recorder=recorder)
    finish(recorder, input="")
    rows = locks.rows("dwprof.data", "comm,lock", "--comms", "unloaded", "--state=sleep")
    assert {lock for _, lock in rows} - {"-"} == {address}


def count_in(*flags):
    text = dwprof("report", "--histogram", "--state=sleep", "--focus", "nanosleep$", *flags).stdout
    return sum(map(int, re.findall(r"^# (?:About )?(\d+) waits?,", text, re.M)))


def test_sampled_waits_have_their_own_lengths_and_count_for_the_others(program):
    """At least 500 are recorded, so the count's standard deviation is under 5%."""
    dwprof("record", "--no-debug-info", "-e", "offcpu-time/period=500000/", program, "naps", 5000)
    assert count_in() == pytest.approx(5000, rel=0.25)
    short = folded("dwprof.data", "--max-block", "500us")
    assert sum(short.values()) == sum(each.period for each in waits_of()
                                      if each.period in (500000, 1000000))
    assert sum(short.values())


def test_a_wait_in_pieces_goes_by_its_whole_length(record):
    dwprof(*record, *WAITS, "--switch-output=1s", "sleep", "1.5")
    inputs = [word for path in pathlib.Path().glob("dwprof.data.*") for word in ("-i", path)]
    assert len(inputs) >= 4
    assert count_in(*inputs) == count_in(*inputs, "--min-block", "1.45s") == 1
    assert count_in(*inputs, "--max-block", "1.45s") == 0
    assert time_in(folded(*inputs[1:], "--min-block", "1.45s"), "nanosleep") > 1.45e9
