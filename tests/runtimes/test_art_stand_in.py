"""Interpreted Java methods, of a small program that has ART's CFI and its list of dex files."""
import pathlib
import platform
import re
import shutil
import struct
import subprocess
import zipfile

import pytest

from tests.formats import test_simpleperf as simpleperf
from tests.runtimes.dex import BANK, SHOP, Method, make
from tests.support import DWPROF, compile_c, dwprof, finish, parse_script, run, samples, wait_until
from tests.support import perfdata as pd
from tests.unwind.test_32_bit import M32

MAIN, TOTAL, SIZE, BARE = (method.name for method in (SHOP[0], *SHOP[-3:]))
RATE, TERM, SAME = (method.name for method in BANK)
UNKNOWN = "[unknown Java method]"

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_c("targets/art.c", "-rdynamic", output=tmp_path_factory.mktemp("art") / "art")


@pytest.fixture
def vm(program, spawn):
    return spawn(program, stdin=subprocess.PIPE)


def enter(vm, name, how, made, *calls):
    """A call is a method and a pc, which is None for the switch interpreter."""
    pathlib.Path(name).write_bytes(made.contents)
    pcs = (f"{made.starts[method] + 2 * (pc or 0)}{'s' * (pc is None)}" for method, pc in calls)
    print(name, how, name, ",".join(map(str, made.headers)), ",".join(pcs), file=vm.stdin,
          flush=True)
    assert vm.stdout.readline() == "ready\n"


def java_stack(vm):
    """Each frame's name, file name and line, the outermost first."""
    printed = dwprof("stack", "--java-only", "-p", vm.pid).stdout
    return re.findall(r"^#\S+ +(?:0x\S+ )?(.*) \((?:.*/)?(.*)\)(?: at (.*))?$", printed, re.M)[::-1]


@pytest.mark.parametrize("how", ["map", "copy"])
@pytest.mark.parametrize("layout", ["standard", "container", "compact"])
def test_methods_have_their_names_and_lines(vm, layout, how):
    files = [SHOP + BANK] if layout == "standard" else [BANK, SHOP]
    enter(vm, "app", how, make(layout, *files, prefix=bytes(4100)), (MAIN, 3), (MAIN, 31),
          (MAIN, 39), (MAIN, 40), (TOTAL, 2199), (SIZE, 1), (BARE, 1), (RATE, None), (TERM, 0))
    file = "app" if how == "map" else "[dex in memory]"
    assert java_stack(vm) == [
        (MAIN, file, "Main.java:10"), (MAIN, file, "Main.java:700"), (MAIN, file, "Main.java:11"),
        (UNKNOWN, "[java]", ""), (TOTAL, file, "Cart.java:45"), (SIZE, file, "Cart.java:50"),
        (BARE, file, "Cart.java"), (RATE, file, "Loan.java"), (f"{TERM} or {SAME}", file, "")]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86 code")
def test_32_bit_process_has_its_methods(spawn):
    vm = spawn(compile_c("targets/art.c", "-rdynamic", *M32), stdin=subprocess.PIPE)
    enter(vm, "app", "map", make("compact", BANK, SHOP), (MAIN, 31), (RATE, None), (TOTAL, 2))
    assert java_stack(vm) == [(MAIN, "app", "Main.java:700"), (RATE, "app", "Loan.java"),
                              (TOTAL, "app", "Cart.java:41")]


def test_code_that_compact_files_share_has_the_names_from_both(vm):
    enter(vm, "app", "map", make("compact", BANK, [Method("a.B.c", shares=RATE)]), (RATE, 0))
    assert sorted(java_stack(vm)[0][0].split(" or ")) == ["a.B.c", RATE]


def test_mapping_gives_the_original_names_and_what_was_inlined(vm, spawn):
    pathlib.Path("mapping.txt").write_text(
        'com.shop.Cart -> a.b:\n# {"id":"sourceFile","fileName":"Cart.kt"}\n'
        "    1:2:void clear():30:31 -> c\n"
        "    3:5:int com.shop.Item.price():20:22 -> c\n    3:5:int total(int):41 -> c\n")
    enter(vm, "app", "map", make("standard", [Method("a.b.c", ((0, 3), (5, 4)))]), ("a.b.c", 5))
    finish(record_until(spawn, vm, "a.b.c"))
    flags = "--proguard-mapping", "mapping.txt", "--java-only"
    dwprof("convert", "-o", "converted", *flags)
    for words in flags, ("-i", "converted"):
        assert set(folded(*words)) == {"app;com.shop.Cart.total;com.shop.Item.price"}
    assert re.search(r"Item\.price\n  Item.java:21 \(inlined\)\n.*Cart\.total.*\n  Cart.kt:41\n",
                     dwprof("script", *flags, "-F", "+srcline").stdout)


def wait_for(method):
    def is_recorded():
        return any(frame.symbol == method for sample in
                   parse_script(dwprof("script", status=None).stdout) for frame in sample.frames)

    wait_until(is_recorded, f"the recording has {method}")


