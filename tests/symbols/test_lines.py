"""Inlined functions and lines, in every form that compilers and packagers leave them."""
import os
import pathlib
import re
import shutil

import pytest

from tests.support import need_programs, run
from tests.support.cache import build_once, cache_folder
from tests.symbols.naming import SOURCES, ask, ask_llvm, assert_agrees_with_llvm, functions


def build(compiler, *flags, output="prog"):
    def compile_and_link():
        run(compiler, "-O2", "-g", "-fno-exceptions", *flags, "-c", *sources)
        run(compiler, "-O2", "-g", *flags, "tally.o", "audit.o", "-o", output)

    need_programs(compiler)
    sources = SOURCES / "tally.cc", SOURCES / "audit.cc"
    if "-gsplit-dwarf" in flags:
        compile_and_link()
    else:
        build_once(compiler, [*sources, *flags], output, compile_and_link)
    return pathlib.Path(output).resolve()


@pytest.mark.parametrize("command", [
    "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -gdwarf64", "gcc -flto", "gcc -gz=zlib",
    "clang -gdwarf-4", "clang -gdwarf-5", "clang -flto -fuse-ld=lld",
    "clang -gline-tables-only",
])
def test_lines_agree_with_llvm(command):
    assert_agrees_with_llvm(build(*command.split()))


@pytest.mark.parametrize("command", [
    "gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5",
    "clang -ffunction-sections", "gcc -gdwarf-4 -fdebug-types-section",
    "gcc -gdwarf-5 -fdebug-types-section", "gcc -gdwarf-5 -fdebug-types-section -gz=zlib",
    "clang -gdwarf-5 -fdebug-types-section"])
def test_split_units(command):
    """LLVM 14 misses the calls inlined into a split lambda, so it reads an unsplit twin."""
    whole = build(*command.split(), output="whole")
    assert_agrees_with_llvm(build(*command.split(), "-gsplit-dwarf"), reference=whole)


def test_a_discarded_function_lends_no_lines_to_the_code_at_its_addresses():
    dead = "void dead(void) {\n" + "v += 3;\n" * 1500 + "}\n"
    pathlib.Path("big.c").write_text("volatile int v; int main(void) { v++; v *= 7; return v; }\n"
                                     + dead)
    run("gcc", "-O1", "-g", "-fPIE", "-pie", "-ffunction-sections", "-Wl,--gc-sections", "big.c")
    names, _ = ask("a.out", functions("a.out")["main"])
    assert {tuple(name.lines) for name in names} == {(os.path.abspath("big.c") + ":1",)}


def test_units_of_two_compilers_in_one_program():
    run("gcc", "-O2", "-g", "-c", SOURCES / "tally.cc")
    run("clang", "-O2", "-g", "-fno-exceptions", "-c", SOURCES / "audit.cc")
    run("gcc", "tally.o", "audit.o", "-o", "prog")
    assert_agrees_with_llvm("prog")


@pytest.mark.parametrize("method", ["zstd", "zlib-gnu"])
def test_compressed_sections(method):
    run("objcopy", f"--compress-debug-sections={method}", build("gcc"), "packed")
    assert_agrees_with_llvm("packed", reference="prog")


@pytest.mark.parametrize("command", [
    "clang -gdwarf-4", "clang -gdwarf-5", "gcc -gdwarf-4 -fdebug-types-section",
    "gcc -gdwarf-5 -fdebug-types-section"])
def test_a_package_of_split_units(command):
    need_programs("llvm-dwp")
    build(*command.split(), output="whole")
    build(*command.split(), "-gsplit-dwarf")
    run("llvm-dwp", "tally.dwo", "audit.dwo", "-o", "prog.dwp")
    os.remove("tally.dwo")
    os.remove("audit.dwo")
    assert_agrees_with_llvm("prog", reference="whole")


def test_a_split_unit_of_another_build_is_refused_and_lines_remain():
    build("gcc", "-gsplit-dwarf")
    shutil.copy("audit.dwo", "tally.dwo")
    names, warnings = ask("prog", functions("prog")["main"])
    assert "tally.dwo is another build" in warnings
    assert not any(name.inlined for name in names)
    assert "/tally.cc:" in names[0].lines[0]


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_what_dwz_moved_to_a_shared_file(flags):
    need_programs("dwz")
    shutil.copy(build("gcc"), "one")
    shutil.copy("prog", "two")
    run("dwz", *flags, "-m", "shared.debug", "one", "two")
    assert_agrees_with_llvm("one", reference="prog")


