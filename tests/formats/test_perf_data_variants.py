"""Kinds of perf.data that this machine's perf cannot make, and damaged ones."""
import os
import pathlib
import random
import struct

import pytest

from tests.formats.test_simpleperf import WAITS, java_file, off_cpu_file, phone_file
from tests.support import DWPROF, compile_c, dwprof, finish, info, run, samples
from tests.support import perfdata as pd

APP = pd.mapping("/no/such/app", 0x1000)
KERNEL = 0xFFFFFFFF81000000
FOREIGN = {pd.HOSTNAME: pd.string("elsewhere"), pd.RELEASE: pd.string("0.0.1")}


def save(contents, path="perf.data"):
    pathlib.Path(path).write_bytes(contents)
    return path


def script(contents, *flags, **options):
    return dwprof("script", "-i", save(contents), *flags, **options)


def some_samples(count, first=1):
    return [pd.sample(time * 1000, pd.USER_PART, 0x1000 + time % 0x1000)
            for time in range(first, first + count)]


def leaves(path="perf.data"):
    return [(sample.frames[0].address, sample.frames[0].module) for sample in samples(path)]


@pytest.mark.parametrize("size", [64, 72, 96, 128, 136, 256])
def test_attributes_of_any_version(size):
    save(pd.file([APP, *some_samples(2)], [pd.attr(size=size)]))
    assert leaves() == [(1, "/no/such/app"), (2, "/no/such/app")]


def test_perf_data_is_the_default_when_there_is_no_recording():
    save(pd.file(some_samples(3)))
    assert dwprof("script", "-F", "tid").stdout.split() == ["7"] * 3


def test_a_sample_meets_the_mapping_that_a_later_round_has():
    save(pd.file([APP, *some_samples(1, first=5), pd.FINISHED_ROUND, *some_samples(1, first=3),
                  pd.mapping("/no/such/new", 0x1000, time=4000), pd.FINISHED_ROUND]))
    assert leaves() == [(3, "/no/such/app"), (5, "/no/such/new")]


@pytest.mark.parametrize("misc, module", [(0, "/no/such/app"), (1 << 13, "[unknown]")])
def test_a_child_has_its_parents_mappings_unless_perf_made_the_fork_up(misc, module):
    def fork(pid, parent, misc):
        return pd.side_band(7, struct.pack("<IIIIQ", pid, parent, pid, parent, 0), misc=misc)

    save(pd.file([APP, fork(100, pd.PID, 0), fork(pd.PID, 100, misc), *some_samples(1)]))
    assert leaves()[0][1] == module


def test_a_large_file_without_rounds_is_sorted_in_little_memory():
    def peak_kib(count):
        times = random.Random(1).sample(range(1, count + 1), count)
        save(pd.file([pd.sample(time * 1000, 1, period=time, rest=bytes(60000)) for time in times]))
        done = run("time", "-f", "%M", DWPROF, "script", "-F", "period")
        assert done.stdout.split() == [str(time) for time in range(1, count + 1)]
        return int(done.stderr.split()[-1])

    assert peak_kib(1600) - peak_kib(700) < 8 * 1024


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("piece_size", [7, 60000])
def test_compressed_records(version, piece_size):
    records = [APP, *some_samples(6000)]
    expected = script(pd.file(records)).stdout
    done = script(pd.file(pd.compressed(records, piece_size, version)))
    assert (done.stdout, done.stderr) == (expected, "")
    assert expected.count("cpu-clock") == 6000


def test_unaligned_records():
    save(pd.pipe([pd.record(80, pd.words(3) + b"\1\0\0\0x"), APP, *some_samples(1)]))
    assert leaves() == [(1, "/no/such/app")]


def test_the_two_cycles_of_a_hybrid_cpu_are_one_event_weighed_by_period():
    save(pd.file([pd.mapping("/no/big", 0x1000), pd.mapping("/no/little", 0x2000),
                  pd.sample(1, 0x1000, id=1, period=300), pd.sample(2, 0x2000, id=2, period=100)],
                 [pd.attr(0, 4 << 32), pd.attr(0, 8 << 32)],
                 {pd.EVENT_NAMES: pd.event_names("cpu_core/cycles/P", "cpu_atom/cycles/P")}))
    assert [(each.event, each.period) for each in samples("perf.data")] == [
        ("cycles:P", 300), ("cycles:P", 100)]
    report = dwprof("report", "--stdio").stdout
    assert "75.00%" in report and "25.00%" in report


