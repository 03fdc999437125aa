"""Generated code gets its names and its CFI through gdb's JIT interface: see targets/gdb-jit.c."""
import collections
import pathlib
import re

import pytest

from tests.support import (DWPROF, compile_c, dwprof, finish, need_programs, parse_script, run,
                           samples, wait_until)

pytestmark = pytest.mark.privileged

INLINING = """
int access(const char *path, int mode);
static inline __attribute__((always_inline)) void inlined(void) {
    for (int i = 0; i < 1000000; i++) __asm__ volatile("");
}
__attribute__((noinline)) void inner(void) { inlined(); }
__attribute__((noinline)) void outer(void) { inner(); __asm__ volatile(""); }
int main(void) { while (access("stop", 0)) outer(); }
"""


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return compile_c("targets/gdb-jit.c", "-g0", output=tmp_path_factory.mktemp("jit") / "jit")


def script(*flags):
    """What a recorder has written so far."""
    return dwprof("script", *flags, status=None).stdout


def threads_in(name):
    return {sample.tid for sample in parse_script(script()) if sample.folded.endswith(name)}


def record_until(recorder, pattern):
    wait_until(lambda: re.search(pattern, script()), f"a frame matches {pattern}")
    recorder.terminate()
    finish(recorder, status=None)


@pytest.mark.parametrize("kind, backend", [("plain", "bpf"), ("Android1", "perf"),
                                           ("Android2", "bpf")])
def test_replaced_function_never_lends_its_name(spawn, jit, kind, backend):
    pathlib.Path("fork").touch()
    recorder = spawn(DWPROF, "record", "--no-debug-info", "--backend", backend, jit, kind)
    wait_until(lambda: len(threads_in(";jit.even_0")) == 2, "parent and child have the name")
    pathlib.Path("replace").touch()
    record_until(recorder, r"(?s)unannounced.*jit\.odd_.*jit\.even_[1-9]")
    calls = collections.Counter(
        call.groups() for sample in samples()
        if (call := re.fullmatch(r"_start;.*;main;(\w+);(?:jit\.(even|odd)_\d+|\[perf-.*)",
                                 sample.folded)))
    assert {call for call in calls if call[1]} == {("even", "even"), ("odd", "odd")}, calls
    assert calls["unannounced", None]
    assert ("jit.odd_" in script("--java-only")) == (kind != "plain")


def move_symbols_to_debugdata(jit):
    run("objcopy", "--only-keep-debug", jit, "symbols")
    run("xz", "-0", "symbols")
    run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=symbols.xz", jit, "stripped")
    return ["./stripped", "plain"]


def use_a_library_too(jit):
    return [jit, "plain", compile_c("targets/gdb-jit.c", "-shared", "-fPIC", "-s", output="jit.so")]


@pytest.mark.parametrize("command", [lambda jit: [jit, "Android2"], move_symbols_to_debugdata,
                                     use_a_library_too], ids=["symtab", "debugdata", "dynsym"])
def test_stack_finds_the_descriptor_in_any_table(spawn, jit, command):
    pid = int(spawn(*command(jit)).stdout.readline())
    wait_until(lambda: "jit.even_0" in dwprof("stack", "-p", pid).stdout, "the leaf has its name")


def test_top_names_the_code(spawn, jit):
    pid = int(spawn(jit, "plain").stdout.readline())
    top = spawn(DWPROF, "top", "--stdio", "-d", "0.2", "-p", pid)
    assert any("jit.even_0" in line for line, _ in zip(top.stdout, range(5000)))


def test_raw_recording_is_unwound_again_with_the_cfi(spawn, jit):
    # The recorder keeps only the innermost frame, so the caller is the reader's work.
    record_until(spawn(DWPROF, "record", "--no-debug-info", "--raw-stacks", "--max-stack", 1, jit,
                       "plain"), r"jit\.even_0")
    assert re.search(r"jit\.even_0\S* .*\n.* even\S* .*\[cfi\]\n.* main", script("-F", "+method"))


def test_llvm_gives_lines_and_inlined_functions(spawn):
    need_programs("clang", "lli")
    pathlib.Path("work.c").write_text(INLINING)
    run("clang", "-O2", "-g", "-S", "-emit-llvm", "work.c")
    # With RuntimeDyld as its linker, lli would also write a jitdump file.
    record_until(spawn("env", "JITDUMPDIR=.", DWPROF, "record", "lli", "--jit-kind=orc",
                       "--jit-linker=jitlink", "work.ll"), r" inner\+")
    assert any(re.fullmatch(r"_start;.*;main;outer;inner;inlined", sample.folded)
               for sample in samples())
    assert re.search(r"inlined.*\n +work.c:4.*\n.* inner.*\n +work.c:6\n.* outer.*\[cfi\]\n"
                     r" +work.c:7\n", script("-F", "+srcline,+method"))
