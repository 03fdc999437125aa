"""Samples that fall while the kernel is replacing the registers or the memory of a thread."""
import collections
import re

import pytest

from tests.support import DWPROF, compile_c, info, run, samples

pytestmark = pytest.mark.privileged


def record(mode, kernel_function):
    """The user stacks of the samples that are within a function of the kernel."""
    compile_c("targets/moments.c", "-static")
    # A thread's own events end early in its exit, so record all of a new PID namespace.
    run("unshare", "--pid", "--fork", "--mount-proc",
        DWPROF, "record", "-a", "-F", 4000, "--", "./prog", mode)
    ends = info()["stack_ends"]
    assert ends["root"] + ends["kernel_only"] >= 0.97 * sum(ends.values()), ends
    return collections.Counter(
        sample.folded for sample in samples("dwprof.data", "--no-inline")
        if sample.comm == "prog"
        and any(frame.in_kernel and kernel_function in frame.symbol for frame in sample.frames))


def others(stacks, expected):
    assert sum(stacks.values()) >= 10
    return {stack: count for stack, count in stacks.items() if not re.fullmatch(expected, stack)}


def test_sample_in_exec_has_the_old_stack_the_new_one_or_none():
    # For a moment the registers are still the old program's, and its memory is gone.
    assert not others(record("exec", "sys_execve"),
                      r"|_start|(_start;.*;main;again;\w*execl;)?\w*execve")


def test_sample_in_exit_has_its_stack_until_the_memory_is_gone():
    stacks = record("exit", "sys_exit_group")
    assert not others(stacks, r"|_start;.*;(main;leave|exit;__run_exit_handlers);_[eE]xit")


def test_sample_in_sigreturn_has_the_interrupted_stack():
    stacks = record("signal", "sys_rt_sigreturn")
    # For a few instructions, the kernel has restored only some of the registers.
    assert sum(others(stacks, r"_start;.*;main;storm;.*").values()) <= 0.1 * sum(stacks.values())
