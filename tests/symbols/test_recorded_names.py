"""What a recording keeps of names, and what its readers add."""
import os
import pathlib
import re
import shutil
import signal
import time

import pytest

from tests.support import DWPROF, compile_c, dwprof, finish, info, run, samples, stop, wait_until
from tests.symbols.naming import functions

pytestmark = pytest.mark.privileged

INLINED = "main;outer;middle;inner;burn"


def has_stack(ending, *flags):
    return any(sample.folded.endswith(ending) for sample in samples("dwprof.data", *flags))


def test_inlined_functions_and_lines_outlive_the_program():
    dwprof("record", "--", compile_c("names/inlined.c"))
    os.remove("prog")
    assert has_stack(INLINED)
    assert has_stack("main;outer", "--no-inline") and not has_stack("burn", "--no-inline")
    assert INLINED in dwprof("report", "--format", "folded").stdout
    assert "program.h:" in dwprof("report", "--sort", "srcline").stdout


def test_readers_find_by_build_id_what_was_not_stored():
    dwprof("record", "--no-debug-info", "--", compile_c("names/inlined.c"))
    assert has_stack(INLINED)
    assert INLINED in dwprof("report", "--format", "folded").stdout
    os.renames("prog", "out/any/where")
    compile_c("names/inlined.c", "-O1")
    assert "prog is another build" in dwprof("script").stderr
    assert has_stack("main;outer") and not has_stack(INLINED)
    assert has_stack(INLINED, "--symfs", "out")
    dwprof("convert", "--symfs", "out", "--to", "dwprof", "-o", "named.data")
    os.replace("named.data", "dwprof.data")
    assert has_stack(INLINED)


def test_a_stripped_function_is_one_row_until_its_names_are_found():
    outer = functions(compile_c("names/inlined.c"))["outer"]
    os.mkdir("out")
    shutil.copy("prog", "out/unstripped")
    run("strip", "prog")
    dwprof("record", "--", "./prog")
    leaves = {line.rpartition(" ")[0].rpartition(";")[2]
              for line in dwprof("report", "--format", "folded").stdout.splitlines()}
    assert leaves & {f"prog+{address:#x}" for address in outer} == {f"prog+{outer.start:#x}"}
    assert has_stack(INLINED, "--symfs", "out")
    assert INLINED in dwprof("report", "--format", "folded", "--symfs", "out").stdout


def test_a_second_ctrl_c_skips_the_lines_and_finishes_the_file(spawn):
    target = spawn(compile_c("names/inlined.c"), "forever")
    target.stdout.readline()
    recorder = spawn(DWPROF, "record", "--raw-stacks", "-o", "-", "-p", target.pid, text=False,
                     pipesize=4096)
    # The main thread cannot get to its lines while it polls for room in a pipe that nobody reads.
    wait_until(lambda: "poll" in pathlib.Path(f"/proc/{recorder.pid}/wchan").read_text(),
               "the pipe is full")
    status = pathlib.Path(f"/proc/{recorder.pid}/status")
    for _ in range(2):
        recorder.send_signal(signal.SIGINT)
        wait_until(lambda: re.search(r"ShdPnd:\s0+\n", status.read_text()), "it has the signal")
        # Two that come closer together are one request.
        time.sleep(0.2)
    pathlib.Path("dwprof.data").write_bytes(finish(recorder).stdout)
    stop(target)
    os.remove("prog")
    assert info()["complete"]
    assert has_stack("main;outer") and not has_stack(INLINED)


def test_a_uprobe_takes_a_demangled_name():
    compile_c("names/overloads.cc", compiler="g++")
    hits = {"shop::scan": 8, "shop::scan(int)": 3, "shop::scan(char const*, long)": 5,
            "shop::pack<int, char>": 7}
    dwprof("record", "-e", ",".join(f"uprobe:./prog:{name}" for name in hits), "./prog")
    text = dwprof("script", "-G", "-F", "event").stdout
    assert {name: text.count(f"uprobe:./prog:{name}:") for name in hits} == hits
    refusal = dwprof("record", "-e", "uprobe:./prog:shop::scam", "./prog", status=None).stderr
    assert "shop::scan" in refusal


@pytest.mark.parametrize("flags", [
    "-pie", "-no-pie", "-Wl,-z,noseparate-code", "-Wl,-z,max-page-size=0x200000", "-fuse-ld=gold",
    "-fuse-ld=lld", "-fuse-ld=lld -Wl,-z,separate-code", "-fuse-ld=mold"])
def test_a_debug_file_names_a_program_that_is_gone(flags):
    compile_c("names/inlined.c", "-Wl,--build-id", *flags.split())
    os.mkdir("out")
    run("objcopy", "--only-keep-debug", "prog", "out/symbols")
    run("strip", "prog")
    dwprof("record", "--", "./prog")
    os.remove("prog")
    assert not has_stack(INLINED) and has_stack(INLINED, "--symfs", "out")


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_an_overwritten_program_never_gets_the_lines_of_its_successor(build_id):
    """The two have one size and one mtime. Of the last runs, many end before they are opened."""
    for name in "one", "two":
        pathlib.Path(f"{name}.c").write_text(
            f"int {name}(int n) {{ for (volatile int i = 0; i < n; i++); return 0; }}\n"
            f"int main(int argc) {{ return {name}(argc > 1 ? 1000000000 : 2000000); }}\n")
        run("gcc", "-g", f"-Wl,--build-id={build_id}", f"{name}.c", "-o", name)
    run("touch", "-r", "one", "two")
    dwprof("record", "--", "sh", "-c", """ln -s prog as_one; ln -s prog as_two
        for n in one two; do cp -p $n prog; ./as_$n long; done
        for n in one two one two one two one two; do cp $n prog; ./as_$n; done; cp -p two prog""")
    for name, other in ("one", "two"), ("two", "one"):
        text = dwprof("script", "-c", f"as_{name}", "-F", "ip,sym,srcline").stdout
        assert f" {name}\n" in text and not re.search(rf"\b{other}\b", text)


def test_a_program_that_is_overwritten_before_it_is_opened_gets_no_name():
    """The recorder stands still from before the program starts until after `cp -p`."""
    for name in "one", "two":
        pathlib.Path(f"{name}.c").write_text(
            f"int {name}(int n) {{ for (volatile int i = 0; i < n; i++); return 0; }}\n"
            f"int main(void) {{ return {name}(30000000); }}\n")
        run("gcc", f"{name}.c", "-o", name)
    os.utime("two", (0, 0))
    dwprof("record", "--no-debug-info", "--", "sh", "-c",
           "kill -STOP $PPID; sleep 0.1; ./one; sleep 0.1; cp -p two one; kill -CONT $PPID")
    text = dwprof("script", "-c", "one", "-F", "ip,sym,dso").stdout
    assert "/one)" in text and not re.search(r"\btwo\b", text)
