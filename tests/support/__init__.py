"""What the end-to-end tests share: running dwprof, building programs, and reading their output."""
from .cases import Case, assert_stacks
from .guests import GUESTS, Batch
from .needs import need_privileges, need_programs
from .perfscript import Frame, Sample, parse_script
from .processes import (BUILD, CFLAGS, COMMANDS, DWPROF, IN_SYSCALL, IS_SANITIZED, KEEP_FP, M32,
                        NO_CFI, PROGRAMS, ROOT, compile_c, dwprof, finish, info, make, run, samples,
                        start, stop, wait_for_recording, wait_for_samples, wait_until)
