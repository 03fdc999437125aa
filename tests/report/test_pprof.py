"""What collectors and compilers demand of a pprof profile."""
import pathlib
import re

import pytest

from tests.report import known
from tests.support import PROGRAMS, ROOT, compile_c, dwprof, need_programs
from tests.support.pprof import Profile


def export(*flags):
    dwprof("report", "-o", "x.pprof", *flags)
    return Profile(pathlib.Path("x.pprof").read_bytes())


@pytest.mark.privileged
@pytest.mark.parametrize("command", ["gcc", "gcc -flto", "gcc -gsplit-dwarf", "clang"])
def test_recording_holds_the_line_on_which_each_function_begins(command):
    compiler, *flags = command.split()
    need_programs(compiler)
    source = PROGRAMS / "targets/start_lines.cc"
    program = compile_c(source, "-fno-exceptions", *flags, compiler=compiler)
    dwprof("record", "--", program)
    program.unlink()
    expected = {mark[1]: number for number, line in enumerate(source.read_text().splitlines(), 1)
                if (mark := re.search(r"// begins (\w+)", line))}
    found = {(name, function.start_line) for function in export().functions
             for name in expected if re.search(rf"\b{name}\b", function.name)}
    assert found == set(expected.items())


@pytest.mark.parametrize("name", ["cpu", "off-cpu", "tracepoint", "lua", "arm64"])
@pytest.mark.parametrize("flags", [[], ["--user-only", "--max-stack", "2"]])
def test_collectors_accept_the_export(name, flags):
    profile = export("-i", ROOT / f"tests/golden/{name}.data", *flags)
    assert profile.samples
    profile.assert_collectors_accept()


def test_collectors_accept_awkward_names():
    profile = export("-i", known.write())
    profile.assert_collectors_accept()
    assert profile.mappings[0].file == "/bin/app"


@pytest.mark.parametrize("events, types", [
    (["cpu-clock:u"], "samples/count cpu/nanoseconds"),
    (["cycles"], "samples/count cpu_cycles/count"),
    (["page-faults"], "samples/count page_faults/count"),
    (["cpu-clock", "task-clock"],
     "samples/count cpu/nanoseconds task_clock_samples/count task_clock/nanoseconds")])
def test_types_are_distinct_and_those_of_the_cpu_say_so(events, types):
    """Pyroscope files a profile under CPU if the name of a type has "cpu" in it."""
    pathlib.Path("in.txt").write_text("".join(
        f"app 10 1.000000: 1000 {event}:\n\t1000 main (/bin/app)\n\n" for event in events))
    profile = export("-i", "in.txt")
    assert profile.types == types.split()
    assert profile.period_type == profile.types[1]
