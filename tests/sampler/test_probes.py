"""Tracepoints, uprobes and USDT probes, on a program that hits each a known number of times."""
import collections
import os
import pathlib
import re
import shutil
import signal
import types

import pytest

from tests.support import (DWPROF, KEEP_FP, compile_c, dwprof, finish, info, need_programs, run,
                           samples, wait_until)

pytestmark = pytest.mark.privileged

TRACEPOINT = "syscalls:sys_enter_getpgid"
UPROBE = "uprobe:hits:probed"
USDT = "usdt:hits:shop:sale"


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    """It has a libc of its own, so that no probe is ever set in the machine's."""
    folder = tmp_path_factory.mktemp("hits")
    (folder / "lib").mkdir()
    shutil.copy(run("gcc", "-print-file-name=libc.so.6").stdout.strip(), folder / "lib")
    return compile_c("targets/hits.c", "-Wl,-rpath,$ORIGIN/lib", output=folder / "hits")


def record_stacks(*words):
    """Counts the user stacks below main, each by the periods of its samples."""
    dwprof("record", "--no-debug-info", *words)
    return read_stacks()


def read_stacks():
    counts = collections.Counter()
    for line in dwprof("script", "-F", "event,period,ip,sym").stdout.split("\n\n")[:-1]:
        (period, _), *frames = (each.split()[:2] for each in line.strip().split("\n"))
        names = [name for address, name in reversed(frames) if len(address) < 16]
        counts[";".join(names).split(";main;")[-1]] += int(period)
    return counts


def trace_lines(text):
    return [line.strip() for line in text.split("\n") if line.strip() and line[0] != "\t"]


@pytest.mark.parametrize("event, expected", [
    (TRACEPOINT, {"loop;probed;syscall": 10000}),
    (UPROBE, {"loop;probed": 10000}),
    (USDT, {"loop;sell_even": 5000, "loop;sell_odd": 5000}),
], ids=["tracepoint", "uprobe", "usdt"])
def test_each_of_10000_hits_is_a_sample_with_its_stack(hits, event, expected):
    assert record_stacks("-e", event, hits, "10000") == expected
    facts = info()
    assert (facts["samples"], facts["stack_ends"]["root"], facts["lost"]) == (10000, 10000, 0)


def test_perf_backend_takes_them_all_at_once(hits):
    assert record_stacks("--backend", "perf", "-e", f"{TRACEPOINT},{UPROBE},{USDT}", hits, "100") \
        == {"loop;probed;syscall": 100, "loop;probed": 100, "loop;sell_even": 50,
            "loop;sell_odd": 50}


def test_bccs_spellings_and_wildcards_follow_children_and_threads(hits):
    dwprof("record", "--no-debug-info", "-e", "t:syscalls:sys_e*_getpgi?", "-e", TRACEPOINT,
           "-e", f"p:{hits}:probed,u:hits:sale", hits, "100", "fork")
    assert collections.Counter(sample.event for sample in samples()) == {
        TRACEPOINT: 300, "syscalls:sys_exit_getpgid": 300, f"p:{hits}:probed": 300,
        "u:hits:sale": 300}


def test_uprobe_on_an_ifunc_sees_the_calls_in_the_targets_own_libc(hits):
    stacks = record_stacks("-e", "uprobe:libc:memcpy", hits, "1000")
    assert [count for stack, count in stacks.items() if "loop;copy;" in stack] == [1000]


def test_usdt_arguments_come_from_registers_memory_and_constants(hits):
    dwprof("record", "--no-debug-info", "-e", USDT, hits, "4")
    lines = trace_lines(dwprof("script", "-F", "trace").stdout)
    assert [line.split(") ")[1] for line in lines] == [
        "arg1=0 arg2=-7 arg3=200", "arg1=-1 arg2=-11 arg3=1",
        "arg1=2 arg2=-7 arg3=200", "arg1=-3 arg2=-13 arg3=3"]


def test_count_thins_with_exact_periods(hits):
    assert record_stacks("-c", "100", "-e", f"{TRACEPOINT},{UPROBE}/period=8/", hits, "10000") == {
        "loop;probed;syscall": 10000, "loop;probed": 10000}
    assert info()["samples"] == 100 + 1250


def test_frequency_thins_and_keeps_the_total(hits):
    stacks = record_stacks("-F", "10000", "-e", TRACEPOINT, hits, "400000")
    assert info()["samples"] < 100000
    assert 0.7 < stacks["loop;probed;syscall"] / 400000 < 1.3


