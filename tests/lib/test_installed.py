"""`make install` gives what a program outside the checkout needs, and the examples run with it."""
import os
import re
import shutil
import sys

import pytest

from tests.lib.client import WITH_TRACEFS, build_target
from tests.support import PROGRAMS, ROOT, compile_c, make, run, wait_until

USER = """#include <dwprof/dwprof.h>
#include <stdio.h>

/* The library has a function of this name too. */
int error_new(void) { return 0; }

int main(void)
{
    struct dwprof *dw = dwprof_new(NULL);
    const struct dwprof_frame *frames;
    uint64_t address = (uintptr_t)error_new;

    if (dwprof_name(dw, getpid(), &address, 1, NULL, &frames) < 1)
        return 1;
    puts(frames->function);
    dwprof_free(dw);
    return 0;
}
"""


class Prefix:
    def __init__(self, path):
        self.path = path
        self.library = path / "lib/libdwprof.so.0"
        self.needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", self.library).stdout)
        self.env = {**os.environ, "PKG_CONFIG_PATH": str(path / "lib/pkgconfig"),
                    "LD_LIBRARY_PATH": str(path / "lib")}
        self.env.pop("MAKEFLAGS", None)
        # A sanitized library needs its runtime to come first in the program.
        self.runtimes = [name for name in self.needed if "san.so" in name]
        self.cflags = ["-fsanitize=address,undefined"] if self.runtimes else []

    def flags(self, *words):
        return run("pkg-config", *words, "dwprof", env=self.env).stdout.split()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={path}")
    return Prefix(path)


def source_line(path, words):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                if words in line)


def test_destdir_holds_all_and_is_named_nowhere(tmp_path):
    make("install", f"DESTDIR={tmp_path}/st age", "PREFIX=/opt/my tools")
    root = tmp_path / "st age/opt/my tools"
    assert all(root in path.parents for path in tmp_path.rglob("*") if not path.is_dir())
    assert run(root / "bin/dwprof", "--version").stdout.startswith("dwprof ")
    assert (root / "lib/libdwprof.so").resolve().parent == root / "lib"
    flags = run("pkg-config", "--cflags", "--libs", "dwprof",
                env={**os.environ, "PKG_CONFIG_PATH": str(root / "lib/pkgconfig")}).stdout
    assert flags.strip() == r"-I/opt/my\ tools/include -L/opt/my\ tools/lib -ldwprof"


def test_only_the_headers_functions_are_exported_and_each_has_a_version(prefix):
    header = (prefix.path / "include/dwprof/dwprof.h").read_text()
    declared = set(re.findall(r"^DWPROF_API [^(]*\b(dwprof_\w+)\(", header, re.M))
    shared = run("nm", "-D", "--defined-only", prefix.library).stdout
    archive = run("nm", "-g", "--defined-only", prefix.path / "lib/libdwprof.a").stdout
    assert "dwprof_unwind" in declared
    assert {re.sub(r"@@DWPROF_[\d.]+$", "@", name) for name in re.findall(r" [^A] (\S+)", shared)} \
        == {f"{name}@" for name in declared}
    assert set(re.findall(r" \w (\S+)", archive)) == declared


def test_library_needs_no_terminal_http_or_bpf_library(prefix):
    assert "libdw.so.1" in prefix.needed
    named = " ".join(prefix.needed + prefix.flags("--static", "--libs"))
    assert not re.findall(r"curses|tinfo|httpd|curl|bpf|traceevent|unwind", named)


def test_library_calls_nothing_that_prints_exits_or_handles_a_signal(prefix):
    used = set(re.findall(r" U (\w+)", run("nm", "-D", prefix.library).stdout))
    assert "malloc" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "perror", "warnx", "errx", "exit",
                       "_exit", "signal", "sigaction", "setrlimit"}


def test_library_has_no_writable_variable_of_its_own(prefix):
    table = run("objdump", "-t", prefix.path / "lib/libdwprof.a").stdout
    objects = re.findall(r" O (\S+)\s+\w+ +(?:\.hidden )?(?!__)(\S+)$", table, re.M)
    assert objects
    assert not [name for section, name in objects
                if not section.startswith((".rodata", ".data.rel.ro"))]


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "clang++ -xc++ -std=c++11"])
def test_header_suits_c99_and_cxx(prefix, compiler):
    run(*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", "-include", "unistd.h",
        "-c", "-", "-o", "user.o", *prefix.flags("--cflags"), input=USER)
    assert " U dwprof_name\n" in run("nm", "user.o").stdout


