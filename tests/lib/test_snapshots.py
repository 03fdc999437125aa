"""Another tool's BPF programs take snapshots with dwprof_output(), and the library unwinds them."""
import os
import pathlib
import platform
import re

import pytest

from tests.lib.client import (ALONE, GETPPID, ON_VERTEX, STACKS, WITH_RUNTIMES, WITH_TRACEFS,
                              assert_all_whole, build_hooks, build_target, parse_stacks)
from tests.support import BUILD, IS_SANITIZED, M32, PROGRAMS, compile_c, need_programs, run

pytestmark = pytest.mark.privileged

TOOL = "tests/lib/client_tool"
HOOK = "on_raw_tracepoint"
STOP = {**os.environ, "STOP": "1"}


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return build_target(tmp_path_factory.mktemp("target"))


@pytest.fixture(scope="module")
def hooks(tmp_path_factory):
    return build_hooks(tmp_path_factory.mktemp("hooks") / "hooks.bpf.o")


def trace(*words, **options):
    return run(*WITH_TRACEFS, BUILD / TOOL, *words, **options).stdout


def uses(text):
    return [(int(size), int(count)) for size, count in re.findall(r"^use (\d+) (\d+)", text, re.M)]


# Not every kernel has kprobes, so the guests try that one.
@pytest.mark.parametrize("hook", [hook for hook in STACKS if hook != "on_kprobe"])
def test_followed_process_is_unwound_after_it_has_gone(hooks, target, hook):
    stacks = parse_stacks(trace("-f", hooks, hook, target))
    assert_all_whole(stacks, STACKS[hook], 1)
    assert stacks[0].comm == "client" and 1 < stacks[0].pid < 10  # the namespace's own id


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")
def test_32_bit_process_is_unwound(hooks, tmp_path):
    target = build_target(tmp_path, flags=M32)
    assert_all_whole(parse_stacks(trace(hooks, "on_uprobe", target, env=STOP)),
                     STACKS["on_uprobe"], 1)
    stacks = parse_stacks(trace("-f", hooks, "on_perf_event", target,
                                env={**os.environ, "BURN": "1"}))
    busy = [stack for stack in stacks if "on_vertex" in stack.frames]
    assert busy
    assert_all_whole(busy, ON_VERTEX + "(;.*)?", len(busy))


def test_samples_of_a_perf_event_are_whole(hooks, target):
    stacks = parse_stacks(trace("-f", hooks, "on_perf_event", target,
                                env={**os.environ, "BURN": "1"}))
    busy = [stack for stack in stacks if "on_vertex" in stack.frames]
    assert len(busy) > 20
    assert_all_whole(busy, ON_VERTEX + "(;.*)?", len(busy))


def test_generated_code_has_its_names_after_its_process_has_gone(hooks):
    script = pathlib.Path("script")
    script.write_text(f"#!/bin/sh\nexec {compile_c('targets/jit.c')} anon dump load=hot run\n")
    script.chmod(0o755)
    stacks = parse_stacks(trace("-f", hooks, "on_perf_event", "./script"))
    hot = [stack for stack in stacks if stack.frames.endswith("hot_leaf")]
    assert len(hot) > 10
    assert_all_whole(hot, "_start;.*;main;.*hot_outer;hot_leaf", len(hot))


def test_header_works_after_vmlinux_h(target, tmp_path):
    need_programs("bpftool")
    (tmp_path / "vmlinux.h").write_text(
        run("bpftool", "btf", "dump", "file", "/sys/kernel/btf/vmlinux", "format", "c").stdout)
    hooks = build_hooks("hooks.bpf.o", "-include", "vmlinux.h", "-Wno-missing-declarations",
                        *WITH_RUNTIMES)
    assert_all_whole(parse_stacks(trace("-f", hooks, HOOK, target)), GETPPID, 1)