def test_stack_goes_through_another_tools_uretprobes(hits):
    assert record_stacks("-e", TRACEPOINT, hits, "100", "return") == {
        "recurse;recurse;recurse;loop;probed;syscall": 100}


def test_frame_pointers_keep_the_caller_at_a_functions_entry():
    program = compile_c("targets/hits.c", *KEEP_FP, output="hits")
    assert record_stacks("--call-graph", "fp", "-e", UPROBE, program, "100", "return") == {
        "recurse;recurse;recurse;loop;probed": 100}


def test_skip_and_max_stack_cut_the_recorded_stacks(hits):
    assert record_stacks("--skip", "1", "--max-stack", "2", "-e", UPROBE, hits, "10") == {
        "main;loop": 10}


def test_max_stack_counts_kernel_frames_first(hits):
    def labels(*flags):
        [sample] = samples("dwprof.data", "--no-inline", *flags)
        return [frame.label for frame in sample.frames]

    dwprof("record", "--no-debug-info", "-e", TRACEPOINT, hits, "1")
    whole = labels()
    depth = whole.index("syscall") + 1
    assert depth > 1 and labels("--max-stack", str(depth)) == whole[:depth]
    assert labels("--skip", str(depth), "--max-stack", "2") == ["probed", "loop"]
    dwprof("record", "--no-debug-info", "--max-stack", depth, "-e", TRACEPOINT, hits, "1")
    assert labels() == whole[:depth]


def test_no_hit_is_sampled_during_the_delay(spawn, hits):
    target = spawn(hits, "100", "wait", stdin=-1)
    recorder = attach(spawn, target, "-e", TRACEPOINT, "-D", "3600000")
    wait_until(lambda: os.path.getsize("dwprof.data") > 16, "the rings have been drained")
    finish(target, input="\n")
    finish(recorder)
    assert info()["samples"] == 0


def attach(spawn, target, *flags):
    pid = int(target.stdout.readline())
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-p", pid, *flags)
    wait_until(lambda: os.path.exists("dwprof.data") or recorder.poll(), "it records")
    return recorder


@pytest.mark.parametrize("flags", [[], ["--no-inherit"]], ids=str)
def test_running_target_is_probed_and_a_bystander_is_not(spawn, hits, flags):
    program = shutil.copy(hits, "hits")
    target = spawn(f"./{program}", "100", "wait", stdin=-1)
    os.unlink(program)
    recorder = attach(spawn, target, "-e", f"{TRACEPOINT},{UPROBE}", *flags)
    run(hits, "7")
    finish(target, input="\n")
    finish(recorder)
    assert read_stacks() == {"loop;probed;syscall": 100, "loop;probed": 100}


def peek(target, hits):
    """The first bytes of the probed function, and the semaphore."""
    symbols = {words[-1]: words[0] for words in map(str.split, run("nm", hits).stdout.splitlines())}
    base = int(pathlib.Path(f"/proc/{target.pid}/maps").read_text().split("-")[0], 16)
    with open(f"/proc/{target.pid}/mem", "rb", buffering=0) as memory:
        return [os.pread(memory.fileno(), size, base + int(symbols[name], 16))
                for name, size in (("probed", 4), ("shop_sale_semaphore", 2))]


def definitions_of(recorder):
    text = run("unshare", "--mount", "sh", "-c", "cd /sys/kernel; test -e tracing/events || "
               "mount -t tracefs tracefs tracing; cat tracing/uprobe_events").stdout
    return re.findall(f"(?m)^p:dwprof_{recorder.pid}_.*", text)


def need_linux(*version):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < version:
        pytest.skip(f"it needs Linux {version[0]}.{version[1]}")


def test_bystanders_get_no_breakpoint_and_descendants_lose_no_hit(spawn, hits):
    need_linux(6, 12)
    earlier = spawn(hits, "1", "wait", stdin=-1)
    earlier.stdout.readline()
    untouched = peek(earlier, hits)
    target = spawn(hits, "10", "family", stdin=-1)
    recorder = attach(spawn, target, "-e", f"{UPROBE},{USDT}")
    later = spawn(hits, "1", "wait", stdin=-1)
    later.stdout.readline()
    assert peek(earlier, hits) == peek(later, hits) == untouched
    assert all(ours != theirs for ours, theirs in zip(peek(target, hits), untouched))
    assert len(definitions_of(recorder)) == 3
    finish(target, input="\n")
    finish(recorder)
    assert collections.Counter(sample.event for sample in samples()) == {UPROBE: 410, USDT: 410}
    assert definitions_of(recorder) == []


