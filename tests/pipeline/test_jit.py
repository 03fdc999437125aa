"""Generated code gets its names from perf maps and jitdump files: see targets/jit.c."""
import collections
import contextlib
import gzip
import itertools
import os
import pathlib
import subprocess

import pytest

from tests.support import (DWPROF, compile_c, dwprof, finish, need_programs, run, samples, start,
                           stop, wait_for_recording, wait_for_samples)
from tests.support.jit import remove_jit_files

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("maps")]


@pytest.fixture(scope="module")
def jit(tmp_path_factory):
    return compile_c("targets/jit.c", "-static", output=tmp_path_factory.mktemp("jit") / "jit")


def start_recording(start, *words, **options):
    return start(DWPROF, "record", *words, stdin=subprocess.PIPE, **options)


def finish_recording(recorder, recording="dwprof.data"):
    """Lets the target end once all of its generated code has been unwound."""
    wait_for_recording(lambda: " linger+" in dwprof("script", "-i", recording, status=None).stdout,
                       "the target has taken its steps", recording)
    finish(recorder)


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


CASES = {
    "anon map=a run": calls("a"),
    "anon run map=a": calls("a"),
    "anon map=a map=b run": calls("b"),
    "memfd map=a run": calls("a"),
    "anon map=a run remap map=b run": calls("a", "b"),
    "anon map=a run fork run anon map=b run": calls("a", "b"),
    "anon map=a run fork map=b run": calls("a", "b"),
    "anon user=54321 map=a run": calls("a"),
    "dump anon load=a run load=b run load=a run": calls("a", "b", "a"),
    "dump memfd load=a move run": calls("a"),
    "dump anon map=a load=b run": calls("b"),
    "dump veil run": ["veiled"],
}


@pytest.fixture(scope="module")
def folders(jit, tmp_path_factory):
    """Records all the cases at once, since each waits a second for its first chunk."""
    folders = {steps: tmp_path_factory.mktemp("case") for steps in CASES}
    with contextlib.ExitStack() as stack:
        recorders = {}
        for steps, folder in folders.items():
            recorders[folder] = start_recording(start, "--raw-stacks", jit, *steps.split(),
                                                cwd=folder)
            stack.callback(remove_jit_files, folder)
            stack.callback(stop, recorders[folder])
        for folder, recorder in recorders.items():
            finish_recording(recorder, folder / "dwprof.data")
    return folders


@pytest.mark.parametrize("steps", CASES)
def test_names_and_stacks_are_in_the_recording(folders, steps):
    assert generated(folders[steps] / "dwprof.data") == CASES[steps]


def test_names_and_lines_reach_every_format(jit, spawn):
    finish_recording(start_recording(spawn, jit, "dump", "anon", "load=a", "run"))
    remove_jit_files()
    for name in "text", "folded", "stacks", "html", "svg", "pprof", "firefox", "speedscope":
        dwprof("report", "--format", name, "-o", name)
        content = pathlib.Path(name).read_bytes()
        assert b"a_leaf" in (gzip.decompress(content) if content[0] == 0x1f else content), name
    assert "a.src:7" in dwprof("script", "-F", "+srcline").stdout
    dwprof("convert", "-o", "again.data")
    assert generated("again.data") == calls("a")


def test_map_is_found_in_the_targets_namespaces(jit, spawn):
    with open(jit) as program:
        script = f"mount -t tmpfs none /tmp && exec /proc/self/fd/{program.fileno()} anon run map=a"
        finish_recording(start_recording(spawn, "unshare", "--pid", "--fork", "--mount", "sh", "-c",
                                         script, pass_fds=[program.fileno()]))
    assert generated() == calls("a")


def test_map_that_another_user_left_under_the_same_pid_is_replaced(jit, spawn):
    leave_map = 'install -o 54321 /dev/null /tmp/perf-$$.map && exec "$@"'
    steps = "anon map=a run fork run anon map=b run"
    finish_recording(start_recording(spawn, "sh", "-c", leave_map, "sh", jit, *steps.split()))
    assert generated() == CASES[steps]


def test_growing_map_is_followed_and_its_names_outlive_a_killed_recorder(jit, spawn):
    pid = int(spawn(jit, "anon", "map=first", "serve").stdout.readline())
    path = pathlib.Path(f"/tmp/perf-{pid}.map")
    later = path.read_text().replace("first", "later").replace("\n", "\r\n")
    with path.open("a", newline="") as file:
        print(later[:-5], end="", file=file, flush=True)
        recorder = spawn(DWPROF, "record", "-p", pid)
        wait_for_samples(recorder, 50)
        assert generated() == ["later_outer;first_leaf"]
        print(later[-5:], end="", file=file, flush=True)
    wait_for_recording(lambda: generated() == calls("later"), "the new name is recorded")
    recorder.kill()
    finish(recorder, None)
    assert generated() == calls("later")


def test_address_that_a_map_reuses_has_each_name_in_its_time(jit, spawn):
    pid = int(spawn(jit, "anon", "map=old", "serve").stdout.readline())
    path = pathlib.Path(f"/tmp/perf-{pid}.map")
    recorder = spawn(DWPROF, "record", "-p", pid)
    wait_for_samples(recorder, 50)
    with path.open("a") as file:
        print(path.read_text().splitlines()[-1].replace("old", "new"), file=file)
    wait_for_recording(lambda: "old_outer;new_leaf" in generated(), "the new name is recorded")
    recorder.terminate()
    finish(recorder)
    assert generated() == ["old_outer;old_leaf", "old_outer;new_leaf"]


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
@pytest.mark.perf
def test_perf_data_needs_no_inject(jit, steps, names):
    need_programs("perf")
    run("perf", "record", "-N", "-k", "mono", "-e", "cpu-clock:u", "-F", 500, "--call-graph",
        "dwarf", "-o", "perf.data", jit, *steps.split())
    dwprof("convert", "-i", "perf.data", "-o", "dwprof.data")
    direct = [sample.folded for sample in samples("perf.data")]
    remove_jit_files()
    assert direct == [sample.folded for sample in samples()]
    leaves = collections.Counter(stack.split(";")[-1] for stack in direct)
    assert all(leaves[f"{name}_leaf"] > 10 for name in names), leaves
