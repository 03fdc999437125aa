"""Runs whichever perf is in PATH, and gives its script text as perf 6.1 would print it."""
import functools
import os
import re
from typing import Any

from .processes import run

MAPPING = re.compile(r"_MMAP2? \d+/\d+: \[(\w+)\((\w+)\) @ (\w+).*\]: \S+ (/[^/]|\[vdso)")


@functools.cache
def perf_version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", run("perf", "version").stdout)[:2]))


def with_narrow_ids(text: str, listing: str) -> str:
    """Later versions print a pid or tid in 7 columns, and 6.1 in 5."""
    narrow = {}
    for pid, tid in set(re.findall(r"^ *(-?\d+)/(-?\d+)", listing, re.MULTILINE)):
        narrow[f"{pid:>7}/{tid:<7} "] = f"{pid:>5}/{tid:<5} "
        narrow |= {f"{id:>7} ": f"{id:>5} " for id in (pid, tid)}
    first_in_line = rf"^(?!\t)(.*?)({'|'.join(narrow)})"
    return re.sub(first_in_line, lambda found: found[1] + narrow[found[2]], text,
                  flags=re.MULTILINE)


def with_file_offsets(text: str, listing: str) -> str:
    """Later versions print virtual addresses in a call chain, and 6.1 offsets in files."""
    mappings = [[int(number, 16) for number in found[:3]] for found in MAPPING.findall(listing)]

    def in_file(found: re.Match[str]) -> str:
        address = int(found[1], 16)
        offsets = (address - start + offset for start, size, offset in reversed(mappings)
                   if start <= address < start + size)
        return f"\t{next(offsets, address):16x}"

    return re.sub(r"^\t *([0-9a-f]+)\b(?!.*\(\[unknown\]\)$)", in_file, text, flags=re.MULTILINE)


def perf_script(*flags: str, path: str | os.PathLike[str] = "perf.data", quiet: bool = False,
                **options: Any) -> str:
    """Inlined frames come only with --inline: 6.1 has none in the kernel's chains, and 7.2 has.

    With `quiet`, perf must have nothing to warn of.
    """
    def script(*words: str) -> str:
        done = run("perf", "script", "-i", path, *words, text=False, **options)
        assert not (quiet and done.stderr), done.stderr
        return bytes(done.stdout).decode()

    text = script("--no-inline", *flags)
    if perf_version() <= (6, 1):
        return text
    listing = script("--show-mmap-events", "--hide-call-graph", "-F", "pid,tid")
    return with_file_offsets(with_narrow_ids(text, listing), listing)