def test_set_id_program_gets_its_uprobes_back_with_a_warning(spawn, hits):
    need_linux(6, 12)
    program = os.path.abspath(shutil.copy(hits, "hits"))
    os.chown(program, 0, 12345)
    os.chmod(program, 0o2755)
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-e", f"usdt:{program}:shop:sale",
                     program, "10", "wait", stdin=-1, stderr=open("log", "w"))
    target = types.SimpleNamespace(pid=int(recorder.stdout.readline()))
    wait_until(lambda: peek(target, hits)[1] == b"\2\0", "both sites have their breakpoints")
    finish(recorder, input="\n")
    assert info()["samples"] == 10
    assert f"process {target.pid} ran a set-ID program" in pathlib.Path("log").read_text()


def test_kill_leaves_no_breakpoint_semaphore_definition_or_mount(spawn, hits):
    mounts = pathlib.Path("/proc/self/mounts").read_text().count("tracefs")
    target = spawn(hits, "1", "wait", stdin=-1)
    recorder = attach(spawn, target, "-e", f"{TRACEPOINT},{UPROBE},{USDT}")
    code, semaphore = peek(target, hits)
    assert semaphore != b"\0\0"
    assert pathlib.Path("/proc/self/mounts").read_text().count("tracefs") == mounts
    recorder.send_signal(signal.SIGKILL)
    wait_until(lambda: peek(target, hits)[0] != code and peek(target, hits)[1] == b"\0\0",
               "the probes have gone")
    wait_until(lambda: not definitions_of(recorder), "their definitions have gone")


def test_definitions_that_nobody_removed_go_with_the_next_recording(spawn, hits):
    need_linux(6, 12)
    target = spawn(hits, "1", "wait", stdin=-1)
    recorder = attach(spawn, target, "-e", UPROBE)
    remover = pathlib.Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text()
    os.kill(int(remover), signal.SIGKILL)
    recorder.kill()
    recorder.wait()

    def is_clean_after_a_recording():
        dwprof("record", "--no-debug-info", "-o", "next.data", "-e", UPROBE, hits, "1")
        return not definitions_of(recorder)

    wait_until(is_clean_after_a_recording, "the definitions have gone")


@pytest.mark.perf
def test_fields_are_perfs_and_perf_still_sees_the_hits(hits):
    need_programs("perf")
    events = f"{TRACEPOINT},syscalls:sys_exit_getpgid,sched:sched_process_e*"
    run("unshare", "--mount", "sh", "-c",
        'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"', "sh",
        "perf", "record", "-N", "-o", "perf.data", "-e", events, "--",
        DWPROF, "record", "--no-debug-info", "-e", events, "env", hits, "3")

    def lines(done):
        return [" ".join(line.split()) for line in trace_lines(done.stdout) if line[:4] == "hits"]

    ours = lines(dwprof("script", "-F", "comm,event,trace"))
    assert len(ours) == 8
    assert ours == lines(run("perf", "script", "-i", "perf.data", "-F", "comm,event,trace"))
    execution = [sample for sample in samples() if "exec" in sample.event][-1]
    assert not re.search("bpf|trace", execution.frames[0].label)


@pytest.mark.parametrize("event, said", [
    ("sched:sched_swich", "Did you mean sched:sched_switch"),
    ("syscall:sys_enter_write", "Did you mean syscalls:sys_enter_write"),
    ("uprobe:hits:porbed", "Did you mean probed"),
    ("uprobe:libc:maloc", "Did you mean malloc"),
    ("uprobe:libnone:malloc", "no library or program called 'libnone'"),
    ("uprobe:/etc/passwd:main", "/etc/passwd"),
    ("usdt:hits:shop:sail", "Did you mean shop:sale"),
    ("usdt:true:shop:sale", "without USDT probes"),
    ("kprobe:no_such_function_here", "this kernel has no"),
])
def test_missing_event_is_refused_with_near_names(hits, event, said):
    assert said in dwprof("record", "-e", event, hits, "1", status=1).stderr
    assert not os.path.exists("dwprof.data")


def test_hits_that_the_kernel_skips_are_counted(hits):
    """The program spends most of its time in BPF, where its sampling timer goes on firing."""
    need_linux(6, 7)
    stderr = dwprof("record", "--no-debug-info", "-e", "cpu-clock/period=100000/", "-e",
                    "raw_syscalls:sys_enter,timer:hrtimer_expire_entry", hits, "20000").stderr
    assert f"skipped while a BPF program ran: {info()['skipped_hits']};" in stderr
    assert "skipped hits" in dwprof("script").stderr
