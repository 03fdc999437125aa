"""Every reader says what a file is that it cannot read, and what is wrong with a request."""
import bz2
import gzip
import lzma
import pathlib
import re
import shutil

import pytest

from tests.support import DWPROF, ROOT, dwprof, run, samples

RECORDING = ROOT / "tests/golden/cpu.data"
BYTES = RECORDING.read_bytes()
READERS = [["report", "-i"], ["script", "-i"], ["info", "-i"], ["annotate", "main", "-i"],
           ["convert", "-o", "out", "-i"], ["diff", RECORDING]]


def holding(contents):
    return lambda file: file.write_bytes(contents)


def reported(format):
    return lambda file: dwprof("report", "-i", RECORDING, "--format", format, "-o", file)


WRONG_FILES = {
    "empty": holding(b""),
    "a folder": pathlib.Path.mkdir,
    "an ELF file": lambda file: file.symlink_to(DWPROF),
    "format version 2": holding(BYTES[:14] + b"\2" + BYTES[15:]),
    "cut short after 9 bytes": holding(BYTES[:9]),
    "a gzip file": holding(gzip.compress(BYTES)),
    "a bzip2 file": holding(bz2.compress(BYTES)),
    "an xz file": holding(lzma.compress(BYTES)),
    "a zstd file": lambda file: run("zstd", RECORDING, "-o", file),
    "a recording that zstd has unpacked": lambda file: run("zstd", "-d", RECORDING, "-o", file),
    "a tar archive": lambda file: run("tar", "-cf", file, "-C", RECORDING.parent, RECORDING.name),
    "a PNG picture": lambda file: file.symlink_to(ROOT / "docs/page.png"),
    "an HTML page": reported("html"),
    "an SVG picture": reported("svg"),
    "a pprof profile": reported("pprof"),
    "a profile for Firefox": reported("firefox"),
    "the text of dwprof report": reported("text"),
    "not a recording, perf.data, perf script text or folded stacks": holding(bytes(range(256))),
}


@pytest.mark.parametrize("kind", WRONG_FILES)
def test_message_says_what_the_file_is(kind):
    WRONG_FILES[kind](pathlib.Path("file"))
    for reader in READERS:
        done = dwprof(*reader, "file", status=1)
        assert done.stdout == ""
        assert re.match(f"dwprof: file (is|has) .*{kind}", done.stderr), done.stderr
    assert not list(pathlib.Path().glob("out*"))


@pytest.mark.parametrize("reader", READERS, ids=lambda words: words[0])
def test_damage_is_placed_and_the_rest_is_read(reader):
    pathlib.Path("file").write_bytes(BYTES + b"something else, which is no chunk")
    said = dwprof(*reader, "file", status=None).stderr
    assert f"warning: file is damaged at byte {len(BYTES)} " in said
    assert f"read {len(samples(RECORDING))} samples" in said


@pytest.mark.parametrize("words", [["report", "--pid", "1"], ["script", "--comms", "other"],
                                   ["report", "--focus", "other"], ["script", "--ignore", "."],
                                   ["report", "--lua-only"]])
def test_filter_that_matches_nothing_says_how_much_it_left_out(words):
    assert dwprof(*words, "-i", RECORDING).stderr == (
        "dwprof: warning: no sample matches the filters, which left out all "
        f"{len(samples(RECORDING))}\n")


@pytest.mark.parametrize("words", [["report", "-o", "x.png"], ["report", "-o", "x.PDF"],
                                   ["report", "-o", "x.svg.gz"], ["diff", "-o", "x.pprof"]])
def test_name_that_promises_another_format_is_refused(words):
    shutil.copy(RECORDING, "dwprof.data")
    assert "writes no ." in dwprof(*words, status=1).stderr
    assert not pathlib.Path(words[-1]).exists()


@pytest.mark.parametrize("words, start", [(["x.out"], "# Duration"), (["X.SVG"], "<?xml"),
                                          (["x.png", "--format", "text"], "# Duration")])
def test_any_other_name_is_written(words, start):
    dwprof("report", "-i", RECORDING, "-o", *words)
    assert pathlib.Path(words[0]).read_text().startswith(start)
