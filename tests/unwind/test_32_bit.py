"""32-bit x86 under a 64-bit kernel, from each source of stacks. test_oracle.py steps through it."""
import os
import platform
import re

import pytest

from tests.support import KEEP_FP, M32, compile_c, dwprof, need_programs, run, samples

pytestmark = [pytest.mark.privileged,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 host")]

IN_THREAD = r"[^;]+;[^;]+;work"
IN_HANDLER = rf"{IN_THREAD};(.*;)?__kernel_vsyscall;__kernel_sigreturn;handler"


def build(name, *flags):
    return compile_c("targets/either-size.c", "-pthread", *flags, output=name)


def assert_whole(found, program, function, pattern):
    """The samples that `function` of `program` has taken itself, or in the kernel."""
    inside = [sample for sample in found if sample.user_frames
              and sample.user_frames[0].symbol == function and sample.comm == program]
    assert any(re.fullmatch(pattern, sample.folded) and not sample.end for sample in inside), inside
    return inside


def assert_both_sizes(found):
    for program in "prog32", "prog64":
        for sample in assert_whole(found, program, "spin", f"{IN_THREAD};spin"):
            assert re.fullmatch(rf"{IN_THREAD};spin|(.*;)?handler;spin", sample.folded)
    assert_whole(found, "prog32", "__kernel_vsyscall",
                 f"{IN_THREAD};make_calls;getppid;__kernel_vsyscall")


@pytest.mark.parametrize("backend", ["bpf", "perf"])
def test_one_process_is_unwound_before_and_after_an_exec_to_the_other_size(backend):
    dwprof("record", "--backend", backend, "--off-cpu", "--raw-stacks", "--",
           build("prog32", *M32), build("prog64"))
    found = samples("dwprof.data", "--no-inline")
    assert_both_sizes(found)
    waits = [sample for sample in found if sample.event == "offcpu-time"]
    # From glibc 2.41, a call that can be cancelled does not go through the vDSO.
    assert any(re.fullmatch(f"{IN_THREAD};nap;usleep;.*", sample.folded) and not sample.end
               for sample in waits if sample.comm == "prog32")
    if backend == "bpf":
        assert_whole(found, "prog32", "spin", f"{IN_HANDLER};spin")


def test_perfs_own_copy_of_the_32_bit_vdso_is_found():
    need_programs("perf")
    cache = {**os.environ, "PERF_BUILDID_DIR": os.path.abspath("cache")}
    run("perf", "--buildid-dir", cache["PERF_BUILDID_DIR"], "record", "-e", "cpu-clock", "-F", 500,
        "--call-graph", "dwarf", "-o", "perf.data", "--", build("prog32", *M32))
    listed = "[vdso32]" in run("perf", "buildid-list", "-i", "perf.data").stdout
    text = dwprof("report", "-i", "perf.data", "--format", "folded", "--no-inline",
                  env=cache).stdout
    assert re.search(rf"^prog32;{IN_THREAD};spin ", text, re.M)
    # A perf that was built without its 32-bit helper has no copy.
    assert listed == (";make_calls;getppid;__kernel_vsyscall" in text)


def test_system_calls_and_handlers_are_unwound_without_the_vdsos_bytes():
    need_programs("perf")
    run("perf", "record", "--no-buildid-cache", "-e", "cpu-clock", "-F", 500, "--call-graph",
        "dwarf,32768", "-o", "perf.data", "--", compile_c("targets/vdso-32.c", *M32))
    text = dwprof("report", "-i", "perf.data", "--format", "folded", "--no-inline",
                  env={**os.environ, "PERF_BUILDID_DIR": os.path.abspath("empty")}).stdout
    signal = r"raise;([^;]+;)*\[vdso\][^;]*;\[vdso\][^;]*"
    assert re.search(rf"^\w+;_start;.*;main;{signal};plain;{signal};with_info;getppid;\[vdso\]",
                     text, re.M), text


def test_frame_pointers_are_followed_in_words_of_four_bytes():
    dwprof("record", "--call-graph", "fp", "--", build("prog32", *M32, *KEEP_FP))
    found = samples("dwprof.data", "--no-inline")
    assert any(sample.folded.endswith(";work;spin") for sample in found)


def test_stack_goes_on_from_a_handler_on_the_alternate_stack(spawn):
    process = spawn(build("prog32", *M32), env={**os.environ, "WAIT": "1"})
    text = dwprof("stack", "-p", process.stdout.readline().strip(), "--no-inline").stdout
    stacks = [";".join(reversed(re.findall(r"^#\d+ +0x\w+ ([^+ ]+)", block, re.M)))
              for block in text.split("\n\n")]
    assert any(re.match(IN_HANDLER, stack) for stack in stacks), text
    assert any(re.match("_start;.*;main", stack) for stack in stacks), text


def test_probes_have_their_callers_and_arguments():
    program = build("prog32", *M32)
    dwprof("record", "-e", f"uprobe:{program}:nap", "-e", f"usdt:{program}:sizes:nap",
           "--", program)
    found = samples("dwprof.data", "--no-inline")
    assert [bool(re.fullmatch(f"{IN_THREAD};nap", each.folded)) for each in found] == [True] * 6
    assert re.findall(r"arg1=(\S+) arg2=(\S+)", dwprof("script").stdout) == [
        (str(number), str(2 ** 31)) for number in (-1, 0, 1)]
