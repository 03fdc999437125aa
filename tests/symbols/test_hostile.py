"""Files that are made to cost far more than their size."""
import pathlib
import struct

from tests.support import BUILD, run
from tests.symbols.naming import ask, functions

# One unit of DWARF 4, whose functions all have the same list of ranges.
SHARED_RANGES = """
    .globl _start; .type _start, @function
_start: .fill 16, 1, 0; .size _start, 16
    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x55, 0x17, 0, 0  /* compile_unit, with ranges */
    .byte 2, 0x2e, 0, 0x55, 0x17, 0, 0  /* subprogram, with ranges */
    .byte 0
    .section .debug_info
    .long 2f - 1f
1:  .short 4; .long 0; .byte 8
    .byte 1; .long 0
    .rept {count}; .byte 2; .long 0; .endr
    .byte 0
2:  .section .debug_ranges
    .quad -1, 0
    .rept {count}; .quad _start, _start + 16; .endr
    .quad 0, 0
"""


def test_functions_that_share_a_list_of_ranges_take_little_memory():
    def peak_kib(count):
        pathlib.Path("shared.s").write_text(SHARED_RANGES.format(count=count))
        run("gcc", "-nostdlib", "-static", "shared.s", "-o", "prog")
        [name], said = ask("prog", functions("prog")["_start"][:1], launcher=["time", "-f", "%M"])
        assert name.function == "_start"
        return int(said.split()[-1])

    assert peak_kib(3000) - peak_kib(1) < 64 * 1024


def test_file_with_thousands_of_segments_is_refused():
    header = struct.pack("<7s9xHHIQQQI6H", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 0, 0, 64, 56, 5000,
                         0, 0, 0)
    pathlib.Path("prog").write_bytes(header + struct.pack("<II6Q", 1, 5, 0, 0, 0, 1, 1, 1) * 5000)
    done = run(BUILD / "tests/symbols/names_tool", "prog", status=1)
    assert "more than 1024 segments" in done.stderr
