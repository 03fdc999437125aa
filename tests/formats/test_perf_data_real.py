"""What the real perf records, read by both tools."""
import os
import pathlib
import shutil
import signal
import time

import pytest

from tests.support import (KEEP_FP, assert_stacks, compile_c, dwprof, finish, info, need_programs,
                           parse_script, run, samples, wait_until)
from tests.support.perf import perf_script, perf_version

pytestmark = [pytest.mark.privileged, pytest.mark.perf]

PLAIN = "_start;.*;main;outer;inner;spin"
RECORD = ["perf", "record", "-q", "--no-bpf-event", "-F", "997", "-o", "perf.data"]
DWARF = ["-e", "cpu-clock", "--call-graph", "dwarf"]


@pytest.fixture(autouse=True)
def own_build_id_cache(own_folder, monkeypatch):
    need_programs("perf")
    monkeypatch.setenv("HOME", os.getcwd())


def record(*flags, cache=False):
    run(*RECORD, *([] if cache else ["--no-buildid-cache"]), *flags, "--", "./prog")


def assert_same_text(ours, perfs, maps_data=False):
    """Leaves out the samples to which a difference in docs/perf-data.md may apply."""
    separator = "\n\n" if "\n\n" in perfs else "\n"
    pairs = list(zip(ours.split(separator), perfs.split(separator), strict=True))
    assert len(pairs) > 100
    for our, perf in pairs:
        # Without its BPF events, perf may have no name for another profiler's program.
        is_excused = ("@plt" in our or "bpf_prog_" in our
                      or separator == "\n\n" and "\t" not in perf
                      or "[unknown] (/" in our and "/prog" not in our
                      or our.count("([unknown])") > perf.count("([unknown])") and maps_data)
        assert our == perf or is_excused
    assert sum(our == perf for our, perf in pairs) > 0.95 * len(pairs)


@pytest.mark.parametrize("flags", [
    "-e cpu-clock -g",
    "-e cpu-clock",
    "-e cpu-clock -g -z",
    "-e cpu-clock -g --threads",
    "-e cpu-clock:u,task-clock:u -g --sample-cpu -d -W --all-cgroups --buildid-mmap",
])
def test_script_equals_perfs(flags):
    compile_c("threads.c", "-pthread", *KEEP_FP)
    record(*flags.split())
    ours = dwprof("script")
    assert_same_text(ours.stdout, perf_script(), maps_data="-d" in flags.split())
    assert ours.stderr == ""


def test_a_group_that_its_leader_samples():
    compile_c("plain.c", *KEEP_FP)
    record("-e", "{cpu-clock,task-clock}:uS", "-g")
    assert_same_text(dwprof("script").stdout, perf_script())


def test_a_thread_that_blocks_has_perfs_user_chain():
    compile_c("targets/long-wait.c", "-pthread", *KEEP_FP)
    # Without buffering, many of perf's rounds pass during one wait.
    run("perf", "record", "-q", "-N", "--no-bpf-event", "-o", "perf.data", "--no-buffering",
        "-e", "context-switches", "-c", 1,
        "--call-graph", "fp,defer" if perf_version() >= (6, 19) else "fp", "./prog")
    ours, perfs = ({(sample.tid, sample.time): [frame.address for frame in sample.user_frames[:1]]
                    for sample in parse_script(text)
                    if any("futex" in frame.symbol for frame in sample.frames)}
                   for text in (dwprof("script", "--ns").stdout, perf_script("--ns")))
    assert ours == perfs
    assert any(ours.values())


def test_a_pipe_and_a_file_on_standard_input():
    compile_c("plain.c")
    piped = run(*RECORD, *DWARF, "-z", "-o", "-", "./prog", text=False).stdout
    record(*DWARF)
    for contents in piped, pathlib.Path("perf.data").read_bytes():
        done = dwprof("script", "--no-inline", "-F", "+end", "-i", "-", input=contents,
                      text=False)
        assert_stacks(parse_script(done.stdout.decode()), PLAIN)
        assert done.stderr == b""


