"""Functions that the linker folded into one."""
import os
import re

import pytest

from tests.support import CFLAGS, PROGRAMS, compile_c, dwprof, need_programs, run
from tests.symbols.naming import ask, functions

pytestmark = pytest.mark.privileged

SOURCE = PROGRAMS / "names/folded.c"
CALLED = ["first", "second", "private", "distant"]


def folding(linker):
    need_programs(f"ld.{linker}")
    return ["-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"]


def build(compiler, linker, *flags):
    need_programs(compiler)
    flags = [*flags, *(["-fno-ipa-icf"] if compiler == "gcc" else [])]
    run(compiler, *CFLAGS, *flags, "-ffunction-sections", "-DSECOND_UNIT", "-c", SOURCE,
        "-o", "second.o")
    known = functions(compile_c(SOURCE, "second.o", *folding(linker), *flags, compiler=compiler))
    if linker == "mold" and ("first" in known) != ("second" in known):
        return known
    assert known["first"] == known["second"] and known["to_first"] == known["to_second"]
    return known


def stacks(*flags):
    """The user stacks below main that hold more than a stray sample."""
    text = dwprof("report", "--format", "folded", "--user-only", *flags).stdout
    rows = [(stack, int(count)) for stack, count in re.findall(r";main;(.*) (\d+)$", text, re.M)]
    return {stack for stack, count in rows if count > sum(count for _, count in rows) / 50}


def assert_named_as_called(*flags):
    found = stacks("--no-inline", *flags)
    [unsure] = [stack for stack in found if stack.startswith("by_pointer;")]
    assert " or " in unsure
    assert found == {f"to_{name};{name}" for name in CALLED} | {unsure, "single"}


def assert_never_named_as_another():
    """Newer mold keeps one symbol for all, so a frame can only say that it may be another."""
    certain = {stack for stack in stacks("--no-inline") if " or " not in stack.split(";")[-1]}
    assert "single" in certain
    assert certain <= {f"to_{name};{name}" for name in CALLED} | {"single"}


def lines_of(function):
    """From its head to its closing brace."""
    lines = enumerate(SOURCE.read_text().split("\n"), 1)
    first = next((number for number, line in lines if line.endswith(f" {function}(void)")), 0)
    return set(range(first, next((number for number, line in lines if line == "}"), -1) + 1))


@pytest.mark.parametrize("compiler, linker, flags", [
    ("gcc", "lld", "-gdwarf-5"), ("gcc", "gold", "-gdwarf-4"), ("gcc", "mold", "-gdwarf-4"),
    ("clang", "lld", "-gdwarf-4"), ("clang", "gold", "-gdwarf-5"), ("clang", "mold", "-gdwarf-5"),
    ("clang", "lld", "-gsplit-dwarf")])
def test_a_folded_function_has_the_name_and_the_lines_of_the_one_called(compiler, linker, flags):
    known = build(compiler, linker, flags)
    dwprof("record", "-F", "4000", "./prog")
    os.remove("prog")
    if ("first" in known) != ("second" in known):
        assert_never_named_as_another()
        return
    assert_named_as_called()
    inlined = {stack for stack in stacks() if ";in_" in stack}
    whole = {"to_first;first;in_first", "to_second;second;in_second"}
    assert inlined == whole if linker == "gold" else inlined <= whole
    text = dwprof("script", "--no-inline", "-F", "ip,sym,srcline").stdout
    lines = set(re.findall(r"^\s+\w+ (.+)\n +folded\.c:([1-9]\d*)", text, re.M))
    for name in CALLED:
        own = lines_of(name) | lines_of(f"in_{name}")
        found = {int(line) for function, line in lines if function == name}
        assert found and found <= own
    assert not [function for function, _ in lines if " or " in function]


@pytest.mark.parametrize("flags", [[], ["--raw-stacks"]])
def test_a_reader_tells_them_apart_in_a_stripped_program(flags):
    build("gcc", "lld")
    os.mkdir("out")
    run("objcopy", "--only-keep-debug", "prog", "out/symbols")
    run("strip", "prog")
    dwprof("record", "-F", "4000", *flags, "./prog")
    assert_named_as_called("--symfs", "out")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_functions_that_gcc_merges_are_told_apart(linker):
    need_programs(f"ld.{linker}")
    known = functions(compile_c("names/merged.c", f"-fuse-ld={linker}"))
    assert known["first"] == known["second"] and known["single"] == known["single_alias"]
    dwprof("record", "-F", "4000", "./prog")
    assert stacks() == {"to_first;first", "to_second;second", "single"}


def test_cplusplus_functions_are_told_apart():
    compile_c("names/folded.cc", "-ffunction-sections", "-DSECOND_UNIT", "-c", output="second.o",
              compiler="g++")
    known = functions(compile_c("names/folded.cc", "second.o", *folding("lld"), compiler="g++"))
    assert known["_ZN4TillC2Ev"] == known["_ZN5ShelfC2Ev"] == known["_ZL4scani"]
    dwprof("record", "-F", "4000", "./prog")
    assert stacks() == {"Till::Till", "Shelf::Shelf", "scan", "pack<int>", "pack<long>"}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_instances_of_a_template_whose_symbols_gold_drops_are_told_apart(compiler):
    need_programs(compiler)
    source = "names/folded_instances.cc"
    compile_c(source, "-ffunction-sections", "-DSECOND_UNIT", "-c", output="second.o",
              compiler=compiler)
    known = functions(compile_c(source, "second.o", *folding("gold"), compiler=compiler))
    assert len([name for name in known if "pack" in name or "scan" in name]) == 2
    dwprof("record", "-F", "4000", "./prog")
    assert stacks() == {"pack<int>", "pack<char>", "scan<int>", "distant;scan<char>"}


def test_a_method_whose_symbol_gold_drops_is_not_given_another_class():
    known = functions(compile_c("names/folded_methods.cc", *folding("gold"), compiler="g++"))
    assert len([name for name in known if "3run" in name]) == 1
    dwprof("record", "-F", "4000", "./prog")
    assert stacks() == {"run"}


def test_without_dwarf_all_the_names_are_given():
    start = build("clang", "lld", "-g0")["first"].start
    assert ask("prog", [start])[0][0].function == "first or second or distant or 1 more"


def test_without_symbols_the_name_that_dwarf_keeps_is_not_given_as_certain():
    start = build("clang", "lld")["first"].start
    run("objcopy", "--strip-all", "--keep-section=.debug*", "--keep-section=.comment", "prog")
    assert re.fullmatch(r"\w+ or 3 more", ask("prog", [start])[0][0].function)
