"""Android's files: libraries inside an APK, however it is written, and the runtime's own code."""
import os
import pathlib
import shutil
import signal
import struct
import zipfile

import pytest

from tests.programs.parts import apk
from tests.support import (DWPROF, PROGRAMS, Case, assert_stacks, compile_c, dwprof, finish, info,
                           need_programs, run, samples, wait_for_samples)

pytestmark = pytest.mark.privileged

EXPECTED = "_start;.*;main;entry;first;between;entry;second;spin"
NAMES = ["lib/arm64-v8a/liba.so", "lib/arm64-v8a/libb.so"]


@pytest.fixture
def members():
    Case(PROGRAMS / "apk.c").shell("build")
    with zipfile.ZipFile("base.apk") as archive:
        return {name: archive.read(name) for name in NAMES}


def assert_whole(recording="dwprof.data", *flags):
    found = samples(recording, "--no-inline", *flags)
    assert_stacks(found, EXPECTED)
    modules = {frame.module for sample in found for frame in sample.frames}
    assert modules >= {f"{os.getcwd()}/base.apk!/{name}" for name in NAMES}


def move_archive(to):
    pathlib.Path(to).parent.mkdir(parents=True)
    shutil.move("base.apk", to)


def test_attaching_finds_the_members_of_a_deleted_archive(members, spawn):
    pid = int(spawn("env", "FOR_EVER=1", "./prog").stdout.readline())
    os.unlink("base.apk")
    recorder = spawn(DWPROF, "record", "-p", pid)
    wait_for_samples(recorder, 100)
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
    assert_whole()


def test_zip64_and_a_comment_that_looks_like_the_end(members, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    decoy = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, 46, 0, 0)
    apk.write("base.apk", members, zip64=True, comment=b"x" * 60000 + decoy)
    data = bytearray(pathlib.Path("base.apk").read_bytes())
    # As in an archive of over 4 GiB, only the zip64 record says where the directory is.
    struct.pack_into("<2I", data, data.index(b"PK\6\7") + 20 + 12, 2**32 - 1, 2**32 - 1)
    pathlib.Path("base.apk").write_bytes(data)
    dwprof("record", "--", "./prog")
    assert_whole()


def test_code_in_an_archive_without_a_directory_is_anonymous(members):
    os.truncate("base.apk", pathlib.Path("base.apk").read_bytes().index(b"PK\1\2"))
    dwprof("record", "--", "./prog")
    found = [sample for sample in samples("dwprof.data", "--no-inline")
             if sample.folded.endswith("spin")]
    assert len(found) > 50
    assert not any("base.apk!" in frame.module for sample in found for frame in sample.frames)


@pytest.mark.parametrize("place", ["at its path", "under another name", "unpacked"])
def test_raw_stacks_are_unwound_with_symfs(members, place):
    dwprof("record", "--raw-stacks", "--max-stack", "1", "--", "./prog")
    move_archive({"at its path": f"symfs{os.getcwd()}/base.apk",
                  "under another name": "symfs/outputs/app-debug.apk",
                  "unpacked": "elsewhere/base.apk"}[place])
    if place == "unpacked":
        shutil.unpack_archive("elsewhere/base.apk", "symfs/obj", "zip")
    assert_whole("dwprof.data", "--symfs", "symfs")


@pytest.mark.perf
def test_perf_data_is_unwound_in_both_spellings(members):
    need_programs("perf")
    # The longer name leaves room in the records for simpleperf's spelling.
    long_name = "base.apk" + "_" * len("!/" + NAMES[0])
    os.rename("base.apk", long_name)
    os.symlink(long_name, "base.apk")
    run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", "499", "--call-graph", "dwarf",
        "-o", "perf.data", "./prog")
    data = pathlib.Path("perf.data").read_bytes()
    plain, spelt = bytearray(data), bytearray(data)
    path = f"{os.getcwd()}/{long_name}".encode()
    at = 0
    for name, start in zip(NAMES, map(int, pathlib.Path("offsets").read_text().split())):
        at = data.index(path, at + 1)
        plain[at:at + len(path)] = path.rstrip(b"_").ljust(len(path), b"\0")
        spelt[at:at + len(path)] = path.rstrip(b"_") + f"!/{name}".encode()
        offset_at = at - 40  # in a PERF_RECORD_MMAP2
        struct.pack_into("Q", spelt, offset_at, struct.unpack_from("Q", data, offset_at)[0] - start)
    os.replace(long_name, "base.apk")
    move_archive(f"symfs{os.getcwd()}/base.apk")
    for contents in plain, spelt:
        pathlib.Path("perf.data").write_bytes(contents)
        assert_whole("perf.data", "--symfs", "symfs")


def test_stacks_pass_through_the_runtimes_code_cache():
    compile_c("targets/code-cache.c")
    dwprof("record", "--", "./prog")
    assert_stacks(samples("dwprof.data", "--no-inline"), "_start;.*;main;[^;]+;spin")
    assert info()["stack_ends"]["no_module"] <= 5
