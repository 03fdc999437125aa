"""A compiler's objects, with their sections' addresses filled in as LLVM's JIT does."""
import lzma
import pathlib
import struct

import pytest

from tests.support import BUILD, need_programs, run

SOURCE = """void other(void);
void first(void) { other(); other(); }

void second(void) { other(); other(); other(); }
"""
SHF_ALLOC = 2
SECTION_SPACING = 0x1000


def load_sections(path, base):
    """Gives each section an address, by its number."""
    data = bytearray(path.read_bytes())
    word, table_field, count_field = ("<Q", 0x28, 0x3a) if data[4] == 2 else ("<I", 0x20, 0x2e)
    [table] = struct.unpack_from(word, data, table_field)
    header_size, count = struct.unpack_from("<HH", data, count_field)
    for number in range(count):
        flags_field = table + number * header_size + 8
        if struct.unpack_from(word, data, flags_field)[0] & SHF_ALLOC:
            struct.pack_into(word, data, flags_field + struct.calcsize(word),
                             base + number * SECTION_SPACING)
    path.write_bytes(data)


def make_object(target, base, *flags):
    """Returns what the tool should print of jit.o, by llvm-readelf's list of its symbols."""
    need_programs("clang", "llvm-readelf")
    pathlib.Path("jit.c").write_text(SOURCE)
    run("clang", f"--target={target}", "-O1", "-g", "-ffunction-sections", *flags, "-c", "jit.c")
    symbols = [line.split() for line in run("llvm-readelf", "-s", "jit.o").stdout.splitlines()]
    load_sections(pathlib.Path("jit.o"), base)
    return [f"{start:x} {words[2]} {words[7]} {start:x} {dict(first=2, second=4)[words[7]]}"
            for words in symbols if "FUNC" in words
            for start in [base + int(words[6]) * SECTION_SPACING]]


def functions(path):
    return run(BUILD / "tests/modules/object_tool", path).stdout.splitlines()


@pytest.mark.parametrize("target, base, flags", [
    ("x86_64-linux", 0x7f12_3400_0000, []),
    ("x86_64-linux", 0x7f12_3400_0000, ["-mcmodel=large", "-gdwarf-4"]),
    ("aarch64-linux", 0x7f_1234_0000, ["-funwind-tables"]),
    ("aarch64-linux", 0x7f_1234_0000, ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]),
    ("i686-linux", 0xe123_0000, []),
    ("thumbv7-linux-gnueabihf", 0xe123_0000, []),
])
def test_relocatable_object_has_its_names_cfi_and_lines(target, base, flags):
    expected = make_object(target, base, *flags)
    assert len(expected) == 2 and functions("jit.o") == expected


def test_packed_object_is_inflated():
    need_programs("llvm-objcopy")
    expected = make_object("x86_64-linux", 0x4000_0000, "-fno-asynchronous-unwind-tables")
    pathlib.Path("packed").write_bytes(lzma.compress(pathlib.Path("jit.o").read_bytes(), preset=0))
    run("clang", "--target=x86_64-linux", "-c", "-x", "c", "/dev/null", "-o", "empty.o")
    run("llvm-objcopy", "--add-section=.gnu_debugdata=packed", "empty.o", "outer.o")
    assert functions("outer.o") == expected
