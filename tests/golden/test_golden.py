"""Every release must read these recordings as the first did. See README.md."""
import re
import struct

import pytest

from tests.golden.kinds import HERE, KINDS, SYMFS, VIEWS
from tests.support import dwprof, info, run

each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)


@each_kind
@pytest.mark.parametrize("view", VIEWS)
def test_output_is_what_it_has_always_been(kind, view):
    done = dwprof(*kind.command(view))
    assert (done.stdout, done.stderr) == (kind.expected(view).read_text(), "")


@each_kind
def test_recording_is_whole_and_of_version_1(kind):
    facts = info(kind.recording)
    assert (facts["format_version"], facts["complete"]) == (1, True)
    assert facts["arch"] == ("aarch64" if kind.name == "arm64" else "x86_64")


@pytest.mark.parametrize("name, calls", [
    ("cpu", ";main;compute;tally;burn "),
    ("arm64", ";main;descend;descend;descend;descend;burn "),
    ("raw-stacks", ";main;descend;descend;descend;descend;burn "),
    ("off-cpu", ";main;rest;usleep;"),
    ("tracepoint", ";main;announce;write 3\n"),
    ("uprobe", ";main;descend;descend;descend;descend 1\n"),
    ("jit", ";main;generated_outer;generated_inner "),
    ("lua", ";L:chores.lua:0;L:chores.lua:12;table.sort;")])
def test_expected_output_has_the_calls_of_the_source(name, calls):
    assert calls in (HERE / f"{name}.folded").read_text()


def test_raw_stacks_are_read_without_their_binary():
    done = dwprof("report", "--format", "folded", "-i", HERE / "raw-stacks.data")
    assert done.stdout == (HERE / "raw-stacks.folded").read_text()


def test_raw_stacks_are_unwound_again_with_their_binary(tmp_path):
    """Without its call frame information, the same binary gives the same stacks in another way."""
    def methods(symfs):
        text = dwprof("script", "-i", HERE / "raw-stacks.data", "--symfs", symfs, "--no-inline",
                      "-F", "ip,sym,method").stdout
        return set(re.findall(r" main (.*)", text))

    original = SYMFS / "opt/golden/chores-static"
    binary, sections = bytearray(original.read_bytes()), run("readelf", "-SW", original).stdout
    for offset, size in re.findall(r"\.eh_frame\S* +\w+ +\w+ (\w+) (\w+)", sections):
        struct.pack_into(f"{int(size, 16)}x", binary, int(offset, 16))
    (tmp_path / "opt/golden").mkdir(parents=True)
    (tmp_path / "opt/golden/chores-static").write_bytes(binary)
    assert methods(SYMFS) == {"[cfi]"}
    assert methods(tmp_path) == {"[analysis]"}
