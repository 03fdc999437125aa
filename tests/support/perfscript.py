"""Reads `perf script` text, whichever tool printed it."""
import functools
import os
import re
from typing import NamedTuple

HEADER = re.compile(r"(.*?)\s+(?:\d+/)?(\d+) +(?:\[\d+\] +)?(\d+\.\d+): +(?:(\d+) +)?(\S+):")
FRAME = re.compile(r"\s+([0-9a-f]+) (.*?)(?:\+0x[0-9a-f]+)? \(((?:[^()]|\([^()]*\))*)\)")
END = re.compile(r"\s+0 \[(?!unknown)(\w+)\] \(\[unknown\]\)")
KERNEL_BASE = 0xFFFF000000000000


class Frame(NamedTuple):
    address: int
    symbol: str
    module: str

    @property
    def in_kernel(self) -> bool:
        return self.address >= KERNEL_BASE

    @property
    def label(self) -> str:
        """The symbol, or the module's file name in brackets where there is none."""
        if self.symbol != "[unknown]":
            return self.symbol
        return "[" + os.path.basename(self.module).strip("[]") + "]"


class Sample(NamedTuple):
    comm: str
    tid: int
    time: float
    period: int
    event: str
    frames: list[Frame]  # leaf first
    end: str = ""  # why the stack is not whole, if the text has dwprof's field `end`

    @property
    def user_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if not frame.in_kernel]

    @property
    def folded(self) -> str:
        """The user stack, root first, joined by semicolons."""
        return ";".join(frame.label for frame in reversed(self.user_frames))


@functools.lru_cache(maxsize=1 << 16)
def parse_frame(line: str) -> Frame | None:
    """Most lines of a recording's text are repeated many times."""
    found = FRAME.fullmatch(line)
    return Frame(int(found[1], 16), found[2], found[3]) if found else None


def parse_script(text: str) -> list[Sample]:
    """Takes perf's default fields, with call chains. Any other line is an error."""
    samples: list[Sample] = []
    for line in text.split("\n"):
        if samples and line.endswith("] ([unknown])") and (end := END.fullmatch(line)):
            samples[-1] = samples[-1]._replace(end=end[1])
        elif line.startswith("\t") and samples and (frame := parse_frame(line)):
            samples[-1].frames.append(frame)
        elif head := HEADER.match(line):
            samples.append(Sample(head[1].strip(), int(head[2]), float(head[3]),
                                  int(head[4] or 1), head[5], []))
        elif line and not line.startswith("#"):
            raise ValueError(f"not a line of script text: {line!r}")
    return samples
