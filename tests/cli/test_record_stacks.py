"""What `dwprof record` captures of a stack, and the names that it keeps."""
import os
import pathlib
import re

import pytest

from tests.support import (KEEP_FP, assert_stacks, compile_c, dwprof, info, need_programs, run,
                           samples)

pytestmark = pytest.mark.privileged

PLAIN = "_start;.*;main;outer;inner;spin"
DEEP = "_start;.*;main(;descend){%d};spin"


def record(*words):
    """Records, and returns the samples and the summary."""
    summary = dwprof("record", *words).stderr
    return samples("dwprof.data", "--no-inline"), summary


def compile_deep(kib):
    """A program whose stack is a little over so many KiB, with a frame for each 4 KiB."""
    return compile_c("deep.c", f"-DDEPTH={kib // 4}", "-DLOCAL_BYTES=4096")


def in_spin(found):
    return [sample for sample in found if sample.folded.endswith(";spin")]


@pytest.mark.parametrize("flags, hz", [([], 999), (["-F", "400"], 400)])
def test_frequency_sets_the_samples_for_a_second_of_cpu_time(flags, hz):
    found, _ = record(*flags, "time", "-f", "%U %S", "-o", "cpu", compile_c("plain.c"))
    seconds = sum(map(float, pathlib.Path("cpu").read_text().split()))
    assert len(found) == pytest.approx(hz * seconds, rel=0.25)


def test_fp_mode_walks_frame_pointers():
    found, _ = record("--call-graph", "fp", compile_c("plain.c", "-O0", *KEEP_FP))
    assert_stacks(found, ".*;main;outer;inner;spin")


def test_fp_mode_does_not_use_cfi():
    found, _ = record("--call-graph", "fp", compile_c("plain.c"))
    assert_stacks(found, "(.*;)?spin")
    assert not [sample for sample in found if "outer;inner;spin" in sample.folded]


def test_default_copy_holds_240_kib():
    found, _ = record(compile_deep(240))
    assert_stacks(found, DEEP % 60)


def test_copy_of_one_mib_holds_1000_kib():
    found, _ = record("--call-graph", "dwarf,1048576", compile_deep(1000))
    assert_stacks(found, DEEP % 250)


@pytest.mark.parametrize("flags, kib", [(["--call-graph", "dwarf,262144"], 256),
                                        (["--call-graph", "dwarf,16384"], 16)])
def test_stack_beyond_the_copy_is_cut_and_the_advice_cures_it(flags, kib):
    program = compile_deep(400)
    found, summary = record(*flags, program)
    assert_stacks(found, "(descend;)+spin")
    depths = [sample.folded.count("descend") for sample in in_spin(found)]
    assert kib // 4 - 2 <= max(depths) <= kib // 4 + 1
    # A busy machine may leave a copy less room, but then that is counted.
    assert sum(depth < kib // 4 - 2 for depth in depths) <= info()["shortened_copies"]
    assert info()["stack_ends"]["truncated"] >= len(in_spin(found))

    advice = re.search(r"--call-graph dwarf,\d+", summary)
    assert advice, summary
    found, _ = record(*advice[0].split(), program)
    assert_stacks(found, DEEP % 100)


def test_max_stack_keeps_the_innermost_frames_and_says_so():
    found, _ = record("--max-stack", "20", compile_c("deep.c"))
    assert_stacks(found, "(descend;){0,19}spin")
    assert max(len(sample.user_frames) for sample in found) == 20
    assert {sample.end for sample in in_spin(found)} == {"depth_limit"}
    assert info()["stack_ends"]["depth_limit"] >= len(in_spin(found))


def test_raw_stacks_read_like_any_other_recording():
    found, _ = record("--raw-stacks", compile_c("plain.c"))
    assert_stacks(found, PLAIN)


@pytest.mark.parametrize("flags, is_kept", [([], False), (["--raw-stacks"], True)])
def test_only_raw_stacks_keep_the_targets_memory(flags, is_kept):
    need_programs("zstd")
    record(*flags, compile_c("targets/secret.c"))
    assert (b"correct horse battery" in run("zstd", "-dc", "dwprof.data", text=False).stdout) \
        == is_kept


def test_cxx_names_are_demangled():
    need_programs("g++")
    found, _ = record(compile_c("targets/shapes.cc", compiler="g++"))
    assert_stacks(found, "_start;.*;main;geometry::Mesh<long>::refine")


def test_stripped_program_is_named_from_its_dynamic_symbols():
    found, _ = record(compile_c("plain.c", "-s", "-rdynamic"))
    assert_stacks(found, PLAIN)


def test_private_function_of_libc_is_named_from_its_debug_file():
    program = compile_c("plain.c")
    libc = run("gcc", "-print-file-name=libc.so.6").stdout.strip()
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", libc).stdout)[1]
    if not os.path.exists(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"):
        pytest.skip("needs libc6-dbg")
    found, _ = record(program)
    assert_stacks(found, "_start;[^;]+;__libc_start_call_main;main;outer;inner;spin")


def test_kernel_frames_come_first_and_have_the_kernels_names():
    found, _ = record(compile_c("syscall.c"))
    addresses = {}
    for line in pathlib.Path("/proc/kallsyms").read_text().splitlines():
        address, _, name = line.split()[:3]
        addresses.setdefault(name, []).append(int(address, 16))

    # Other tools' BPF programs run in the target too, and may be gone before they are listed.
    [text_start], [text_end] = addresses["_stext"], addresses["_etext"]
    frames = {frame for sample in found for frame in sample.frames
              if text_start <= frame.address < text_end}
    assert {frame.module for frame in frames} == {"[kernel.kallsyms]"}
    assert [frame for frame in frames if frame.symbol.endswith("sys_read")]
    for frame in frames:
        assert any(0 <= frame.address - start < 1 << 16 for start in addresses[frame.symbol])
    for sample in found:
        kinds = [frame.in_kernel for frame in sample.frames]
        assert kinds == sorted(kinds, reverse=True)
