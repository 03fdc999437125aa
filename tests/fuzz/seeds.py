"""python3 -m tests.fuzz.seeds FOLDER makes the inputs that fuzzing starts from. It needs root."""
import io
import lzma
import os
import pathlib
import random
import re
import struct
import sys
import tempfile
import zipfile

from tests.formats import test_perf_data_late as late
from tests.formats import test_perf_data_variants as variants
from tests.formats import test_simpleperf as simpleperf
from tests.formats import test_text as text
from tests.fuzz import hotspot_seeds, luajit_seeds, php_seeds, python_seeds, ruby_seeds, v8_seeds
from tests.modules import test_jit_objects as jit_objects
from tests.runtimes import dex
from tests.support import KEEP_FP, NO_CFI, compile_c, dwprof, run
from tests.support import perfdata as pd
from tests.support.arm import arm_compiler

ARM64_GCC = "aarch64-linux-gnu-gcc-12"
SMALL = ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]
CODE_START = 0x10000

TRACEPOINT = b"""name: open
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:int fd;\toffset:4;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;
\tfield:char comm[4];\toffset:12;\tsize:4;\tsigned:0;

print fmt: """

PROBE = """#include <sys/sdt.h>
static int stock;
void sell(long *prices, char count) { DTRACE_PROBE4(shop, sale, prices[2], count, stock++, -7); }
"""

chance = random.Random(1)


def read(path):
    return pathlib.Path(path).read_bytes()


def library(source, *flags, compiler="gcc"):
    return read(compile_c(source, *SMALL, *flags, output="lib", compiler=compiler))


def objcopy(*flags):
    """Changes the last library."""
    run("llvm-objcopy", *flags, "lib", "changed")
    return read("changed")


def with_each_output(contents):
    """The size of an input picks what is made of it."""
    return [contents + bytes(count) for count in range(4)]


def recording():
    program = compile_c("names/inlined.c", "-static")
    for flags in (["-F", "100"], ["-F", "30", "--raw-stacks", "--call-graph", "dwarf,512"],
                  ["-F", "100", "--off-cpu"], ["-e", "syscalls:sys_enter_brk"]):
        if dwprof("record", *flags, "--", program, status=None).returncode == 0:
            yield read("dwprof.data")
            yield from with_each_output(run("zstd", "-dc", "dwprof.data", text=False).stdout)
    for contents in variants.phone_file(2), variants.kernel_file(variants.FOREIGN):
        dwprof("convert", "-i", variants.save(contents), "-o", "dwprof.data")
        yield from with_each_output(run("zstd", "-dc", "dwprof.data", text=False).stdout)


def perf_data():
    records = [pd.comm("app"), variants.APP, *variants.some_samples(3), pd.FINISHED_ROUND]
    for contents in (simpleperf.phone_file(1), simpleperf.phone_file(2), simpleperf.java_file(),
                     simpleperf.off_cpu_file(simpleperf.WAITS), pd.pipe(records),
                     variants.kernel_file(variants.FOREIGN),
                     pd.file([variants.APP, late.deferring(1, 99), late.chain(2, 99, 0x1010)]),
                     late.file_of_waits(late.raw_wait(late.SUMS_TIME, (pd.PID, pd.PID), 5, 0x1010)),
                     *(pd.file(pd.compressed(records, 40, version)) for version in (1, 2))):
        yield from with_each_output(contents)
    program = compile_c("names/inlined.c", "-static")
    for flags in (["-g"], ["--call-graph", "dwarf,256"], ["-z"], ["-e", "syscalls:sys_enter_brk"],
                  ["-e", "{cpu-clock,faults}:S", "--sample-cpu", "-d"]):
        done = run("perf", "record", "-N", "-F", "30", "--no-bpf-event", "-e", "cpu-clock", *flags,
                   "-o", "real.data", program, status=None)
        if done.returncode == 0:
            yield read("real.data")
    yield run("perf", "record", "-N", "--no-bpf-event", "-e", "syscalls:sys_enter_brk,faults", "-o",
              "-", "true", status=None, text=False).stdout
    dwprof("convert", "-i", variants.save(pd.file(records)), "--to", "perf", "-o", "ours.data")
    yield read("ours.data")


