"""The static dwprof records known programs under other kernels, and the host reads the files."""
import contextlib
import os
import pathlib
import re
import shutil
import struct
from typing import NamedTuple

import pytest

from tests.lib import client
from tests.support import (BUILD, CFLAGS, KEEP_FP, PROGRAMS, Batch, Case, assert_stacks,
                           calibration, dwprof, info, need_programs, parse_script, run, samples)
from tests.support.arm import arm_compiler, install_arm_libraries

pytestmark = pytest.mark.guest

BACKENDS = ["bpf", "perf"]
BASICS = ["apk", "blob", "blob-bare", "signal", "vdso", "threads"]
MORE = ["blob-fp-only", "noreturn", "syscall", "fibre",
        "cfi-lags", "undefined-return", "null-call"]

# The perf backend copies at most 64 KiB of one stack, and nothing from a tagged stack pointer.
STACKS = ["deep", "huge-frame", "hole", "altstack", "altstack-nested", "altstack-disarmed",
          "second-stack", "second-stack-nested", "second-stack-heap", "overflow"]
ONLY_BPF = STACKS + ["arm64/tagged"]

COMPILERS = {
    "gcc": ["gcc"],
    "protected": ["gcc", "-mbranch-protection=standard"],
    "clang": ["clang", "-mbranch-protection=standard", "-fno-omit-frame-pointer"],
    "musl": ["musl-gcc"],
}

# For 32-bit ARM. Without -g, the index is a program's only table.
ARM_COMPILERS = {
    "thumb": ["gcc", "-mthumb", "-funwind-tables", "-g0"],
    "arm": ["clang", "-marm", "-funwind-tables", "-fno-omit-frame-pointer"],
}
ARM_CASES = {"thumb": ["noreturn", "threads", "null-call", "deep", "arm/sigpage"],
             "arm": ["signal"]}


def runs_arm_glibc(guest):
    return guest.arch.name == "arm64" and guest.page_size == 4096


class Program(NamedTuple):
    case: str
    compiler: str = "gcc"

    def __str__(self):
        return f"{os.path.basename(self.case)}-{self.compiler}"

    @property
    def expected(self):
        """musl's start leaves no frame, and so neither does what comes before main."""
        [expected] = Case(PROGRAMS / f"{self.case}.c").lines["expect"]
        return expected.replace("_start;.*;", ".*;") if self.compiler == "musl" else expected


def programs(guest, backend="bpf"):
    found = [Program(case) for case in BASICS + MORE + STACKS]
    found += [Program(case, "musl") for case in ("signal", "threads")]
    if guest.arch.name == "arm64":
        found += [Program(f"arm64/{source.stem}") for source in sorted(PROGRAMS.glob("arm64/*.c"))]
        found += [Program(case, "protected") for case in BASICS + ["blob-fp-only"]]
        found += [Program(case, "clang") for case in ("blob-bare", "arm64/link-register")]
    if runs_arm_glibc(guest):
        found += [Program(case, name) for name, cases in ARM_CASES.items() for case in cases]
    return [each for each in found if backend == "bpf" or each.case not in ONLY_BPF]


