"""Asks dwprof, and independent tools, what the addresses of a file are."""
import json
import os
import re
from typing import NamedTuple

from tests.support import BUILD, PROGRAMS, need_programs, run

SOURCES = PROGRAMS / "names"


class Name(NamedTuple):
    function: str
    start: int
    inlined: list  # the innermost first
    lines: list  # one more than there are inlined functions, or none


def ask(binary, addresses, symfs=None, launcher=(), **options):
    """Returns dwprof's name for each address, and its warnings."""
    done = run(*launcher, BUILD / "tests/symbols/names_tool", os.path.abspath(binary),
               *filter(None, [symfs]),
               input="".join(f"{address:x}\n" for address in addresses), **options)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert len(rows) == len(addresses)
    return [Name(row[0], int(row[1], 16), row[2:-2:2], row[3::2]) for row in rows], done.stderr


def functions(binary):
    """From nm: the addresses of each function, by its name."""
    rows = re.findall(r"^(\w+) (?:(\w{8,}) )?[tTW] (.+)$", run("nm", "-S", binary).stdout, re.M)
    return {name: range(int(start, 16), int(start, 16) + int(size or "0", 16))
            for start, size, name in rows}


def ask_llvm(binary, addresses):
    """The levels of each address, the innermost first."""
    need_programs("llvm-symbolizer")
    text = run("llvm-symbolizer", "--no-demangle", "--output-style=JSON", f"--obj={binary}",
               input="".join(f"{address:#x}\n" for address in addresses)).stdout
    return [json.loads(line)["Symbol"] for line in text.splitlines()]


def place(text):
    """Line 0 stands for no line, in whichever file."""
    return None if text.endswith(":0") else os.path.normpath(text)


def assert_agrees_with_llvm(binary, reference=None, addresses=None):
    """Compares every byte of code. `reference` is the same program in a form that LLVM can read."""
    reference = reference or binary
    addresses = addresses or sorted({at for code in functions(reference).values() for at in code})
    names, warnings = ask(binary, addresses)
    assert warnings == ""
    for address, name, levels in zip(addresses, names, ask_llvm(reference, addresses)):
        lines = [place(f"{level['FileName']}:{level['Line']}") for level in levels]
        inlined = [level["FunctionName"] for level in levels[:-1]]
        assert (name.inlined, [*map(place, name.lines)]) == (inlined, lines), hex(address)
    assert max(len(name.inlined) for name in names) >= 2