def texts():
    for saved in text.SAVED.values():
        yield from (saved(text.SCRIPT), saved(text.FOLDED))
    dwprof("record", "-F", "30", "--", compile_c("names/inlined.c"))
    for flags in ["--header"], ["-G"], ["-F", "+srcline,+tod,+pid,+method", "--ns"]:
        yield dwprof("script", *flags, text=False).stdout


def tracepoint():
    for line in (b'"fd=%d path=%s %s", REC->fd, __get_str(path), REC->comm',
                 b'"%lx %pS %s", (unsigned long)REC->fd / 2 << 1, REC->fd, REC->fd ? "a" : "b"',
                 b'"%s", __print_flags(REC->fd & 3, "|", { 1, "A" }, { 1 << 1, "B" })',
                 b'"%s %pI4", __print_symbolic(REC->fd % 3, { 0, "A" }), REC->comm',
                 b'"%s %s", __print_hex(REC->comm, 4), __print_dynamic_array(path, 1)',
                 b'"%*d %s", REC->comm[1], REC->fd, __get_bitmask(path)'):
        yield TRACEPOINT + line + b"\n\0" + struct.pack("<IiHH4s3s", 7, 3, 16, 3, b"sh", b"/a")


def zips():
    for zip64 in False, True:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = b"comment"
            archive.writestr("manifest", "<manifest/>" * 9, zipfile.ZIP_DEFLATED)
            with archive.open("lib/a.so", "w", force_zip64=zip64) as member:
                member.write(library("plain.c")[:200])
        yield file.getvalue()
    pathlib.Path("a").write_text("hello")
    if run("sh", "-c", "zip -0 -X -fz wide.zip a", status=None).returncode == 0:
        yield read("wide.zip")


def jit():
    yield b"1a00 10 first one\r\n0x1a10 0x20 second\n\n00001000 10000 large\n2ff8 10 sm"
    run(compile_c("targets/jit.c"), "anon", "dump", "load=a", "move", "veil")
    yield from map(read, pathlib.Path().glob("jit-*.dump"))


def gdb_jit():
    """Two entries with one object, of which the second descriptor lists only the older."""
    for number, target in enumerate(["x86_64-linux", "aarch64-linux", "i686-linux", "armv7-linux"]):
        jit_objects.make_object(target, CODE_START)
        pathlib.Path("packed").write_bytes(lzma.compress(read("jit.o"), lzma.FORMAT_XZ, 0, 0))
        run("llvm-objcopy", "-S", "--add-section=.gnu_debugdata=packed", "jit.o", "outer.o")
        pointer, gap = ["Q", "Q", "I", "I"][number], "4x" * (number == 3)
        for magic, file in (b"", "jit.o"), (b"Android1", "outer.o"), (b"Android2", "jit.o"):
            size = len(read(file))
            parts = [struct.pack(f"<II2{pointer}8s4IQ", 1, 1, 192, 192, magic, 0, 0, 0, 4, 2),
                     struct.pack(f"<II2{pointer}8s4IQ", 1, 2, 192, 256, magic, 0, 0, 0, 6, 3),
                     bytes([number]),
                     struct.pack(f"<3{pointer}{gap}QQI", 256, 0, 320, size, 2, 0),
                     struct.pack(f"<3{pointer}{gap}QQI", 0, 192, 320, size, 1, 0)]
            yield b"".join(part.ljust(64, b"\0") for part in parts) + read(file)


def kallsyms():
    variants.write_kallsyms(pathlib.Path("symbols"), variants.KERNEL)
    yield from with_each_output(read("symbols") + b"ffffffff81000800 d data\n")


def elf():
    for compiler in "gcc", ARM64_GCC:
        yield library("signal.c", "-g0", compiler=compiler)
        yield objcopy("--strip-sections")
        yield library("signal.c", *NO_CFI, "-s", compiler=compiler) + b"\0"
    pathlib.Path("probe.c").write_text(PROBE)
    for compiler in "gcc", ARM64_GCC:
        yield library(pathlib.Path("probe.c").resolve(), "-g0", "-idirafter/usr/include",
                      f"-idirafter/usr/include/{os.uname().machine}-linux-gnu", compiler=compiler)
    yield library("targets/hits.c", "-g0")
    library("plain.c", "-fno-asynchronous-unwind-tables")
    inner = objcopy("--strip-debug", "--keep-section=.debug_frame")
    yield inner
    run("xz", "--check=none", "changed")
    yield objcopy("--strip-all", "--add-section=.gnu_debugdata=changed.xz")
    yield objcopy("--strip-all", "--add-gnu-debuglink=lib")


