"""Which symbol an address gets."""
import re

import pytest

from tests.support import compile_c, need_programs, run
from tests.symbols.naming import ask, functions


def name_at(binary, address):
    return ask(binary, [address])[0][0][:2]


@pytest.fixture(params=["x86_64", "aarch64"])
def library(request):
    """A library for each architecture, and the length of a nop there."""
    need_programs("clang", "ld.lld")
    source = "names/labels.c"
    flags = [f"--target={request.param}-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-g0"]
    path = compile_c(source, "-shared", "-fPIC", *flags, compiler="clang")
    return path, 1 if request.param == "x86_64" else 4


def test_symbols_without_a_size_aliases_and_labels(library):
    path, nop = library
    starts = {name: code.start for name, code in functions(path).items()}
    unsized = starts["unsized"]
    assert name_at(path, unsized + 2 * nop) == ("unsized", unsized)
    assert name_at(path, unsized + 5 * nop) == ("", unsized + 3 * nop)
    assert name_at(path, starts["label_inside"]) == ("sized", starts["sized"])
    assert name_at(path, starts["hi"]) == ("greet", starts["hi"])


def test_a_stub_has_the_name_of_its_target(library):
    need_programs("llvm-objdump")
    path, nop = library
    stub = int(re.search(r"(\w+) <puts@plt>:", run("llvm-objdump", "-d", path).stdout)[1], 16)
    assert name_at(path, stub + 4) == ("puts@plt", stub)


@pytest.mark.parametrize("flags", [
    "-Wl,-z,lazy", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold", "-no-pie"])
def test_stubs_are_named_as_objdump_names_them(flags):
    program = compile_c("names/inlined.c", "-s", *flags.split())
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", program).stdout, re.M)
    names, _ = ask(program, [int(start, 16) for start, _ in stubs])
    assert len(stubs) >= 3
    assert [name.function for name in names] == [name for _, name in stubs]


def test_a_stripped_function_has_its_start_and_no_name():
    program = compile_c("names/inlined.c", "-rdynamic")
    known = functions(program)
    run("strip", program)
    assert name_at(program, known["main"][-1]) == ("main", known["main"].start)
    assert {name[:2] for name in ask(program, known["outer"])[0]} == {("", known["outer"].start)}


def test_entry_of_a_stripped_program_is_start():
    program = compile_c("names/inlined.c")
    start = functions(program)["_start"]
    run("strip", program)
    assert {name[:2] for name in ask(program, start)[0]} == {("_start", start.start)}


@pytest.mark.parametrize("strip", [["--strip-all", "--keep-section=.debug*"], ["-N", "outer"]])
def test_dwarf_names_a_function_that_has_no_symbol(strip):
    program = compile_c("names/inlined.c")
    outer = functions(program)["outer"]
    run("objcopy", *strip, program)
    assert "outer" not in functions(program)
    assert {name[:2] for name in ask(program, outer)[0]} == {("outer", outer.start)}
