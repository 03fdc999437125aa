"""A signal's handler after a stack overflow. test_programs.py records that of a small stack."""
import re

import pytest

from tests.support import CFLAGS, PROGRAMS, Case, dwprof, run, samples

pytestmark = pytest.mark.privileged

SOURCE = PROGRAMS / "overflow.c"


def test_stack_that_is_too_large_to_copy_has_its_size_and_innermost_frames():
    Case(SOURCE).shell("build")
    summary = dwprof("record", "-F", 49, "--", "./prog", "main").stderr
    needed = int(re.search(r"the deepest needs (\d+) bytes", summary)[1])
    assert abs(needed - (16 << 20)) < 256 << 10
    assert "fibre" not in summary
    # Frames of 32 KiB and a little, in a copy of 8 MiB.
    assert max(sample.folded.count("descend;") for sample in samples("dwprof.data")) in (255, 256)


def test_stack_command_goes_on_to_the_stack_that_overflowed(spawn):
    run("gcc", *CFLAGS, "-fno-stack-clash-protection", "-pthread", "-DBUSY_MS=100000",
        "-DATTACHED", SOURCE, "-o", "prog")
    process = spawn("./prog")
    process.stdout.readline()
    text = dwprof("stack", "-p", process.pid).stdout
    assert "not whole" not in text
    assert re.search(r"handler.*descend.*work", text, re.S)
