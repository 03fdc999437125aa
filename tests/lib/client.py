"""What the library's tests share: a target with a known stack, and a BPF tool to trace it."""
import platform
import re
from typing import NamedTuple

from tests.support import BUILD, CFLAGS, PROGRAMS, ROOT, run
from tests.support.cache import build_once

# Following listens on every CPU, and in a namespace it hears only of the test's own processes.
ALONE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
WITH_TRACEFS = [*ALONE, "sh", "-ec",
                'mountpoint -q "$0" || mount -t tracefs none "$0"; exec "$@"',
                "/sys/kernel/tracing"]

WITH_RUNTIMES = ["-DDWPROF_RUNTIMES", f"-I{BUILD}/include"]

ON_VERTEX = r"_start;.*;main;render;draw;\[libblob.so\];\[libblob.so\];on_vertex"
GETPPID = ON_VERTEX + r";hooked;\w*getppid(;[^;]+_\[k\])+"
# Linux 6.1 gives a system call's tracepoint no kernel stack.
STACKS = {"on_tracepoint": ON_VERTEX + r";hooked;\w*getppid(;[^;]+_\[k\])*",
          "on_raw_tracepoint": GETPPID, "on_btf_tracepoint": GETPPID, "on_kprobe": GETPPID,
          "on_uprobe": ON_VERTEX + ";hooked"}


class Stack(NamedTuple):
    pid: int
    comm: str
    end: str
    frames: str


def build_target(folder, compiler="gcc", flags=()):
    """A program that calls through a stripped library, and nothing has frame pointers."""
    run(compiler, *CFLAGS, *flags, "-shared", "-fPIC", "-s", PROGRAMS / "parts/vendor.c", "-o",
        folder / "libblob.so")
    run(compiler, *CFLAGS, *flags, PROGRAMS / "targets/client.c", f"-L{folder}", "-lblob",
        "-Wl,-rpath,$ORIGIN,-z,now", "-o", folder / "client")
    return folder / "client"


def build_hooks(output, *flags, machine=platform.machine()):
    """A file that `flags` name must be the same for every test, as the kernel's vmlinux.h is."""
    arch = {"x86_64": "x86", "aarch64": "arm64"}[machine]
    words = ["-target", "bpf", "-O2", "-g", "-Wall", "-Werror", f"-D__TARGET_ARCH_{arch}",
             "-iquote", ROOT, "-idirafter", f"/usr/include/{platform.machine()}-linux-gnu", *flags,
             "-c", ROOT / "tests/lib/hooks.bpf.c"]
    build_once("clang", words, output, lambda: run("clang", *words, "-o", output))
    return output


def parse_stacks(text):
    return [Stack(int(pid), *rest)
            for pid, *rest in re.findall(r"^(\d+) (\S+) (\S+) (.*)", text, re.M)]


def assert_all_whole(stacks, expected, count):
    __tracebackhide__ = True
    assert len(stacks) == count
    for end, frames in {(stack.end, stack.frames) for stack in stacks}:
        assert end == "root" and re.fullmatch(expected, frames), f"{end}: {frames}"
