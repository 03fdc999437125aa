"""Code that tempts an unwinder into a false frame or root. A stack is true, or says it is not."""
import platform
import re

import pytest

from tests.support import KEEP_FP, compile_c, dwprof, info, need_programs

pytestmark = [pytest.mark.privileged,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64's")]


def record(program):
    """The time of each user stack. One that is not whole starts with its reason, in brackets."""
    dwprof("record", "--no-debug-info", "-F", 4999, program)
    text = dwprof("report", "--format", "folded", "--user-only", "--no-inline").stdout
    stacks = [(stack.split(";", 1)[1].replace(".cold", ""), int(ns))
              for stack, ns in (line.rsplit(" ", 1) for line in text.splitlines())]
    # On a busy machine the ring may fill. Only the copies that were counted as cut may be so.
    facts = info()
    assert facts["stack_ends"]["truncated"] <= facts["shortened_copies"]
    return [(stack, ns) for stack, ns in stacks if not stack.startswith("[truncated]")]


def share(stacks, pattern):
    return (sum(ns for stack, ns in stacks if re.fullmatch(pattern, stack))
            / sum(ns for _, ns in stacks))


def others(stacks, pattern):
    """Those that are neither so, nor of the program's start and exit."""
    start_or_exit = r"\[no frames\]|(_dl_start_user|_start|ld-linux[^;]*)(?!.*;main;).*"
    return [stack for stack, _ in stacks if not re.fullmatch(f"{pattern}|{start_or_exit}", stack)]


@pytest.mark.parametrize("compiler, flags", [
    ("clang", ["-mretpoline"]),
    ("clang", ["-mretpoline", "-fuse-ld=lld", "-Wl,-z,retpolineplt"]),
    ("clang", ["-mretpoline", "-fuse-ld=lld", "-Wl,-z,retpolineplt,-z,now"]),
    ("gcc", ["-fcf-protection=none", "-mindirect-branch=thunk", "-mfunction-return=thunk"]),
    ("gcc", ["-fcf-protection=none", "-mindirect-branch=thunk-inline",
             "-mfunction-return=thunk-inline"]),
], ids=lambda value: value if isinstance(value, str) else value[-1])
def test_retpolines_keep_their_callers(compiler, flags):
    need_programs(compiler, "ld.lld")
    stacks = record(compile_c("targets/retpolines.c", "-fno-builtin", "-D__NO_INLINE__", *flags,
                              compiler=compiler))
    assert share(stacks, "_start;.*;main;dispatch(;[^;]+)?") > 0.9
    assert not others(stacks, r"_start;.*;main;dispatch(;[^;]+|;_dl_runtime_resolve.*)?")


@pytest.mark.parametrize("give_back", ["add %rdi,%rsp", "add $131072,%rsp"])
@pytest.mark.parametrize("push, pop", [
    ("", ""), ("push %rbx; .cfi_def_cfa_offset 16", "pop %rbx; .cfi_def_cfa_offset 8"),
], ids=["frameless", "framed"])
def test_stack_probe_gets_no_false_root_or_caller(give_back, push, pop):
    stacks = record(compile_c("targets/stack-probe.c", f'-DPUSH="{push}"', f'-DPOP="{pop}"',
                              f'-DGIVE_BACK="{give_back}"'))
    assert share(stacks, ".*;probe") > 0.5
    assert not others(stacks, r"_start;.*;main;loop(;probe|(;litter)*)|\[no_rule\];probe")


@pytest.mark.parametrize("flags", [[], KEEP_FP, ["-static"]], ids=["plain", "fp", "static"])
def test_landing_exception_shows_no_call_that_cannot_be(flags):
    stacks = record(compile_c("targets/exceptions.cc", *flags, compiler="g++"))
    theirs = r"(;(?!(main|catcher|middle|thrower)\b)[^;]+)*"
    true = rf"_start;.*;main(;catcher(;middle(;thrower)?)?)?{theirs}"
    # Only the landing may be short. How long that takes is up to the CPU: a tenth on some.
    landing = r"\[no_rule\](;middle|;thrower)?;_Unwind_(Resume|RaiseException)(;[^;]+)*"
    assert share(stacks, true) > 0.75
    assert not others(stacks, f"{true}|{landing}")
    assert not share(stacks, r"_start;.*;(main|catcher);_Unwind_(Resume|RaiseException)(;.*)?")