@contextlib.contextmanager
def building_in(folder, compiler):
    folder.mkdir(parents=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("PATH", str(compiler.parent), prepend=os.pathsep)
        yield


def add_recording(batch, name, chosen, *flags, before=""):
    """One recording serves many programs, since starting dwprof costs more than any of them."""
    (batch.root / "job" / name).write_text("".join(
        f"sh -c 'echo {each} $$; export LD_LIBRARY_PATH=/job/{each}; exec /job/{each}/prog'\n"
        for each in chosen))
    batch.add(name, f"{before}\ndwprof record -F 749 {' '.join(flags)} -- sh /job/{name} >pids")


def split(job, found):
    """The samples of each program. They ran in turn, so their threads' ids rise."""
    firsts = [line.split() for line in job.file("pids").read_text().splitlines()]
    parts = {name: [] for name, _ in firsts}
    for sample in found:
        earlier = [name for name, pid in firsts if int(pid) <= sample.tid]
        if earlier:
            parts[earlier[-1]].append(sample)
    return parts


def assert_programs(job, chosen, *flags):
    parts, failures = split(job, samples(job.file("dwprof.data"), "--no-inline", *flags)), []
    for each in chosen:
        try:
            assert_stacks(parts[str(each)], each.expected)
        except AssertionError as failure:
            failures.append(f"{each}: {failure}")
    assert not failures, "\n".join(failures)


def raw_programs(guest):
    return [each for each in programs(guest) if each.case in ("blob-bare", "signal", "vdso")
            and each.compiler in (["protected", "musl"] if guest.arch.name == "arm64" else ["gcc"])]


def add_small_jobs(batch):
    is_arm64, bare = batch.guest.arch.name == "arm64", batch.root / "bare"
    compiler = batch.compiler(*COMPILERS["protected" if is_arm64 else "gcc"])
    for name in "proc", "sys":
        (bare / name).mkdir(parents=True)
    os.link(batch.root / "bin/dwprof", bare / "dwprof")
    run(compiler, *CFLAGS, *KEEP_FP, "-static", PROGRAMS / "plain.c", "-o", bare / "plain")
    batch.add("bare", "mount -t proc proc /bare/proc; mount -t sysfs sys /bare/sys\n"
                      "env -i $(which chroot) /bare /dwprof record -o - -- /plain >dwprof.data")
    for backend in BACKENDS:
        batch.add(f"fp-{backend}",
                  f"dwprof record --backend {backend} --call-graph fp -- /bare/plain")
    run("clang", f"--target={'armv7a-linux-gnueabi' if is_arm64 else 'i686-linux-gnu'}", "-O1",
        "-nostdlib", "-static", "-fuse-ld=lld", PROGRAMS / "targets/32-bit.c", "-o",
        batch.root / "bin/32-bit")
    for backend in BACKENDS:
        batch.add(f"32-bit-{backend}", f"dwprof record --backend {backend} -- 32-bit")
    run(compiler, "-O2", PROGRAMS / "targets/old-kernel.c", "-o", batch.root / "bin/old-kernel")
    batch.add("old-kernel", "old-kernel chroot /bare /dwprof record -o - -- /plain >dwprof.data")
    batch.add("pages", "awk '/^KernelPageSize/ { print $2 * 1024; exit }' /proc/self/smaps")


def add_stack_job(batch):
    """The program is 32-bit where the guest can run such a one."""
    compiler = batch.compiler()
    if runs_arm_glibc(batch.guest):
        install_arm_libraries(batch.root)
        compiler = arm_compiler(batch.folder, *ARM_COMPILERS["thumb"])
    run(compiler, *CFLAGS, PROGRAMS / "targets/sleeper.c", "-o", batch.root / "bin/sleeper")
    batch.add("stack", "mkfifo ready; sleeper >ready & read pid <ready; rm ready\n"
                       "until grep -q '^State:.S' /proc/$pid/status; do :; done\n"
                       "dwprof stack --no-inline -p $pid; kill $pid")


PROBES = {
    "syscalls:sys_enter_getpgid": "loop;probed;syscall",
    "uprobe:hits:copy": "loop;copy",
    "uprobe:libc:memcpy": "loop;copy;[^;]*",
    "usdt:hits:shop:sale": "loop;sell_(even|odd)",
}


def add_probe_jobs(batch):
    """<sys/sdt.h> serves every architecture, though Debian files it under the host's."""
    [header] = pathlib.Path("/usr/include").glob("*/sys/sdt.h")
    run(batch.compiler(), *CFLAGS, "-idirafter", header.parents[1], PROGRAMS / "targets/hits.c",
        "-o", batch.root / "bin/hits")
    batch.add("kprobe", "dwprof record -e kprobe:find_task_by_vpid -- hits 10000")
    batch.add("probes", f"dwprof record -e {','.join(PROBES)} -- hits 100 return")
    batch.add("family", "dwprof record -e uprobe:hits:copy -- /bin/hits 10 family </dev/null")
    batch.add("no-kprobe", "dwprof record -e kprobe:vfs_raed true")


def add_phone_jobs(batch):
    """Android hides the kernel's addresses even from root. This ssh leads back to the guest."""
    batch.add("hidden", "trap 'echo 0 >/proc/sys/kernel/kptr_restrict' EXIT\n"
                        "echo 2 >/proc/sys/kernel/kptr_restrict\n"
                        "dwprof record -F 499 -- /job/syscall-gcc/prog")
    (batch.root / "bin/ssh").write_text('#!/bin/sh\nfor line; do :; done; exec sh -c "$line"\n')
    (batch.root / "bin/ssh").chmod(0o755)
    batch.add("afar", "HOME=/tmp DWPROF_REMOTE_BINARY=/bin/dwprof "
                      "dwprof record --ssh far -F 499 -- /job/apk-gcc/prog")


WITHOUT_BTF = [Program(case) for case in ("threads", "deep", "altstack-disarmed", "second-stack")]


def add_kernel_jobs(batch):
    shutil.copy(BUILD / batch.guest.arch.name / "tests/sampler/calibration_tool",
                batch.root / "bin")
    batch.add("calibration", "calibration_tool")
    batch.add("check", "dwprof check")
    add_recording(batch, "no-btf", WITHOUT_BTF, "--off-cpu", "-e", "cpu-clock,uprobe:hits:copy",
                  before="trap 'umount /sys/kernel/btf' EXIT; mount -t tmpfs none /sys/kernel/btf")


def add_library_job(batch):
    arch, folder = batch.guest.arch, batch.root / "bin"
    client.build_target(folder, batch.compiler())
    client.build_hooks(folder / "hooks.bpf.o", *client.WITH_RUNTIMES, machine=arch.machine)
    shutil.copy(BUILD / arch.name / "tests/lib/client_tool", folder)
    batch.add("library", "client_tool -f /bin/hooks.bpf.o on_kprobe /bin/client")


def add_go_jobs(batch):
    need_programs("go")
    for name in "pure", "growth":
        run("go", "build", "-ldflags=-s -w", "-o", batch.root / "bin" / name,
            cwd=PROGRAMS / "go" / name,
            env={"HOME": str(batch.folder), **os.environ, "GO111MODULE": "off", "CGO_ENABLED": "0",
                 "GOARCH": batch.guest.arch.debian})
        batch.add(f"go-{name}", f"dwprof record -F 999 -- {name}")


@pytest.fixture(scope="module")
def batch(guest, tmp_path_factory):
    return Batch(guest, tmp_path_factory.mktemp(guest.name))


@pytest.fixture(scope="module")
def jobs(guest, batch):
    for each in programs(guest):
        compiler = (arm_compiler(batch.folder, *ARM_COMPILERS[each.compiler])
                    if each.compiler in ARM_COMPILERS
                    else batch.compiler(*COMPILERS[each.compiler]))
        with building_in(batch.root / "job" / str(each), compiler):
            Case(PROGRAMS / f"{each.case}.c").shell("build")
    for backend in BACKENDS:
        add_recording(batch, backend, programs(guest, backend), "--backend", backend)
    add_recording(batch, "raw", raw_programs(guest), "--raw-stacks", "--max-stack", "1")
    batch.add("replay", "dwprof script --no-inline -i ../raw/dwprof.data")
    add_small_jobs(batch)
    add_stack_job(batch)
    add_phone_jobs(batch)
    add_probe_jobs(batch)
    add_kernel_jobs(batch)
    add_library_job(batch)
    add_go_jobs(batch)
    return batch.run()


def test_guest_has_the_pages_that_it_is_chosen_for(guest, jobs):
    assert int(jobs["pages"].stdout) == guest.page_size


@pytest.mark.parametrize("backend", BACKENDS)
def test_stacks_are_the_known_ones(guest, jobs, backend):
    assert_programs(jobs[backend], programs(guest, backend))


@pytest.mark.parametrize("backend", BACKENDS)
def test_stacks_are_whole_and_none_is_lost(guest, jobs, backend):
    facts = info(jobs[backend].file("dwprof.data"))
    assert (facts["arch"], facts["backend"], facts["lost"]) == (guest.arch.machine, backend, 0)
    ends = facts["stack_ends"]
    assert ends["root"] + ends["kernel_only"] >= 0.99 * facts["samples"], jobs[backend].stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_kernel_frames_have_names(jobs, backend):
    found = split(jobs[backend], samples(jobs[backend].file("dwprof.data")))["syscall-gcc"]
    names = {frame.label for sample in found for frame in sample.frames if frame.in_kernel}
    assert "vfs_read" in names and "[kernel.kallsyms]" not in names


@pytest.mark.parametrize("name, function, callers", [
    ("pure", "time.now", "runtime.goexit;main.main.func1(;main.descend){20};main.clock;"),
    ("pure", "runtime.callers.func1", "runtime.goexit;.*;main.trace;.*;runtime.systemstack;"),
    ("pure", "runtime.sigtramp", "runtime.goexit;main.main.func1(;main.descend){20};"),
    ("growth", "runtime.copystack", "runtime.goexit;.*;(runtime.morestack|runtime.shrinkstack);")])
def test_go_stacks_go_on_from_the_system_stack(jobs, name, function, callers):
    found = samples(jobs[f"go-{name}"].file("dwprof.data"), "--no-inline")
    # While the kernel delivers a signal, the registers are half the handler's: that stack ends.
    found = [each for each in found
             if not (each.end and "do_notify_resume" in [frame.symbol for frame in each.frames])]
    within = [sample.folded for sample in found if function in sample.folded.split(";")]
    right = [stack for stack in within if re.match(callers, stack)]
    assert len(right) >= max(3, 0.95 * len(within)), set(within) - set(right)


def test_hidden_kernel_costs_only_its_names(jobs):
    found = samples(jobs["hidden"].file("dwprof.data"), "--no-inline")
    assert_stacks(found, Program("syscall").expected)
    names = {frame.label for sample in found for frame in sample.frames if frame.in_kernel}
    assert names == {"[kernel.kallsyms]"}
    assert jobs["hidden"].stderr.count("warning: kernel frames have no names") == 1
    assert "kptr_restrict" in jobs["hidden"].stderr


def test_static_file_is_the_far_side_under_busybox(jobs):
    found = samples(jobs["afar"].file("dwprof.data"), "--no-inline")
    assert_stacks(found, Program("apk").expected)
    assert "/job/apk-gcc/base.apk!/lib/arm64-v8a/libb.so" in {
        frame.module for sample in found for frame in sample.frames}


def places(found):
    """Without names, since the host may have debug files for the guest's C library."""
    return [[(frame.module, frame.address) for frame in sample.user_frames] for sample in found]


def test_host_unwinds_raw_stacks_as_the_guest_does(guest, batch, jobs):
    """The recorder has kept only leaves, so every caller is the reader's work."""
    recording = jobs["raw"].file("dwprof.data")
    assert_programs(jobs["raw"], raw_programs(guest), "--symfs", batch.root)
    here = samples(recording, "--no-inline", "--symfs", batch.root)
    there = parse_script(jobs["replay"].file("stdout").read_text())
    assert places(here) == places(there)


def test_static_file_has_no_loader(batch):
    elf = (batch.root / "bin/dwprof").read_bytes()
    (start,), (size, count) = struct.unpack_from("Q", elf, 32), struct.unpack_from("HH", elf, 54)
    pt_dynamic, pt_interp = 2, 3
    assert not {elf[start + i * size] for i in range(count)} & {pt_dynamic, pt_interp}


def test_records_with_nothing_but_proc_and_sys(jobs):
    assert_stacks(samples(jobs["bare"].file("dwprof.data"), "--no-inline"),
                  "_start;.*;main;outer;inner;spin")


def test_calibration_finds_the_offsets_that_btf_has(jobs):
    calibration.assert_true(jobs["calibration"].stdout)


def test_bpf_records_without_btf(jobs):
    job = jobs["no-btf"]
    assert info(job.file("dwprof.data"))["backend"] == "bpf", job.stderr
    found = samples(job.file("dwprof.data"), "--no-inline")
    parts = split(job, [sample for sample in found if sample.event == "cpu-clock"])
    for each in WITHOUT_BTF:
        assert_stacks(parts[str(each)], each.expected)
    assert any(sample.event == "offcpu-time" and "wait" in sample.folded for sample in found)


def test_check_names_what_the_kernel_lacks(guest, jobs):
    """The guests mount no cgroups."""
    missing = re.findall(r"^(.*?) +missing: .*\n    Cost: ", jobs["check"].stdout, re.MULTILINE)
    assert missing == (["Sleepers' stacks by BPF"] * guest.name.endswith("-5.10")
                       + ["Uprobes for targets only"] * ("-6.12" not in guest.name)
                       + ["Cgroups", "Perf events on cgroups"])
    assert "unknown" not in jobs["check"].stdout


def test_perf_backend_takes_over_by_itself(jobs):
    recording = jobs["old-kernel"].file("dwprof.data")
    facts = info(recording)
    assert facts["backend"] == "perf"
    assert not facts["stack_ends"].get("no_module"), "the samples of the exec have no user stack"
    assert "so the perf backend records" in jobs["old-kernel"].stderr
    assert_stacks(samples(recording, "--no-inline"), "_start;.*;main;outer;inner;spin")


@pytest.mark.parametrize("backend", BACKENDS)
def test_frame_pointers_lead_through_signed_addresses(jobs, backend):
    assert_stacks(samples(jobs[f"fp-{backend}"].file("dwprof.data"), "--no-inline"),
                  "(.*;)?main;outer;inner;spin")


@pytest.mark.parametrize("backend", BACKENDS)
def test_32_bit_code_is_named_at_its_leaf(jobs, backend):
    assert_stacks(samples(jobs[f"32-bit-{backend}"].file("dwprof.data")), "(_start;)?spin")


def test_stack_shows_a_sleeping_thread_down_to_its_root(jobs):
    text = jobs["stack"].file("stdout").read_text()
    assert re.search(r"\bpause\b.*\bsleep_here\b.*\bmain\b.*\b_start\b", text, re.S), text


def test_kprobe_samples_every_call_from_the_probed_function_down(jobs):
    found = samples(jobs["kprobe"].file("dwprof.data"), "--no-inline")
    assert len(found) == 10000
    assert {sample.folded.split(";main;")[-1] for sample in found} == {"loop;probed;syscall"}
    [(leaf, caller)] = {(sample.frames[0].label, sample.frames[1].label) for sample in found}
    assert leaf == "find_task_by_vpid" and "getpgid" in caller


@pytest.mark.parametrize("event", PROBES)
def test_probes_sample_every_hit_under_uretprobes(jobs, event):
    found = samples(jobs["probes"].file("dwprof.data"), "--no-inline")
    stacks = [sample.folded for sample in found
              if sample.event == event and ";loop;" in sample.folded]
    assert len(stacks) == 100
    for stack in set(stacks):
        assert re.fullmatch(f"_start;.*;main;recurse;recurse;recurse;{PROBES[event]}", stack)


def test_uprobe_follows_descendants_and_warns_where_it_slows_bystanders(guest, jobs):
    assert len(samples(jobs["family"].file("dwprof.data"))) == 410
    assert ("are slowed too" in jobs["family"].stderr) == ("-6.12" not in guest.name)


def test_usdt_arguments_are_the_programs(guest, jobs):
    """On arm64, gcc places the global by a label of the assembler's, which is not in the file."""
    is_arm64 = guest.arch.name == "arm64"
    even, odd = ("?", "?") if is_arm64 else (-7, -13)
    text = dwprof("script", "-i", jobs["probes"].file("dwprof.data")).stdout
    assert f"arg1=2 arg2={even} arg3=200\n" in text and f"arg1=-3 arg2={odd} arg3=3\n" in text
    assert ("argument 2 of" in jobs["probes"].stderr) == is_arm64


def test_missing_kernel_function_is_refused_with_near_names(jobs):
    assert jobs["no-kprobe"].status == 1
    assert "Did you mean vfs_read" in jobs["no-kprobe"].stderr


def test_library_unwinds_the_snapshot_of_another_tools_kprobe(jobs):
    stacks = client.parse_stacks(jobs["library"].file("stdout").read_text())
    client.assert_all_whole(stacks, client.GETPPID, 1)