def test_a_tracepoint_has_its_fields():
    pathlib.Path("prog").write_text("#!/bin/sh\n/bin/true\n/bin/true\n")
    os.chmod("prog", 0o755)
    run("unshare", "--mount", "sh", "-ec",
        "mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing;"
        "perf record -q -N --no-bpf-event -o perf.data -e sched:sched_process_exec ./prog")
    ours = dwprof("script").stdout
    assert ours == perf_script()
    assert ours.count("filename=/bin/true") == 2


@pytest.mark.parametrize("source", ["plain.c", "signal.c", "syscall.c", "vdso.c"])
def test_dwarf_stacks_are_perfs_or_longer(source):
    compile_c(source)
    record(*DWARF, cache=source == "vdso.c")  # perf finds the vdso only in its cache
    perfs = parse_script(perf_script())
    completed = 0
    for ours, perf in zip(samples("perf.data", "--no-inline"), perfs, strict=True):
        # perf ends a stack that it has lost with an address that is no code.
        mapped = [frame for frame in perf.frames if frame.module not in ("[unknown]", "[stack]")]
        assert ours[:5] == perf[:5]
        assert len(ours.frames) >= len(mapped)
        # Without its BPF events, perf has no name for another profiler's program.
        is_in_bpf = any(frame.symbol.startswith("bpf_prog_") for frame in ours.frames)
        if perf.folded.startswith("_start;") and "@plt" not in ours.folded and not is_in_bpf:
            # perf 6.1 takes the signal trampoline for a caller, and so looks one byte before it.
            assert perf.frames in (ours.frames, [
                frame._replace(address=frame.address - 1, symbol="[unknown]")
                if frame.symbol == "__restore_rt" else frame for frame in ours.frames])
            completed += 1
    assert completed > 50


def test_binaries_are_found_in_the_cache_and_under_symfs():
    program = compile_c("plain.c")
    record(*DWARF, cache=True)
    copy = pathlib.Path("root" + str(program))
    copy.parent.mkdir(parents=True)
    program.rename(copy)
    assert_stacks(samples("perf.data", "--no-inline"), PLAIN)
    shutil.rmtree(".debug")
    assert info("perf.data")["stack_ends"]["no_module"] > 100
    assert_stacks(samples("perf.data", "--no-inline", "--symfs", "root"), PLAIN)


@pytest.mark.parametrize("has_build_ids, said", [
    (True, "prog is another build than the one recorded"),
    (False, "prog is newer than the recording"),
])
def test_a_program_that_was_rebuilt_is_not_used(has_build_ids, said):
    compile_c("plain.c")
    record(*DWARF, "--no-buildid", "--buildid-mmap" if has_build_ids else "--no-buildid-mmap")
    assert_stacks(samples("perf.data", "--no-inline"), PLAIN)
    # A file's own time is coarse, and could be that of the recording.
    os.utime(compile_c("signal.c"), ns=(time.time_ns(),) * 2)
    done = dwprof("script")
    assert said in done.stderr
    assert {frame.symbol for sample in parse_script(done.stdout) for frame in sample.frames
            if frame.module.endswith("/prog")} == {"[unknown]"}


def test_a_killed_perf_leaves_its_whole_samples(spawn):
    compile_c("targets/busy.c")
    perf = spawn(*RECORD, *DWARF, "./prog")
    data = pathlib.Path("perf.data")
    wait_until(lambda: data.exists() and data.stat().st_size > 2**20, "perf has written samples")
    os.killpg(perf.pid, signal.SIGKILL)
    finish(perf, status=None)
    done = dwprof("script", "--no-inline", "-F", "+end")
    assert_stacks(parse_script(done.stdout), "_start;.*;main;serve")
    assert "perf.data was not finished by perf" in done.stderr


def test_convert_makes_a_small_file_that_needs_no_binaries():
    program = compile_c("plain.c")
    record(*DWARF)
    expected = dwprof("script").stdout
    dwprof("convert", "-i", "perf.data", "-o", "small.data")
    program.unlink()
    assert dwprof("script", "-i", "small.data").stdout == expected
    assert os.path.getsize("small.data") < os.path.getsize("perf.data") / 100
