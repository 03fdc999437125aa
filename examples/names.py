#!/usr/bin/env python3
"""Names a stack of addresses through ctypes, with inlined functions and lines.

    names.py PID ADDRESS...

In a bcc tool, `names.stack(pid, list(traces.walk(stack_id)))` takes the place of `b.sym()`.
"""
import ctypes as c
import os
import sys
from typing import NamedTuple, Sequence


class CFrame(c.Structure):
    """struct dwprof_frame. It may grow, so it is only ever reached through a pointer."""


CFrame._fields_ = [
    ("next", c.POINTER(CFrame)), ("address", c.c_uint64), ("kind", c.c_int), ("flags", c.c_uint32),
    ("function", c.c_char_p), ("symbol", c.c_char_p), ("function_offset", c.c_uint64),
    ("module", c.c_char_p), ("module_offset", c.c_uint64),
    ("build_id", c.c_void_p), ("build_id_size", c.c_size_t),
    ("file", c.c_char_p), ("line", c.c_uint32)]

lib = c.CDLL("libdwprof.so.0", use_errno=True)
lib.dwprof_new.argtypes, lib.dwprof_new.restype = [c.c_void_p], c.c_void_p
lib.dwprof_free.argtypes, lib.dwprof_free.restype = [c.c_void_p], None
lib.dwprof_error.argtypes, lib.dwprof_error.restype = [c.c_void_p], c.c_char_p
lib.dwprof_name.argtypes = [c.c_void_p, c.c_int, c.POINTER(c.c_uint64), c.c_size_t, c.c_void_p,
                            c.POINTER(c.POINTER(CFrame))]


class Frame(NamedTuple):
    function: str
    module: str
    file: str
    line: int


class Names:
    def __init__(self) -> None:
        self.handle = lib.dwprof_new(None)
        if not self.handle:
            raise OSError(c.get_errno(), os.strerror(c.get_errno()))

    def __del__(self) -> None:
        lib.dwprof_free(self.handle)

    def stack(self, pid: int, addresses: Sequence[int]) -> list[Frame]:
        """The frames are copies, since the library's last only until its next call."""
        array = (c.c_uint64 * len(addresses))(*addresses)
        pointer = c.POINTER(CFrame)()
        status = lib.dwprof_name(self.handle, pid, array, len(array), None, c.byref(pointer))
        if status < 0:
            raise OSError(-status, os.fsdecode(lib.dwprof_error(self.handle)))
        frames = []
        while pointer:
            at = pointer.contents
            frames.append(Frame(os.fsdecode(at.function), os.fsdecode(at.module),
                                os.fsdecode(at.file), at.line))
            pointer = at.next
        return frames


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        print(*Names().stack(int(sys.argv[1]), [int(word, 16) for word in sys.argv[2:]]), sep="\n")
    except (OSError, ValueError) as error:
        sys.exit(f"names.py: {error}")
