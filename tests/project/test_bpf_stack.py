"""Linux 6.1 counts a BPF program's stack more strictly than later kernels, and would refuse it."""
import re

import pytest

from tests.support import BUILD, need_programs, run

LIMIT = 512
UNIT = 32


def frame_size(code):
    """The lowest offset from the frame pointer, r10, that is used or whose address is taken."""
    offsets = re.findall(r"r10 - (\w+)", code) + re.findall(r"= r10\n.*\+= -(\w+)", code)
    return -(-max([1, *(int(offset, 0) for offset in offsets)]) // UNIT) * UNIT


@pytest.mark.parametrize("name", ["bpf/sampler", "bpf/probes", "bpf/switches", "bpf/sleepers",
                                  "examples/opens", "tests/lib/hooks"])
def test_each_program_fits_with_any_callback(name):
    """A function that a program calls may in turn call one with the smallest of frames."""
    need_programs("llvm-objdump")
    text = run("llvm-objdump", "-d", BUILD / f"obj/{name}.bpf.o").stdout
    callbacks, programs = [0], []
    for section in text.split("Disassembly of section ")[1:]:
        sizes = [frame_size(code) for code in re.split(r"^\w+ <[a-z]\w*>:$", section, flags=re.M)]
        (callbacks if section.startswith(".text:") else programs).extend(sizes)
    assert UNIT < max(programs) <= LIMIT - max(callbacks) - UNIT