def dwarf():
    for compiler in "gcc", "clang":
        for flags in ["-gdwarf-2"], ["-gdwarf-4"], ["-gdwarf-5"], ["-gdwarf64"]:
            yield library("names/inlined.c", *flags, "-ffunction-sections", compiler=compiler)
        yield library("names/audit.cc", "-g1", compiler=compiler) + b"\0"
    for kind in "zlib", "zlib-gnu", "zstd":
        yield library("names/inlined.c", f"-Wl,--compress-debug-sections={kind}")
    pathlib.Path("link").write_bytes(b"lib\0" + bytes(range(20)))
    library("names/inlined.c", "-Wl,--build-id=0x" + bytes(range(20)).hex())
    yield objcopy("--add-section=.gnu_debugaltlink=link")
    for version in "-gdwarf-4", "-gdwarf-5":
        yield from split_dwarf(version)


def split_dwarf(version):
    """The target lets a library be its own .dwo file, and its own package."""
    compile_c("names/inlined.c", "-c", "-fPIC", "-ffunction-sections", version, "-gsplit-dwarf",
              "-Xclang", "-split-dwarf-file", "-Xclang", "lib", output="half.o", compiler="clang")
    run("gcc", *SMALL, "half.o", "-o", "lib")
    run("llvm-dwp", "half.dwo", "-o", "half.dwp")
    for half in "half.dwo", "half.dwp":
        names = set(re.findall(r"\.debug_[\w.]+", run("readelf", "-SW", half).stdout))
        run("llvm-objcopy", *(f"--dump-section={name}={name}" for name in names), half, "unused")
        yield objcopy(*(f"--add-section={name}={name}" for name in sorted(names)))


def go():
    """Go's own tables are too large to mutate well. The layouts are those of its runtime."""
    for magic, gap, rodata in (0xFFFFFFF0, 0, 37), (0xFFFFFFF1, 4, 39):
        names = [b"main.f", b"runtime.systemstack", b"runtime.asmcgocall", b"runtime.mcall"]
        parts = [b"\0".join([b"", *names, b""]), bytes(4), b"a.go\0", b"\0\x02\x08\x10\x30\0"]
        entries = b"".join(struct.pack("<II", 64 * i, 40 + (68 + gap) * i) for i in range(5))
        for i, name in enumerate(names):
            entries += struct.pack("<9I", 64 * i, parts[0].index(name), 0, 0, 1, 1, 1, 3, 0)
            entries += bytes(gap) + struct.pack("<4B7I", i, i * 2 % 7, 0, 4, 1, 1, 1, 0, 0, 0, 0)
        starts = [72 + sum(map(len, parts[:i])) for i in range(5)]
        pathlib.Path("table").write_bytes(struct.pack("<IHBB8Q", magic, 0, 1, 8, 4, 1, 0, *starts)
                                          + b"".join(parts) + entries)
        pathlib.Path("go.s").write_text(f"""
            .text; text: .fill 256, 1, 0x90
            .section .gopclntab, "a"; table: .incbin "table"
            tree: .fill 8, 4, 1
            .section .noptrdata, "aw"; .quad table, table + 72; .fill 20, 8; .quad text
            .fill {rodata - 23}, 8; .quad table, tree
            """)
        run("gcc", "-nostdlib", "-static", "-s", "-Wl,-N,-e,0", "go.s", "-o", "go")
        yield read("go")


def moment(is_arm64, start, end):
    """Flags, registers and a stack, whose addresses of code are in that part of what follows."""
    def word():
        return chance.choice([chance.randrange(start, end, 4 if is_arm64 else 1) * 4,
                              chance.randrange(0, 512, 8) * 4 + 1])

    registers = [word() for _ in range(33 if is_arm64 else 17)]
    registers[-1] = chance.randrange(start, end, 4) * 4
    registers[31 if is_arm64 else 7] = 1
    return struct.pack(f"<B{len(registers)}HB64H", is_arm64, *registers, 64,
                       *(word() for _ in range(64)))