def test_a_loss_that_perf_repeats_in_its_totals_counts_once():
    save(pd.file([*some_samples(1), pd.side_band(2, pd.words(1, 5), time=2000),
                  pd.side_band(13, pd.words(3), time=3000), pd.side_band(13, pd.words(7))]))
    assert info("perf.data")["lost"] == 10


def test_perfs_temporary_copy_of_the_vdso_is_the_vdso():
    save(pd.file([pd.mapping("/tmp/perf-vdso.so-AbCdEf", 0x1000), *some_samples(1)]))
    assert leaves() == [(1, "[vdso]")]


def test_call_chains_of_any_architecture():
    save(pd.file([APP, pd.sample(1, pd.USER_PART, 0x1010, 0x1020, 0x9999)],
                 features={pd.ARCH: pd.string("riscv64")}))
    assert [(frame.address, frame.module) for frame in samples("perf.data")[0].frames] == [
        (0x10, "/no/such/app"), (0x20, "/no/such/app"), (0x9999, "[unknown]")]


def kernel_file(features):
    return pd.file([pd.mapping("[kernel.kallsyms]_text", KERNEL, 0x10000, KERNEL,
                               misc=pd.IN_KERNEL),
                    pd.mapping("/lib/modules/xfs.ko", KERNEL + 0x20000, misc=pd.IN_KERNEL),
                    pd.side_band(17, struct.pack("<QIHH", KERNEL + 0x30000, 0x100, 1, 0)
                                 + pd.padded("bpf_prog_1_hook")),
                    pd.sample(1, pd.KERNEL_PART, KERNEL + 0x30004, KERNEL + 0x20008, KERNEL + 0x110,
                              misc=pd.IN_KERNEL)], features=features)


def write_kallsyms(path, base):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{base:x} T _text\n{base + 0x100:x} T schedule\n"
                    f"{base + 0x20000:x} t xfs_read\t[xfs]\n")


def names(*flags):
    return [(frame.symbol, frame.module) for frame in samples("perf.data", *flags)[0].frames]


def test_another_kernel_never_gets_our_names():
    done = script(kernel_file(FOREIGN))
    assert "another kernel" in done.stderr and "--kallsyms" in done.stderr
    assert [symbol for symbol, _ in names()] == ["bpf_prog_1_hook", "[unknown]", "[unknown]"]


@pytest.mark.parametrize("moved_by, in_module", [(0, "xfs_read"), (0x200000, "[unknown]")])
def test_kallsyms_of_this_boot_or_another(moved_by, in_module):
    save(kernel_file(FOREIGN))
    write_kallsyms(pathlib.Path("symbols"), KERNEL + moved_by)
    assert names("--kallsyms", "symbols") == [("bpf_prog_1_hook", "bpf_prog_1_hook"),
                                              (in_module, "/lib/modules/xfs.ko"),
                                              ("schedule", "[kernel.kallsyms]")]


def test_kernel_function_that_is_interrupted_at_its_start_keeps_its_name():
    """The last address is also a function's start, but follows a call that never returns."""
    functions = ["_text", "irq", "asm_common_interrupt", "before", "interrupted", "caller", "after"]
    pathlib.Path("symbols").write_text("".join(
        f"{KERNEL + 0x100 * index:x} T {name}\n" for index, name in enumerate(functions)))
    chain = [KERNEL + offset for offset in (0x110, 0x210, 0x400, 0x600)]
    save(pd.file([pd.mapping("[kernel.kallsyms]_text", KERNEL, 0x10000, KERNEL, misc=pd.IN_KERNEL),
                  pd.sample(1, pd.KERNEL_PART, *chain, misc=pd.IN_KERNEL)], features=FOREIGN))
    assert [symbol for symbol, _ in names("--kallsyms", "symbols")] == [
        "irq", "asm_common_interrupt", "interrupted", "caller"]


def test_kallsyms_from_the_build_id_cache(monkeypatch):
    id = bytes(range(20))
    save(kernel_file({pd.BUILD_ID: pd.build_id("[kernel.kallsyms]", id, pd.IN_KERNEL)}))
    write_kallsyms(pathlib.Path(".debug/[kernel.kallsyms]", id.hex(), "kallsyms"), KERNEL)
    monkeypatch.setenv("HOME", str(pathlib.Path.cwd()))
    assert names()[-1] == ("schedule", "[kernel.kallsyms]")


