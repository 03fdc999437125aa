"""Another tool's BPF programs take snapshots with dwprof_output(), and the library unwinds them."""
import os
import re

import pytest

from tests.lib.client import (ALONE, GETPPID, ON_VERTEX, STACKS, WITH_TRACEFS, assert_all_whole,
                              build_hooks, build_target, parse_stacks)
from tests.support import BUILD, need_programs, run

pytestmark = pytest.mark.privileged

TOOL = "tests/lib/client_tool"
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


def test_samples_of_a_perf_event_are_whole(hooks, target):
    stacks = parse_stacks(trace("-f", hooks, "on_perf_event", target, env={**os.environ, "BURN": "1"}))
    busy = [stack for stack in stacks if "on_vertex" in stack.frames]
    assert len(busy) > 20
    assert_all_whole(busy, ON_VERTEX + "(;.*)?", len(busy))


def test_header_works_after_vmlinux_h(target, tmp_path):
    need_programs("bpftool")
    (tmp_path / "vmlinux.h").write_text(
        run("bpftool", "btf", "dump", "file", "/sys/kernel/btf/vmlinux", "format", "c").stdout)
    hooks = build_hooks("hooks.bpf.o", "-include", "vmlinux.h", "-Wno-missing-declarations")
    assert_all_whole(parse_stacks(trace("-f", hooks, "on_raw_tracepoint", target)), GETPPID, 1)


def test_living_process_need_not_be_followed(hooks, target):
    assert_all_whole(parse_stacks(trace(hooks, "on_raw_tracepoint", target, env=STOP)), GETPPID, 1)


def test_process_that_went_unfollowed_gets_a_reason_and_no_invented_frame(hooks, target):
    [stack] = parse_stacks(trace(hooks, "on_raw_tracepoint", target))
    assert stack.end == "no_module"
    assert re.fullmatch(r"\[\[unknown\]\](;[^;]+_\[k\])+", stack.frames)


def test_short_copy_says_that_it_was_truncated(hooks, target):
    [stack] = parse_stacks(trace("-f", "-s", 256, hooks, "on_raw_tracepoint", target))
    assert stack.end == "truncated"
    assert "on_vertex;hooked" in stack.frames and "main" not in stack.frames


def test_ten_thousand_processes_leak_nothing(hooks, target):
    text = trace("-fu", "-k", 1, "-n", 10000, hooks, "on_raw_tracepoint", target, env=STOP)
    assert_all_whole(parse_stacks(text), GETPPID, 10000)
    start, early, late, end = uses(text)
    # A table may have doubled in between. Keeping one allocation for each would take this much.
    assert late[0] - early[0] < 8000 * 32
    assert late[1] == early[1]
    assert end[1] == start[1]


def test_files_that_have_passed_are_closed(hooks, target):
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", target).stdout)[1])
    programs = [target.with_name(f"build-{number}") for number in range(600)]
    for number, program in enumerate(programs):
        program.write_bytes(target.read_bytes().replace(build_id, b"%020d" % number))
        program.chmod(0o755)
    text = trace("-fu", "-k", 1, "-n", len(programs), hooks, "on_raw_tracepoint", *programs, env=STOP)
    assert_all_whole(parse_stacks(text), GETPPID, len(programs))
    start, early, late, end = uses(text)
    assert late[1] - start[1] < 128 + 2 * os.cpu_count() + 20
    assert end[1] == start[1]


@pytest.mark.races
def test_two_handles_on_two_threads_have_no_race(hooks, target):
    # ThreadSanitizer cannot start where the kernel randomises many bits of an address.
    done = run(*ALONE, "setarch", "-R", BUILD / "races" / TOOL, "-2f", "-k", 600000, "-n", 100,
               hooks, "on_raw_tracepoint", target)
    assert done.stderr == ""
    # Each handle sees the processes of both threads.
    assert_all_whole(parse_stacks(done.stdout), GETPPID, 2 * 2 * 100)
