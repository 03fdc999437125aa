"""Generated code gets its names from perf maps and jitdump files: see targets/jit.c."""
import collections
import gzip
import itertools
import os
import pathlib

import pytest

from tests.support import (DWPROF, compile_c, dwprof, finish, need_programs, run, samples,
                           wait_for_samples, wait_until)

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("maps")]


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return compile_c("targets/jit.c", "-static", output=tmp_path_factory.mktemp("jit") / "jit")


def generated(recording="dwprof.data"):
    """The generated code that ran, in its order. All of it must be within whole stacks."""
    leaves = [sample.folded for sample in samples(recording, "--no-inline")
              if sample.frames and sample.frames[0].module.startswith("/tmp/perf-")]
    assert all(stack.startswith("_start;") and ";main;run;" in stack for stack in leaves), leaves
    chains = [stack.split(";main;run;")[1] for stack in leaves]
    return [chain for chain, _ in itertools.groupby(chain for chain in chains
                                                    if not chain.endswith("_outer"))]


def calls(*names):
    return [f"{name}_outer;{name}_leaf" for name in names]


def remove_jit_files(maps):
    maps.remove()
    for dump in pathlib.Path().glob("jit-*.dump"):
        dump.unlink()


@pytest.mark.parametrize("steps, names", [
    ("anon map=a run", "a"),
    ("anon run map=a", "a"),
    ("anon map=a map=b run", "b"),
    ("memfd map=a run", "a"),
    ("anon map=a run remap map=b run run", "ab"),
    ("anon map=a run fork run anon map=b run", "ab"),
    ("anon map=a run fork map=b run", "ab"),
    ("anon user=54321 map=a run", "a"),
    ("dump anon load=a run load=b run load=a run", "aba"),
    ("dump memfd load=a move run", "a"),
    ("dump anon map=a load=b run", "b"),
])
def test_names_are_in_the_recording(jit, maps, steps, names):
    dwprof("record", jit, *steps.split())
    remove_jit_files(maps)
    assert generated() == calls(*names)


def test_jitdump_gives_unwind_information(jit, maps):
    dwprof("record", "--raw-stacks", jit, "dump", "veil", "run")
    remove_jit_files(maps)
    assert generated() == ["veiled"]


def test_names_and_lines_reach_every_format(jit, maps):
    dwprof("record", jit, "dump", "anon", "load=a", "run")
    remove_jit_files(maps)
    for name in "text", "folded", "stacks", "html", "svg", "pprof", "firefox", "speedscope":
        dwprof("report", "--format", name, "-o", name)
        content = pathlib.Path(name).read_bytes()
        assert b"a_leaf" in (gzip.decompress(content) if content[0] == 0x1f else content), name
    assert "a.src:7" in dwprof("script", "-F", "+srcline").stdout
    dwprof("convert", "-o", "again.data")
    assert generated("again.data") == calls("a")


def test_map_is_found_in_the_targets_namespaces(jit):
    with open(jit) as program:
        dwprof("record", "unshare", "--pid", "--fork", "--mount", "sh", "-c",
               f"mount -t tmpfs none /tmp && exec /proc/self/fd/{program.fileno()} anon run map=a",
               pass_fds=[program.fileno()])
    assert generated() == calls("a")


def test_growing_map_is_followed_and_its_names_outlive_a_killed_recorder(jit, spawn):
    pid = int(spawn(jit, "anon", "map=first", "serve").stdout.readline())
    path = pathlib.Path(f"/tmp/perf-{pid}.map")
    later = path.read_text().replace("first", "later").replace("\n", "\r\n")
    recorder = spawn(DWPROF, "record", "-p", pid)
    with path.open("a", newline="", buffering=1) as file:
        print(later[:-5], end="", file=file, flush=True)
        wait_for_samples(recorder, 50)
        assert generated() == ["later_outer;first_leaf"]
        print(later[-5:], end="", file=file, flush=True)
    wait_until(lambda: generated() == calls("later"), "the new name is recorded")
    recorder.kill()
    finish(recorder, None)
    assert generated() == calls("later")


@pytest.mark.parametrize("spoil, note", [
    (lambda path: os.chown(path, 54321, 54321), "belongs to user 54321"),
    (lambda path: os.utime(path, (1, 1)), "another process's"),
], ids=["owner", "date"])
def test_map_of_someone_else_is_ignored_with_one_note(jit, spawn, spoil, note):
    pid = int(spawn(jit, "anon", "map=a", "serve").stdout.readline())
    spoil(f"/tmp/perf-{pid}.map")
    recorder = spawn(DWPROF, "record", "-p", pid)
    wait_for_samples(recorder, 20)
    recorder.terminate()
    assert finish(recorder).stderr.count(note) == 1
    assert {label for chain in generated() for label in chain.split(";")} == {f"[perf-{pid}.map]"}


@pytest.mark.parametrize("steps, names", [("anon run map=a", "a"), ("memfd map=a run", "a"),
                                          ("dump anon load=a run load=b run", "ab")])
def test_perf_data_needs_no_inject(jit, maps, steps, names):
    need_programs("perf")
    run("perf", "record", "-N", "-k", "mono", "-e", "cpu-clock:u", "-F", 500, "--call-graph",
        "dwarf", "-o", "perf.data", jit, *steps.split())
    dwprof("convert", "-i", "perf.data", "-o", "dwprof.data")
    direct = [sample.folded for sample in samples("perf.data")]
    remove_jit_files(maps)
    assert direct == [sample.folded for sample in samples()]
    leaves = collections.Counter(stack.split(";")[-1] for stack in direct)
    assert all(leaves[f"{name}_leaf"] > 10 for name in names), leaves