def test_snapshot_from_before_an_exec_meets_the_earlier_program(hooks, target):
    # Both are linked at one address, so the later program would give wrong names.
    earlier = compile_c("targets/client.c", PROGRAMS / "parts/vendor.c", "-static")
    later = compile_c("targets/client.c", "-O0", f"-L{target.parent}", "-lblob", "-no-pie",
                      f"-Wl,-rpath,{target.parent}", output="later")
    first, second = parse_stacks(trace("-f", hooks, HOOK, earlier,
                                       env={**os.environ, "THEN": str(later)}))
    assert first.pid == second.pid
    assert_all_whole([first], "_start;.*;main;render;draw;submit;shade;on_vertex;hooked;.*", 1)
    assert_all_whole([second], GETPPID, 1)


def test_calls_fit_in_256_kib_of_stack(hooks, target):
    text = run(*ALONE, "prlimit", "--stack=262144", BUILD / TOOL, "-f", hooks, HOOK, target).stdout
    assert_all_whole(parse_stacks(text), GETPPID, 1)


def test_following_without_privileges_says_what_it_takes(hooks, target):
    if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0:
        pytest.skip("needs a kernel.perf_event_paranoid above 0")
    done = run(*ALONE, "setpriv", "--bounding-set=-perfmon,-sys_admin", BUILD / TOOL, "-f", hooks,
               HOOK, target, status=1)
    assert "root or CAP_PERFMON" in done.stderr


def test_living_process_need_not_be_followed(hooks, target):
    assert_all_whole(parse_stacks(trace(hooks, HOOK, target, env=STOP)), GETPPID, 1)


def test_process_that_went_unfollowed_gets_a_reason_and_no_invented_frame(hooks, target):
    [stack] = parse_stacks(trace(hooks, HOOK, target))
    assert stack.end == "no_module"
    assert re.fullmatch(r"\[\[unknown\]\](;[^;]+_\[k\])+", stack.frames)


def test_short_copy_says_that_it_was_truncated(hooks, target):
    [stack] = parse_stacks(trace("-f", "-s", 256, hooks, HOOK, target))
    assert stack.end == "truncated"
    assert "on_vertex;hooked" in stack.frames and "main" not in stack.frames


def test_thousands_of_processes_leak_nothing(hooks, target):
    # The sanitizer finds a single leak. Slow growth takes more runs, which the plain build makes.
    count = 1000 if IS_SANITIZED else 10000
    # A static program starts in a fraction of the time.
    static = compile_c("targets/client.c", PROGRAMS / "parts/vendor.c", "-static")
    text = trace("-fu", "-k", 1, "-n", count, hooks, HOOK, target, *[static] * 9, env=STOP)
    assert_all_whole(parse_stacks(text.replace("submit;shade", "[libblob.so];[libblob.so]")),
                     GETPPID, count)
    start, early, late, end = uses(text)
    # A table may have doubled in between. Keeping one allocation for each would take this much.
    assert late[0] - early[0] < 8000 * 32
    assert late[1] == early[1]
    assert end[1] == start[1]


def test_files_that_have_passed_are_closed(hooks, target):
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", target).stdout)[1])
    programs = [target.with_name(f"build-{number}") for number in range(400)]
    for number, program in enumerate(programs):
        program.write_bytes(target.read_bytes().replace(build_id, b"%020d" % number))
        program.chmod(0o755)
    text = trace("-fu", "-k", 1, "-n", len(programs), hooks, HOOK, *programs, env=STOP)
    assert_all_whole(parse_stacks(text), GETPPID, len(programs))
    start, early, late, end = uses(text)
    # The first 80 have filled the store's 64 places. Up to 64 more wait to be released together.
    assert late[1] <= early[1] + 64
    assert end[1] == start[1]


@pytest.mark.races
def test_two_handles_on_two_threads_have_no_race(hooks, target):
    # ThreadSanitizer cannot start where the kernel randomises many bits of an address.
    done = run(*ALONE, "setarch", "-R", BUILD / "races" / TOOL, "-2f", "-k", 600000, "-n", 100,
               hooks, HOOK, target)
    assert done.stderr == ""
    # Each handle sees the processes of both threads.
    assert_all_whole(parse_stacks(done.stdout), GETPPID, 2 * 2 * 100)