def test_archive_links_beside_a_programs_own_names(prefix):
    flags = [flag.replace("-ldwprof", "-l:libdwprof.a")
             for flag in prefix.flags("--static", "--cflags", "--libs")]
    run("gcc", *prefix.cflags, "-xc", "-include", "unistd.h", "-", "-o", "user", *flags, input=USER)
    assert run("./user").stdout == "error_new\n"


@pytest.mark.privileged
def test_libbpf_example_prints_a_whole_stack_through_a_stripped_library(prefix, tmp_path, spawn):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    run("make", "CC=gcc", f"CFLAGS=-O2 -Wall -Werror {' '.join(prefix.cflags)}", env=prefix.env)
    target = build_target(tmp_path)
    os.mkfifo("go")
    with open("out", "w") as out:
        tool = spawn(*WITH_TRACEFS, "sh", "-c", f"(read x <go; {target}) & exec ./opens",
                     stdout=out, env=prefix.env)
    assert tool.stderr.readline() == "opens: tracing\n"
    (tmp_path / "go").write_text("\n")

    def find():
        assert tool.poll() is None, tool.stderr.read()
        return re.search(r"^\d+ client opens texture\?\.png\n(.*?)\n\t\((\w+)\)$",
                         (tmp_path / "out").read_text(), re.M | re.S)

    wait_until(find, "the example has printed the stack")
    frames, end = find().groups()
    user = [line.strip() for line in frames.splitlines() if "[kernel" not in line]
    source, blob = PROGRAMS / "targets/client.c", tmp_path / "libblob.so"
    first = next(index for index, line in enumerate(user) if line.startswith("load_texture"))
    assert "open" in user[first - 1] and all("libc.so" in line for line in user[:first])
    assert user[first:first + 7] == [
        f"load_texture in {target} at {source}:{source_line(source, 'O_RDONLY')}",
        f"on_vertex in {target} at {source}:{source_line(source, 'load_texture();')}",
        f"? in {blob}", f"? in {blob}", f"draw in {blob}",
        f"render in {target} at {source}:{source_line(source, 'draw(on_vertex)')}",
        f"main in {target} at {source}:{source_line(source, 'render();')}"]
    assert user[-1] == f"_start in {target}" and end == "root"


def run_python_example(prefix, *words, **options):
    env = {**prefix.env, "LD_PRELOAD": " ".join(prefix.runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    return run(sys.executable, shutil.copy(ROOT / "examples/names.py", "."), *words, env=env,
               **options)


def test_python_example_names_an_address_as_addr2line_does(prefix, spawn):
    program = compile_c("names/inlined.c", "-no-pie")
    address = re.search(r"<outer>:.*?(\w+):\s+(syscall|svc)",
                        run("objdump", "-d", "--no-show-raw-insn", program).stdout, re.S)[1]
    expected = re.findall(r"(\w+)\n(\S+):(\d+)", run("addr2line", "-fie", program, address).stdout)
    pid = spawn(program, "forever").stdout.readline().strip()
    assert [name for name, *_ in expected] == ["cpu_ms", "burn", "inner", "middle", "outer"]
    assert run_python_example(prefix, pid, address).stdout.splitlines() == [
        f"Frame(function='{name}', module='{program}', file='{file}', line={line})"
        for name, file, line in expected]


@pytest.mark.privileged
def test_python_example_names_a_kernel_address_as_kallsyms_does(prefix):
    with open("/proc/kallsyms") as symbols:
        address = next(line.split()[0] for line in symbols if line.endswith(" T vfs_read\n"))
    assert "function='vfs_read'" in run_python_example(prefix, 0, hex(int(address, 16) + 8)).stdout


def test_python_example_gives_the_librarys_message(prefix):
    done = run_python_example(prefix, 1 << 30, "401000", status=1)
    assert f"the mappings of process {1 << 30} are not known" in done.stderr
