"""Input at the limits of docs/limits.md is read, and input past them refused in little memory."""
import lzma
import pathlib
import random
import resource
import struct
import xml.etree.ElementTree

import pytest

from tests.support import IS_SANITIZED, ROOT, dwprof, perfdata, run
from tests.symbols.naming import ask, functions

MIB = 1 << 20
MAX_DEPTH = 1 << 20


def confine():
    """As `ulimit -v`. A sanitizer needs terabytes of address space."""
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (400 * MIB, 400 * MIB))


def read(contents, *words, status=0):
    pathlib.Path("file").write_bytes(contents)
    return dwprof(*(words or ["info"]), "-i", "file", status=status, preexec_fn=confine)


def zstd_frame(blocks, window_log=17, size=None):
    """After RFC 8878. A block is bytes, or a byte and how often it repeats."""
    header = struct.pack("<IBB", 0xfd2fb528, 0 if size is None else 0xc4, window_log - 10 << 3)
    parts = [header, b"" if size is None else struct.pack("<Q", size)]
    for block in blocks:
        data, count = block if isinstance(block, tuple) else (block, len(block))
        parts += [(count << 3 | isinstance(block, tuple) << 1).to_bytes(3, "little"), data]
    return b"".join(parts) + b"\1\0\0"


def uint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + uint(value >> 7)


def record(type, *fields):
    body = b"".join(uint(field) if isinstance(field, int) else field for field in fields)
    return uint(type) + uint(len(body)) + body


def chunk(sequence, *records):
    pathlib.Path("chunk").write_bytes(record(1, bytes(4), sequence, int(not sequence))
                                      + b"".join(records))
    return run("zstd", "-c", "chunk", text=False).stdout


def recording(rest):
    """After docs/format.md: a header, an event, a thread and a frame, and then `rest`."""
    return (ROOT / "tests/golden/cpu.data").read_bytes()[:16] + chunk(
        0, record(2), record(32, 0, 0, 0, 1, bytes(5), 0, 1, 0, 0),
        record(33, 0, 0, 0, 0, b"cycles\0", 0, 0, 0, 1, 0), record(8, b"name\0"),
        record(9, 1, 0, 0), record(10, 1, 0, 1, 0), record(12, 0, 1, 0, 0, 0)) + rest


def deep_sample(depth):
    return record(13, 0, depth, 1, 0, 1, b"\2" * (depth - 2)) + record(34, 1, 0, 1)


RECORDS = {
    "frames": (deep_sample, MAX_DEPTH),
    "name": (lambda size: record(8, b"a" * size + b"\0"), 65535),
    "record": (lambda size: record(99, bytes(size)), 16 * MIB),
}


@pytest.mark.parametrize("what", RECORDS)
def test_recording_may_reach_a_limit_and_not_pass_it(what):
    make, limit = RECORDS[what]
    end = record(43, 0, 0, 0)
    assert read(recording(chunk(1, make(limit), end))).stderr == ""
    assert "past a limit" in read(recording(chunk(1, make(limit + 1), end))).stderr


@pytest.mark.parametrize("window_log, declared, problem", [
    (17, 4096 * MIB, "larger than the limit of 32 MiB"),
    (17, 4096, "is damaged at byte"),
    (30, 32 * MIB, "too much memory")])
def test_chunk_that_is_a_bomb_is_skipped(window_log, declared, problem):
    bomb = zstd_frame([(b"\1", 128 << 10)] * 32768, window_log, declared)
    assert problem in read(recording(bomb)).stderr


@pytest.mark.parametrize("window_log, problem", [(17, "a compressed record holds over 256 MiB"),
                                                 (28, "its zstd window is over 128 MiB")])