@pytest.mark.parametrize("offset_size", [4, 8])
@pytest.mark.parametrize("reference_size", [4, 8])
def test_a_reference_to_a_shared_file_has_the_size_of_its_form(offset_size, reference_size):
    """No tool makes all four: dwz refuses 64-bit DWARF, and never needs DW_FORM_ref_sup8."""
    for name, is_shared in ("prog", 0), ("shared.debug", 1):
        run("gcc", "-nostdlib", "-shared", f"-DOFFSET_SIZE={offset_size}",
            f"-DREFERENCE_SIZE={reference_size}", f"-DIS_SHARED={is_shared}",
            SOURCES / "supplement.S", "-o", name)
    [name], warnings = ask("prog", functions("prog")["outer"][:1])
    assert (name.inlined, warnings) == (["inner"], "")


def test_rust():
    need_programs("rustc")
    run("rustc", "-O", "-g", "--crate-type=lib", "--emit=obj", SOURCES / "squares.rs")
    run("gcc", "-shared", "squares.o", "-o", "squares.so")
    assert_agrees_with_llvm("squares.so")


def move_fields_as_go_1_27(path):
    """There `rodata` and `gofunc` are the words 42 and 43 of the runtime's moduledata."""
    def words(*patterns):
        found = (re.search(rf"(\w+) \w {pattern}\n", symbols) for pattern in patterns)
        return b"".join(int(each[1], 16).to_bytes(8, "little") for each in found)

    symbols = run("nm", "prog").stdout
    fields = words("runtime.rodata", r"go.func\.\*")
    image = bytearray(pathlib.Path(path).read_bytes())
    old = image.index(fields)
    new = image.rindex(words("runtime.pclntab"), 0, old) + 42 * 8
    image[old:old + 16] = bytes(16)
    image[new:new + 16] = fields
    pathlib.Path(path).write_bytes(image)


@pytest.mark.parametrize("kind", ["plain", "lld", "1.27"])
def test_stripped_go_keeps_its_names_and_lines(kind):
    need_programs("go", "ld.lld")
    by_lld = ["-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld"]
    run("go", "build", *(by_lld if kind == "lld" else []), "-o", "prog", SOURCES / "spin.go",
        env={"GOCACHE": str(cache_folder() / "go"), **os.environ})
    run("strip", "prog", "-o", "stripped")
    if kind == "1.27":
        move_fields_as_go_1_27("stripped")
    code = functions("prog")["main.spin"]
    names, _ = ask("stripped", code)
    assert {name[:2] for name in names} == {("main.spin", code.start)}
    assert (["main.step"], [f"{SOURCES}/spin.go:7", f"{SOURCES}/spin.go:13"]) in [
        name[2:] for name in names]


def test_the_c_library_through_its_debug_package():
    libc = os.path.realpath(run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    start = int(run("nm", "-D", libc).stdout.partition(" T malloc@")[0][-16:], 16)
    addresses = range(start, start + 400)
    names, _ = ask(libc, addresses)
    assert names[0].function == "malloc"
    assert any("tcache_get" in name.inlined for name in names)
    for name, levels in zip(names, ask_llvm(libc, addresses)):
        assert [int(line.rpartition(":")[2]) for line in name.lines] == [
            level["Line"] for level in levels]


@pytest.mark.parametrize("section", ["info", "abbrev", "line", "aranges", "rnglists", "str"])
def test_damaged_debug_information_leaves_the_function_names(section):
    program = build("gcc")
    code = functions(program)["main"]
    run("objcopy", f"--dump-section=.debug_{section}=bytes", program)
    intact = pathlib.Path("bytes").read_bytes()
    for step in 7, 31, 101:
        damaged = bytearray(intact)
        damaged[step::step] = b"\xff" * len(damaged[step::step])
        pathlib.Path("bytes").write_bytes(damaged)
        run("objcopy", f"--update-section=.debug_{section}=bytes", program, "damaged")
        assert {name.function for name in ask("damaged", code)[0]} == {"main"}