def expression():
    def entry(contents):
        return struct.pack("<I", len(contents)) + contents

    cie = entry(b"\0\0\0\0\1zR\0\1\x78\x10\1\0\x0c\x07\x08\x90\1")
    for ops in (b"\x77\x08\x80\0\x3f\x1a\x3b\x2a\x33\x24\x22", b"\x77\x10\x06\x23\x08",
                b"\x35\x31\x28\1\0\x39\x12\x16\x1b\x2f\0\0"):
        block = bytes([len(ops)]) + ops
        fde = entry(struct.pack("<IQQx", len(cie) + 4, CODE_START, 16)
                    + b"\x10\x06" + block + b"\x44\x0f" + block + b"\x16\x03" + block)
        yield from (moment(is_arm64, 0, 16) + cie + fde + bytes(4) for is_arm64 in (0, 1))


def programs():
    """Whether it is arm64, a library, and the code in that."""
    for is_arm64, compiler in enumerate(["gcc", ARM64_GCC]):
        for source in "signal.c", "noreturn.c", "huge-frame.c", "fibre.c":
            for flags in ["-O2"], ["-O0", *KEEP_FP]:
                file = library(source, *flags, "-g0", "-s", compiler=compiler)
                yield is_arm64, file, objcopy("-O", "binary", "--only-section=.text")


def analysis():
    for is_arm64, _, code in programs():
        positions = (chance.randrange(0, 2 * len(code), 8) + i % 2 for i in range(8))
        yield struct.pack("<B8H", is_arm64, *positions) + code


def unwinder():
    for is_arm64, file, code in programs():
        yield moment(is_arm64, 0, len(code)) + code
        yield moment(is_arm64, file.index(code), file.index(code) + len(code)) + file
    for file in go():
        start = file.index(b"\x90" * 256)
        yield from (moment(0, start, start + 256) + file for _ in range(4))


def dex_files():
    yield dex.make("standard", dex.SHOP + dex.BANK).contents
    for layout in "container", "compact":
        yield dex.make(layout, dex.BANK, dex.SHOP).contents


def proguard():
    yield (b'com.shop.Cart -> a.b:\n# {"id":"sourceFile","fileName":"Cart.kt"}\n    int n -> a\n'
           b"    1:2:int com.shop.Item.price():20:21 -> a\n    1:2:int total(int):41 -> a\n"
           b"    # {'id':'com.android.tools.r8.synthesized'}\n    3:3:void add() -> a\n"
           b"    void clear() -> b\r\ncom.shop.Item -> a.c:\n")


def exidx():
    for source in "signal.c", "noreturn.c", "huge-frame.c", "targets/cleanups.c":
        for flags in ["-O2", "-mthumb"], ["-O0", "-mthumb"], ["-O2", "-marm", *KEEP_FP]:
            file = library(source, *flags, "-fexceptions", "-g0", "-s", compiler=arm_compiler("."))
            code = objcopy("-O", "binary", "--only-section=.text")
            start = file.index(code) + ("-mthumb" in flags)
            places = (2 * chance.randrange(start, start + len(code), 4) + i % 2 for i in range(8))
            yield struct.pack("<8H", *places) + file


MAKERS = {"recording": recording, "perf_data": perf_data, "text": texts, "tracepoint": tracepoint,
          "zip": zips, "jit": jit, "kallsyms": kallsyms, "elf": elf, "dwarf": dwarf, "go": go,
          "gdb_jit": gdb_jit,
          "expression": expression, "analysis": analysis, "unwinder": unwinder, "exidx": exidx,
          "lua_memory": luajit_seeds.memories, "lua_file": luajit_seeds.files,
          "python_memory": python_seeds.memories, "python_file": python_seeds.files,
          "ruby_memory": ruby_seeds.memories, "ruby_file": ruby_seeds.files,
          "hotspot": hotspot_seeds.memories,
          "php_memory": php_seeds.memories, "php_file": php_seeds.files,
          "v8_memory": v8_seeds.memories, "v8_file": v8_seeds.files,
          "dex": dex_files, "proguard": proguard}


def main(folder, *targets):
    folder = pathlib.Path(folder).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for target in targets or MAKERS:
            (folder / target).mkdir(parents=True, exist_ok=True)
            for number, contents in enumerate(MAKERS[target]()):
                (folder / target / str(number)).write_bytes(contents)


if __name__ == "__main__":
    main(*sys.argv[1:])