def record_until(spawn, vm, method):
    recorder = spawn(DWPROF, "record", "--no-debug-info", "-p", vm.pid)
    wait_for(method)
    recorder.terminate()
    return recorder


def folded(*flags):
    printed = dwprof("report", "--format", "folded", *flags).stdout
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in printed.splitlines()}


@pytest.mark.parametrize("flags", [["--backend", "bpf"], ["--backend", "perf", "--raw-stacks"]])
def test_file_that_takes_anothers_address_has_its_own_names(vm, spawn, flags):
    names = {"first": ["a.One.outer", "a.One.inner"], "second": ["b.Two.outer", "b.Two.inner"]}
    recorder = None
    for phase, methods in names.items():
        enter(vm, phase, "map", make("standard", list(map(Method, methods))),
              *((method, 1) for method in methods))
        recorder = recorder or spawn(DWPROF, "record", "--no-debug-info", *flags, "-p", vm.pid)
        wait_for(methods[-1])
    recorder.terminate()
    finish(recorder)
    for phase in names:
        pathlib.Path(phase).unlink()

    found = [sample for sample in samples("dwprof.data", "--no-inline")
             if "work" in sample.folded.split(";")]
    assert {sample.comm for sample in found} == set(names)
    for sample in found:
        outer, inner = names[sample.comm]
        assert f";call;interpret;{outer};call;interpret;{inner};work" in sample.folded

    # All of the program is the runtime's machinery, and `work` is at the leaf.
    hidden, shown = folded(), folded("--show-art-frames")
    assert sum(hidden.values()) == sum(shown.values())
    assert any(";b.Two.outer;b.Two.inner;work" in stack for stack in hidden)
    assert any(";interpret;b.Two.outer;call;interpret;b.Two.inner;" in stack for stack in shown)


def simpleperf_file(program, dex_path, dex_offset):
    """With one sample, whose stack has not been unwound, at the call in `interpret`."""
    [start] = re.findall(r"^(\w+) t interpret$", run("nm", program).stdout, re.M)
    # perf's numbers for the registers of the dex pc, the stack and the pc; and the call's offset.
    numbers, call = {"x86_64": ((20, 7, 8), 7), "aarch64": ((22, 31, 32), 12)}[platform.machine()]
    pc = 0x100000 + int(start, 16) + call
    registers = dict(sorted(zip(numbers, (0x200000 + dex_offset, 0x300000, pc))))
    attr = bytearray(pd.attr(sample_type=pd.USUAL | 0x3000))
    struct.pack_into("<QI", attr, 80, sum(1 << number for number in numbers), 64)
    sample = pd.record(9, struct.pack("<QII", pc, pd.PID, pd.PID)
                       + pd.words(1, 1, 1000, 0, 2, *registers.values(), 64, *[0] * 8, 64))
    return simpleperf.recording(
        [pd.mapping("/libart.so", 0x100000, 0x10000),
         pd.mapping(dex_path, 0x200000, 0x20000, misc=pd.IN_USER | 1 << 13, protection=1), sample],
        (dex_path.encode(), simpleperf.DEX, []), attrs=[bytes(attr)],
        features={pd.ARCH: pd.string(platform.machine())})


@pytest.mark.parametrize("path",
                         ["/base.vdex", "/base.apk!/classes.dex", "/base.apk!/classes2.dex"])
def test_simpleperfs_stack_copy_gets_its_methods_from_symfs(program, path):
    made = make("compact", BANK, SHOP, prefix=b"vdex019\0" + bytes(70000))
    pathlib.Path("base.vdex").write_bytes(made.contents)
    with zipfile.ZipFile("base.apk", "w") as archive:
        archive.writestr("classes.dex", made.contents, zipfile.ZIP_DEFLATED)
        archive.writestr("classes2.dex", made.contents)
    shutil.copy(program, "libart.so")
    simpleperf.save(simpleperf_file(program, path, made.starts[TOTAL] + 4))
    printed = dwprof("script", "--symfs", ".", "-F", "+srcline").stdout
    assert f" {TOTAL} ({path})\n  Cart.java:41\n" in printed


def test_annotate_finds_a_methods_source_in_its_packages_folder(vm, spawn):
    enter(vm, "app", "map", make("standard", SHOP), (TOTAL, 0))
    finish(record_until(spawn, vm, TOTAL))
    [(_, _, place)] = java_stack(vm)
    file, line = place.split(":")
    source = pathlib.Path("src", *TOTAL.split(".")[:-2], file)
    source.parent.mkdir(parents=True)
    source.write_text("".join(f"code {number}\n" for number in range(1, 100)))
    text = dwprof("annotate", TOTAL, "--source-dir", "src").stdout
    assert re.search(rf"^ 100.00% .* {line}  code {line}$", text, re.M)
    assert f"Line  {source}\n" in text and "Instructions" not in text