def test_a_file_of_another_machine_is_not_taken_for_ours():
    program = compile_c("plain.c")
    size = program.stat().st_size
    records = [pd.mapping(str(program), 0x100000, size),
               pd.sample(1, *range(0x100000, 0x100000 + size, 16))]
    save(pd.file(records))
    assert "spin" in {symbol for symbol, _ in names()}
    save(pd.file(records, features=FOREIGN))
    assert {symbol for symbol, _ in names()} == {"[unknown]"}


@pytest.mark.parametrize("record, words", [
    (pd.record(200, bytes(8)), "types that dwprof does not know, such as 200"),
    (pd.record(40, bytes(32)), "types that dwprof does not know, such as 40"),
    (pd.record(71, pd.words(16, 0, 0, 0, 0)) + bytes(16), "16 bytes of hardware trace"),
    (pd.sample(1, 1, id=9), "1 samples of events that it does not describe"),
    (pd.record(9, pd.words(1, 7, 1, 1, 1, 2**61)), "1 damaged records"),
])
def test_nothing_that_may_hold_samples_is_left_out_silently(record, words):
    done = script(pd.file([record, *some_samples(2)], [pd.attr(), pd.attr(config=1)]), "-F", "tid")
    assert words in done.stderr
    assert done.stdout.split() == ["7", "7"]


@pytest.mark.parametrize("contents, words", [
    (b"2ELIFREP" + bytes(200), "big-endian"),
    (b"PERFFILE" + bytes(200), "before Linux 3.4"),
    (pd.file([])[:50], "cut short within its header"),
    (pd.file([])[:150], "cut short before the end of its list of events"),
    (pd.pipe([])[:16], "ends before it describes an event"),
    (pd.file([pd.FINISHED_ROUND], features={19: b""}), "perf stat"),
    (pd.file([pd.FINISHED_ROUND], features={24: pd.words(1)}), "data.0"),
    (pd.file([pd.record(71, pd.words(8, 0, 0, 0, 0)) + bytes(8)]), "perf inject --itrace"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_read_is_refused_by_name(contents, words):
    assert words in script(contents, status=1).stderr


@pytest.mark.parametrize("form", [pd.file, pd.pipe])
def test_a_file_that_is_cut_short_gives_its_whole_samples(form):
    done = script(form(some_samples(5))[:-3], "-F", "tid")
    assert len(done.stdout.split()) == 4
    assert "perf.data is cut short: 4 whole samples were read" in done.stderr
    assert not info("perf.data")["complete"]


def test_a_file_that_is_truncated_while_it_is_read(spawn):
    reader = spawn(DWPROF, "script", "-i", save(pd.file(some_samples(20000))))
    reader.stdout.readline()  # the rest does not fit in the pipe, so the reader has to wait
    os.truncate("perf.data", 0)
    assert "truncated" in finish(reader, status=1).stderr


@pytest.mark.parametrize("contents", [phone_file(1), phone_file(2), kernel_file(FOREIGN),
                                      pd.pipe([APP, *some_samples(3)]), java_file(),
                                      off_cpu_file(WAITS)], ids=range(6))
def test_damage_never_crashes(contents):
    chance = random.Random(len(contents))
    for _ in range(25):
        damaged = bytearray(contents)
        for _ in range(4):
            damaged[chance.randrange(8, len(damaged))] = chance.choice([0, 1, 0x7F, 0xFF])
        assert script(damaged, status=None).returncode in (0, 1)


@pytest.mark.privileged
def test_this_kernels_aliases_are_named_by_the_last_as_in_perf():
    listed = [line.split() for line in pathlib.Path("/proc/kallsyms").read_text().splitlines()]
    functions = [(int(words[0], 16), words[2]) for words in listed
                 if len(words) == 3 and words[1] in "tT"]
    text, copy = (next(address for address, name in functions if name == wanted)
                  for wanted in ("_stext", "memcpy"))
    aliases = [name for address, name in functions if address == copy]
    save(pd.file([pd.mapping("[kernel.kallsyms]_stext", text, copy + 16 - text, text,
                             misc=pd.IN_KERNEL),
                  pd.sample(1, pd.KERNEL_PART, copy + 1, misc=pd.IN_KERNEL)],
                 features={pd.RELEASE: pd.string(os.uname().release)}))
    assert len(aliases) > 1 and names() == [(aliases[-1], "[kernel.kallsyms]")]
