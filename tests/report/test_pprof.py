"""What collectors and compilers demand of a pprof profile."""
import pathlib
import re

import pytest

from tests.support import PROGRAMS, compile_c, dwprof, need_programs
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