def test_perf_data_that_is_a_bomb_gives_the_samples_before_it(window_log, problem):
    # Any run of this byte is a record, of a type that perf does not have.
    bomb = zstd_frame([(b"\xf8", 128 << 10)] * 16000, window_log)
    said = read(perfdata.file([perfdata.sample(1, 0x1000), perfdata.record(81, bomb)])).stderr
    assert f"{problem}: 1 whole samples were read, up to byte" in said


def test_text_may_reach_the_limit_on_frames_and_not_pass_it():
    assert read(b"f;" * (MAX_DEPTH - 1) + b"f 1\n", "report", "--format", "folded").stderr == ""
    assert "more than 1048576 frames" in read(b"f;" * MAX_DEPTH + b"f 1\n", status=1).stderr


def test_line_without_an_end_is_refused(spawn):
    endless = spawn("sh", "-c", r"tr '\0' f </dev/zero")
    done = dwprof("info", "-i", "-", stdin=endless.stdout, status=1, preexec_fn=confine)
    assert "line 1 of standard input is longer than 64 MiB" in done.stderr


def warnings_about_program():
    return ask("prog", functions("whole")["main"][:1], preexec_fn=confine)[1]


def build_program(*flags):
    run("gcc", "-g", *flags, "-x", "c", "-", "-o", "whole", input="int main(void) { return 0; }")


@pytest.mark.parametrize("method", [1, 2], ids=["zlib", "zstd"])
def test_debug_section_that_is_a_bomb_is_not_used(method):
    build_program("-gz=zlib")
    program = bytearray(pathlib.Path("whole").read_bytes())
    sections = run("readelf", "-SW", "whole").stdout
    offset = int(sections.split(" .debug_info ")[1].split()[2], 16)
    assert struct.unpack_from("<I", program, offset) == (1,)
    struct.pack_into("<IIQ", program, offset, method, 0, 1024 * MIB)
    pathlib.Path("prog").write_bytes(program)
    assert "would inflate to over 256 times its size" in warnings_about_program()


def test_gnu_debugdata_that_is_a_bomb_is_not_used():
    build_program()
    # A stream has 12 bytes at each end, and an index of 12 after its one block, which is repeated.
    stream = lzma.compress(bytes(4 * MIB), check=lzma.CHECK_NONE, preset=0)
    pathlib.Path("bomb").write_bytes(stream[:12] + stream[12:-24] * 256)
    assert len(lzma.LZMADecompressor().decompress(stream[:12] + stream[12:-24] * 2)) == 8 * MIB
    run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=bomb", "whole", "prog")
    assert "over 256 MiB, and is not used" in warnings_about_program()


@pytest.mark.parametrize("words", [
    ["script"], ["report"], ["report", "--children"], ["report", "--no-children"],
    *(["report", "--format", format]
      for format in ("folded", "stacks", "html", "svg", "firefox", "speedscope"))], ids=" ".join)
def test_output_grows_no_faster_than_the_depth(words):
    def size(depth):
        return len(read(b";".join(b"f%05d" % i for i in range(depth)) + b" 1\n", *words).stdout)

    assert size(2400) < 2.5 * size(1200)


@pytest.mark.parametrize("words", [["report", "-i", "file"], ["diff", "file", "file"]],
                         ids=lambda words: words[0])
def test_svg_of_a_recursion_that_never_repeats_keeps_what_is_wide_and_counts_the_rest(words):
    choose = random.Random(1).choices
    stacks = [";".join(["main", *choose("ab", k=300)]) + " 1" for _ in range(600)]
    pathlib.Path("file").write_text("\n".join([*stacks, "main;" + "c;" * 400 + "hot 300\n"]))
    dwprof(*words, "-o", "flames.svg")
    assert pathlib.Path("flames.svg").stat().st_size < 17 * MIB
    _, _, heading, *boxes = xml.etree.ElementTree.parse("flames.svg").getroot()
    names = [box[0].text.split(" (")[0] for box in boxes]
    assert (names.count("c"), names.count("hot")) == (400, 1)
    assert " narrow or deep boxes " in heading.text
