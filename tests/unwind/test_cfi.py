"""Compiled rules against readelf's, wherever the CFI is kept.

A recording could not show this: where CFI is not found, code analysis gives the same stacks.
"""
import pathlib
import re

import pytest

from tests.support import BUILD, compile_c, need_programs, run

TOOL = BUILD / "tests/unwind/rules_tool"


def describe(columns, line):
    """A row of readelf's as the tool prints it: without what stays, and without the obvious."""
    row = dict(zip(columns, re.sub(r"r\d+ \((\w+)\)", r"\1+0", line).split()[1:]))
    if row.get("ra", "u") == "u":
        return ["root"]
    row["CFA"] = row["CFA"].replace("exp", "vexp")
    return [f"{name}={place}" for name, place in row.items()
            if place not in "us" and (name, place) != ("rsp", "v+0")]


def readelf_rules(path):
    """The rule at the first and the last address of every row."""
    rules, initial = {}, {}
    text = run("readelf", "--debug-dump=frames-interp", "--debug-dump=no-follow-links", path).stdout
    for block in text.split("\n\n"):
        head, *table = block.strip("\n").split("\n")
        if " CIE" not in head and " FDE " not in head:
            continue
        rows = [(int(line.split()[0], 16), describe(table[0].split()[1:], line))
                for line in table[1:]]
        if " CIE" in head:
            initial[head.split()[0]] = rows[0][1] if rows else None
        elif fde := re.search(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", head):
            start, end = int(fde[2], 16), int(fde[3], 16)
            rows = rows or [(start, initial[fde[1]])]
            for (first, rule), (after, _) in zip(rows, rows[1:] + [(end, None)]):
                if first < min(after, end):
                    rules[first] = rules[min(after, end) - 1] = rule
    return rules


def assert_rules(path, expected):
    lines = run(TOOL, path, input="".join(f"{address:x}\n" for address in expected)).stdout
    found = {int(line.split()[0], 16): line.split()[1:] for line in lines.splitlines()}
    wrong = {hex(address): (found[address], rule) for address, rule in expected.items()
             if found[address] != rule}
    assert not wrong, f"{len(wrong)} of {len(expected)} differ: {list(wrong.items())[:5]}"


def test_rules_are_readelfs_for_all_of_libc():
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    expected = readelf_rules(libc)
    assert len(expected) > 20000
    assert_rules(libc, expected)


def drop_section_headers():
    data = bytearray(pathlib.Path("prog").read_bytes())
    data[0x28:0x30] = bytes(8)  # e_shoff
    data[0x3c:0x40] = bytes(4)  # e_shnum and e_shstrndx
    pathlib.Path("prog").write_bytes(data)


DEBUG_FRAME = "-fno-asynchronous-unwind-tables"
SPLIT = "objcopy --only-keep-debug {} prog prog.debug && strip prog && "
LINK = "objcopy --add-gnu-debuglink=prog.debug prog"
HIDING_PLACES = {
    "bfd": ("-fuse-ld=bfd", ""),
    "gold": ("-fuse-ld=gold", ""),
    "lld": ("-fuse-ld=lld", ""),
    "mold": ("-fuse-ld=mold", ""),
    "no-eh-frame-hdr": ("-Wl,--no-eh-frame-hdr", ""),
    "no-eh-frame-hdr-gold": ("-fuse-ld=gold -Wl,--no-eh-frame-hdr", ""),
    "no-section-headers": ("", None),
    "no-section-headers-lld": ("-fuse-ld=lld", None),
    "no-section-headers-mold": ("-fuse-ld=mold", None),
    "no-section-headers-non-pie": ("-no-pie", None),
    "static": ("-static", ""),
    "debug-frame": (DEBUG_FRAME, ""),
    "zlib": (DEBUG_FRAME, "objcopy --compress-debug-sections=zlib prog"),
    "zlib-gnu": (DEBUG_FRAME, "objcopy --compress-debug-sections=zlib-gnu prog"),
    "zstd": (DEBUG_FRAME, "objcopy --compress-debug-sections=zstd prog"),
    "debug-file": (DEBUG_FRAME, SPLIT.format("") + LINK),
    "debug-file-zstd": (DEBUG_FRAME, SPLIT.format("--compress-debug-sections=zstd") + LINK),
    "gnu-debugdata": (DEBUG_FRAME, SPLIT.format("") + "xz prog.debug && "
                      "objcopy --add-section .gnu_debugdata=prog.debug.xz prog"),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_cfi_is_found(place):
    need_programs("mold", "ld.lld", "xz")
    flags, hide = HIDING_PLACES[place]
    # It has enough functions that compression pays: objcopy leaves a section as it is otherwise.
    program = compile_c("targets/waiters.c", *flags.split())
    expected = readelf_rules("prog")
    assert len(expected) > 60
    if hide is None:
        drop_section_headers()
    else:
        run("sh", "-c", hide)
    assert_rules(program, expected)


def test_entries_are_found_through_the_index():
    """Going through the table would end at its first FDE, whose length is made 0."""
    program = compile_c("targets/waiters.c")
    expected = readelf_rules("prog")
    table = re.search(r"\.eh_frame +\w+ +\w+ (\w+)", run("readelf", "-SW", "prog").stdout)[1]
    first = re.search(r"^(\w+) .* FDE .* pc=(\w+)\.\.(\w+)", run("readelf", "-wf", "prog").stdout,
                      re.M)
    offset, start, end = (int(number, 16) for number in first.groups())
    with open("prog", "r+b") as file:
        file.seek(int(table, 16) + offset)
        file.write(bytes(4))
    assert_rules(program, {at: rule for at, rule in expected.items() if not start <= at < end})


def test_a_table_that_is_read_in_parts_gives_the_same_rules():
    """Each FDE is padded to 3 KB, so that they straddle the parts, and the table has 600 KB."""
    functions = (f".cfi_startproc\n.rept 3000\n.cfi_escape 0\n.endr\nnop\n"
                 f".cfi_def_cfa_offset {8 * number}\nret\n.cfi_endproc\n"
                 for number in range(2, 202))
    pathlib.Path("large.s").write_text("".join(functions))
    run("gcc", "-shared", "-nostdlib", "large.s", "-o", "large.so")
    expected = readelf_rules("large.so")
    assert len(expected) == 400
    assert_rules(pathlib.Path("large.so").resolve(), expected)
