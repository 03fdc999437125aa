"""Names in 32-bit ARM code, whose symbols have the Thumb bit."""
import pathlib
import re

import pytest

from tests.support import run
from tests.support.arm import arm_compiler
from tests.symbols.naming import ask, functions

SOURCE = """
int imported(int), other_import(int);
__attribute__((target("thumb"))) int in_thumb(int n) { return imported(n) + 0x12345678; }
__attribute__((target("arm"))) int in_arm(int n) { return other_import(n) + 0x12345678; }
"""


@pytest.fixture(params=["gcc", "clang"])
def library(request):
    pathlib.Path("lib.c").write_text(SOURCE)
    run(arm_compiler(".", request.param), "-O1", "-shared", "-fPIC", "-nostdlib", "lib.c",
        "-o", "lib.so")
    return "lib.so"


def test_every_byte_of_a_function_has_its_name_and_no_mapping_symbol(library):
    symbols = run("readelf", "-sW", library).stdout
    assert re.search(r" \$t\b", symbols)
    for name in "in_thumb", "in_arm":
        value, size = re.search(rf"(\w+) +(\d+) FUNC .* {name}$", symbols, re.M).groups()
        start = int(value, 16) - (name == "in_thumb")
        names, _ = ask(library, range(start, start + int(size)))
        assert {(each.function, each.start) for each in names} == {(name, start)}


def test_stubs_are_named_for_their_imports(library):
    listing = run("arm-linux-gnueabihf-objdump", "-d", library).stdout
    for caller, name in ("in_thumb", "imported"), ("in_arm", "other_import"):
        stub = int(re.search(rf"<{caller}>:.*?\tblx?\t(\w+)", listing, re.S)[1], 16)
        names, _ = ask(library, range(stub, stub + 12, 4))
        assert {each.function for each in names} == {f"{name}@plt"}


@pytest.mark.parametrize("flags", [[], ["-rdynamic"]])
def test_start_of_a_stripped_program_ends_before_its_local_functions(flags):
    pathlib.Path("main.c").write_text("static int local(int n) { return n * n; }\n"
                                      "int main(int n, char **words) { return local(n); }\n")
    run(arm_compiler("."), "-O0", *flags, "main.c", "-o", "program")
    start, local = (functions("program")[name].start & ~1 for name in ("_start", "local"))
    run("arm-linux-gnueabihf-strip", "program")
    names, _ = ask("program", [start, start + 32, local])
    assert [each.function for each in names] == ["_start", "_start", ""]
