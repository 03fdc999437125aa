"""Go's stacks, with and without symbols and CFI, across its switches to other stacks."""
import collections
import os
import re

import pytest

from tests.support import PROGRAMS, dwprof, info, need_programs, run, samples

pytestmark = pytest.mark.privileged


def build(name, *flags):
    need_programs("go")
    run("go", "build", *flags, "-o", os.path.abspath("prog"), cwd=PROGRAMS / "go" / name,
        env={"HOME": os.getcwd(), **os.environ, "GO111MODULE": "off"})


def record(name, *flags):
    """Builds and records a program. Gives its stacks, without the wrappers between Go's ABIs."""
    build(name, *flags)
    dwprof("record", "-F", 2000, "--", "./prog")
    ends = info()["stack_ends"]
    assert ends["root"] + ends["kernel_only"] >= 0.98 * sum(ends.values()), ends
    return collections.Counter(sample.folded.replace(".abi0", "")
                               for sample in samples("dwprof.data", "--no-inline"))


def assert_callers(stacks, function, callers):
    """There are samples within `function`, and nearly all have just these callers."""
    within = {stack: count for stack, count in stacks.items() if function in stack.split(";")}
    right = sum(count for stack, count in within.items()
                if re.match(f"{callers};{re.escape(function)}(;|$)", stack))
    assert right >= max(3, 0.95 * sum(within.values())), within or stacks


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["whole", "stripped"])
def test_goroutine_is_found_from_the_vdso_the_system_stack_and_a_handler(flags):
    stacks = record("pure", *flags)
    goroutine = r"runtime.goexit;main.main.func1(;main.descend){20}"
    assert_callers(stacks, "main.spin", goroutine)
    assert_callers(stacks, "time.now", goroutine + ";main.clock;time.Now(;time.runtimeNow)?")
    assert_callers(stacks, "runtime.callers.func1", goroutine + ";main.trace;.*systemstack")
    assert_callers(stacks, "runtime.sigtramp", goroutine + ";.*;runtime.sigreturn[^;]*")
    assert any(re.search(r"main.clock;time.Now;(time.runtimeNow;)?time.now;.", stack)
               for stack in stacks)


def test_stack_goes_from_go_to_c_and_back_twice():
    stacks = record("cgo")
    to_c = r";main._Cfunc_\w+;runtime.cgocall;runtime.asmcgocall(;_cgo_\w+)?"
    outer = "runtime.goexit;runtime.main;main.main" + to_c + ";c_outer"
    callback = outer + r";callback;crosscall2;runtime.cgocallback;.*;main.callback"
    assert_callers(stacks, "c_spin", outer)
    assert_callers(stacks, "main.spin", callback)
    assert_callers(stacks, "c_inner", callback + to_c)


GROWING = (r"runtime.goexit;(main.main.\w+;)?main.(first(;main.wide)*|second(;main.narrow)*)"
           r"(;runtime.\w+)*;runtime.morestack;runtime.newstack")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]], ids=["whole", "stripped"])
def test_growth_of_a_stack_is_under_the_functions_that_needed_it(flags):
    stacks = record("growth", *flags)
    assert_callers(stacks, "runtime.copystack",
                   rf"({GROWING}(;runtime.newstack)?|.*;runtime.shrinkstack)")
    for stack in stacks:
        names = set(stack.split(";"))
        assert not (names & {"main.first", "main.wide"} and names & {"main.second", "main.narrow"})
        if "runtime.schedule" in names:
            assert not any(name.startswith("main.") for name in names), stack


def test_growth_is_not_called_whole_when_the_goroutine_was_not_copied():
    build("growth")
    dwprof("record", "--backend", "perf", "-F", 2000, "--", "./prog")
    growing = [sample for sample in samples("dwprof.data", "--no-inline")
               if re.match(r"(\[\w+\];)?runtime.morestack.*;runtime.copystack", sample.folded)]
    assert info()["stack_ends"]["truncated"] >= len(growing) > 20
