"""What the end-to-end tests share: running dwprof, building programs, and reading their output."""
from .needs import need_privileges, need_programs
from .perfscript import Frame, Sample, parse_script
from .processes import (BUILD, DWPROF, PROGRAMS, ROOT, compile_c, dwprof, info, run, samples,
                        start, stop, wait_until)

__all__ = [
    "BUILD", "DWPROF", "PROGRAMS", "ROOT", "Frame", "Sample", "compile_c", "dwprof", "info",
    "need_privileges", "need_programs", "parse_script", "run", "samples", "start", "stop",
    "wait_until",
]
