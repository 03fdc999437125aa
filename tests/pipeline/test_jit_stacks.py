"""Generated code that is hard to unwind: it is replaced, or bends the calling convention."""
import collections
import re

import pytest

from tests.support import DWPROF, compile_c, finish, samples, wait_for_samples

pytestmark = pytest.mark.privileged

GENERATED = r";\[perf-\d+\.map\]"
REPLACED = rf"_start;.*;main;first;second;third;fourth;fifth{GENERATED}(;work)?"


def build(tmp_path_factory, name):
    return compile_c(f"targets/{name}.c", "-static", output=tmp_path_factory.mktemp(name) / name)


@pytest.fixture(scope="module")
def replaced_code(tmp_path_factory):
    return build(tmp_path_factory, "replaced-code")


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return build(tmp_path_factory, "generated-shapes")


def record(spawn, command, count, *flags):
    """The stacks that have generated code, in their order."""
    pid = int(spawn(*command).stdout.readline())
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-p", pid, *flags)
    wait_for_samples(recorder, count)
    recorder.terminate()
    finish(recorder)
    return [sample.folded for sample in samples() if "[perf-" in sample.folded]


def others(stacks, pattern):
    assert len(stacks) > 20
    return collections.Counter(stack for stack in stacks if not re.fullmatch(pattern, stack))


@pytest.mark.parametrize("means, role", [("mprotect", "leaf"), ("rwx", "leaf"), ("mmap", "caller"),
                                         ("rwx", "caller")])
def test_replaced_code_is_unwound_as_it_was_at_the_sample(spawn, replaced_code, means, role):
    stacks = record(spawn, [replaced_code, means, role], 600)
    # The BPF program finds callers only once it has been told where generated code is.
    assert not others(stacks[len(stacks) // 2:] if role == "caller" else stacks, REPLACED)


def test_replaced_code_skips_no_caller_without_bpf(spawn, replaced_code):
    stacks = record(spawn, [replaced_code, "rwx", "leaf"], 600, "--backend", "perf")
    assert not others(stacks, f"{REPLACED}|{GENERATED[1:]}")


@pytest.mark.parametrize("shape, depth", [("throws", 1), ("endless", 1), ("rethrows", 2),
                                          ("handles", 2), ("dispatches", 2), ("subroutines", 3)])
def test_habit_of_a_compiler_keeps_every_caller(spawn, shapes, shape, depth):
    stacks = record(spawn, [shapes, shape], 50)
    assert not others(stacks, rf"_start;.*;main;run({GENERATED}){{{depth}}}")
