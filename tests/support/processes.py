"""Runs dwprof, compilers and other programs."""
import contextlib
import functools
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess
import time

import pytest

from .cache import build_once
from .perfscript import parse_script

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
DWPROF = BUILD / "dwprof"
COMMANDS = re.findall(r'{ "(\w+)", \1_main,', (ROOT / "cli/main.c").read_text())
IS_SANITIZED = DWPROF.exists() and b"__asan_init" in DWPROF.read_bytes()
PROGRAMS = ROOT / "tests" / "programs"

# No frame pointers, and a frame for every call.
CFLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-D_GNU_SOURCE",
          f"-I{PROGRAMS}"]
KEEP_FP = ["-DKEEP_FP", "-fno-omit-frame-pointer"]
# The kernel's headers serve both sizes, and only gcc-multilib links them for -m32.
M32 = ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"]
NO_CFI = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]

# Flags that make a compiler read or write no other file.
PLAIN_FLAG = re.compile(r"-([DOm].*|f(?!profile|.*[./]).*|g(\d|dwarf.*|z.*)?|Wl,(-z|--build-id).*"
                        r"|[cs]|lm|shared|static|pthread|rdynamic|(no-)?pie)")

# Only there to end a test that hangs.
TIME_LIMIT_S = 120

# A sanitizer's default status is 1, which would pass for one of dwprof's own failures.
for variable in "ASAN_OPTIONS", "UBSAN_OPTIONS":
    os.environ[variable] = "exitcode=99:" + os.environ.get(variable, "")

# The frames below a function of glibc that waits. Since 2.41 it leaves the system call to these.
IN_SYSCALL = r"(;\w*syscall_cancel\w*)*"


def start(*words, text=True, **options):
    """Starts a process in a group of its own, with pipes for its output. See the spawn fixture."""
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if text:
        defaults.update(encoding="utf-8", errors="surrogateescape")
    return subprocess.Popen([str(word) for word in words], start_new_session=True,
                            **{**defaults, **options})


def stop(process):
    """Kills a process from start(), and whatever is left of its group."""
    with process, contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def finish(process, status=0, input=None):
    """Waits for a process from start(), which must exit with `status` unless that is None."""
    __tracebackhide__ = True
    try:
        stdout, stderr = process.communicate(input, timeout=TIME_LIMIT_S)
    finally:
        stop(process)
    if status not in (None, process.returncode):
        pytest.fail(f"`{shlex.join(process.args)}` exited {process.returncode}, not {status}:\n"
                    f"{stderr}")
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*words, status=0, input=None, **options):
    """Starts and finishes a command. With text=False its input and output are bytes."""
    __tracebackhide__ = True
    if input is not None:
        options["stdin"] = subprocess.PIPE
    return finish(start(*words, **options), status, input)


def dwprof(*words, **options):
    __tracebackhide__ = True
    return run(DWPROF, *words, **options)


def make(*words):
    """Runs the project's make on the build that is under test."""
    return run("make", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *words)


def samples(recording="dwprof.data", *flags):
    """A recording's samples, as `dwprof script` prints them."""
    return parse_script(dwprof("script", "-i", recording, *flags, "-F", "+end").stdout)


def info(recording="dwprof.data"):
    return json.loads(dwprof("info", "--json", "-i", recording).stdout)


def is_same_for_every_test(word):
    return PLAIN_FLAG.fullmatch(str(word)) or pathlib.Path(word).is_relative_to(PROGRAMS)


def compile_c(source, *flags, output="prog", compiler="gcc"):
    """Builds a file, named in full or within tests/programs, and returns the result's full path."""
    words = [PROGRAMS / source, *flags]
    build = functools.partial(run, compiler, *CFLAGS, *words, "-o", output)
    if all(map(is_same_for_every_test, words)):
        build_once(compiler, words, output, build)
    else:
        build()
    return pathlib.Path(output).resolve()


def wait_until(condition, what):
    """Waits for something to become so. No test sleeps for a time that it hopes is long enough."""
    __tracebackhide__ = True
    deadline = time.monotonic() + TIME_LIMIT_S
    while not condition():
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting until {what}")
        time.sleep(0.05)


def wait_for_recording(condition, what, recording="dwprof.data", recorder=None):
    """Waits for something that takes a reader to find out, so it asks only after each write."""
    __tracebackhide__ = True
    asked_of = set()

    def has_become_so():
        if recorder:
            assert recorder.poll() is None, f"the recorder has exited: {recorder.communicate()}"
        try:
            status = os.stat(recording)
        except FileNotFoundError:
            return False
        version = status.st_ino, status.st_size, status.st_mtime_ns
        is_new = version not in asked_of
        asked_of.add(version)
        return is_new and condition()

    wait_until(has_become_so, what)


def wait_for_samples(recorder, count=1, recording="dwprof.data"):
    """Waits until a running recorder has put so many samples on the disk."""
    def has_enough():
        done = dwprof("info", "--json", "-i", recording, status=None)
        return done.returncode == 0 and json.loads(done.stdout)["samples"] >= count

    wait_for_recording(has_enough, f"{recording} holds {count} samples", recording, recorder)
