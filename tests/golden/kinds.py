"""The golden recordings: how each was made, and how it is read."""
import pathlib
from typing import NamedTuple

HERE = pathlib.Path(__file__).resolve().parent
SYMFS = HERE / "symfs"

VIEWS = {"script": ["script", "-F", "+pid,+srcline"], "folded": ["report", "--format", "folded"]}


class Kind(NamedTuple):
    name: str
    arguments: str  # of `dwprof record`
    guest: str = "amd64-6.1"
    binary: str = ""  # that is kept in SYMFS, to unwind the recording again
    report_flags: tuple = ()

    @property
    def recording(self):
        return HERE / f"{self.name}.data"

    def expected(self, view):
        return HERE / f"{self.name}.{view}"

    def command(self, view):
        return [*VIEWS[view], "-i", self.recording, *(["--symfs", SYMFS] if self.binary else []),
                *(self.report_flags if view == "folded" else [])]


KINDS = [
    Kind("cpu", "-F 499 -- ./chores"),
    Kind("off-cpu", "-F 199 --off-cpu --wakers -- ./chores", report_flags=("--wall", "--state")),
    Kind("tracepoint", "-e syscalls:sys_enter_write -- ./chores"),
    Kind("lua", "-F 49 -- ./luajit chores.lua"),
    Kind("raw-stacks", "-F 499 --raw-stacks -- ./chores-static", binary="chores-static"),
    Kind("arm64", "-F 499 -- ./chores", guest="arm64-6.1"),
    Kind("jit", "-F 499 -- ./generated"),
    Kind("uprobe", "-e uprobe:./chores:descend -- ./chores"),
]
