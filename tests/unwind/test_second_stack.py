"""A call on a second stack, where BPF is not at work. test_programs.py has the rest."""
import pytest

from tests.support import CFLAGS, KEEP_FP, PROGRAMS, Case, dwprof, info, run, samples

pytestmark = pytest.mark.privileged


@pytest.mark.parametrize("size", ["", ",16384"])
def test_perf_backend_says_that_the_first_stack_is_not_copied(size):
    Case(PROGRAMS / "second-stack.c").shell("build")
    summary = dwprof("record", "--backend", "perf", "--call-graph", f"dwarf{size}", "./prog").stderr
    cut = [sample for sample in samples("dwprof.data", "--no-inline")
           if sample.folded.endswith("call_on_stack;outer;inner;spin")]
    assert info()["stack_ends"]["truncated"] >= len(cut) > 20
    assert "--backend bpf" in summary and "--call-graph" not in summary


@pytest.mark.parametrize("name", ["second-stack", "second-stack-nested", "second-stack-heap"])
def test_stack_command_goes_on_to_the_first_stack(spawn, name):
    source = PROGRAMS / f"{name}.c"
    run("gcc", *CFLAGS, *(KEEP_FP if "heap" in name else []), "-pthread", "-DBUSY_MS=100000",
        "-DATTACHED", source, "-o", "prog")
    process = spawn("./prog")
    process.stdout.readline()
    text = dwprof("stack", "-p", process.pid).stdout
    assert "not whole" not in text
    assert text.count("call_on_stack") == (2 if "nested" in name else 1)
    assert ("worker" if "nested" in name else "main") in text.split("call_on_stack")[-1]
