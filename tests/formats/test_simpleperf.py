"""Files of Android's simpleperf, made by hand after its record_file_format.h and record.h."""
import pathlib
import struct

import pytest

from tests.support import dwprof, info, samples
from tests.support import perfdata as pd

KERNEL = 0xFFFFFFFF81000000
FILE, META_INFO, FILE2, INIT_MAP = 128, 129, 132, 134
ELF, DEX, SYMBOL_MAP = 2, 3, 4
JIT = 0x4000
DAY = 86400 * 10**9


def save(contents):
    pathlib.Path("perf.data").write_bytes(contents)


def user_only(attr):
    return attr[:40] + pd.words(1 << 18 | 1 << 5) + attr[48:]


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def message(*fields):
    return b"".join(varint(tag << 3) + varint(value) if isinstance(value, int)
                    else varint(tag << 3 | 2) + varint(len(value)) + value for tag, value in fields)


def stored_file(version, path, type, functions, address=0, offset=None):
    if version == 1:
        entry = (path + struct.pack("<xIQI", type, address, len(functions))
                 + b"".join(struct.pack("<QI", start, 0x10) + name + b"\0"
                            for start, name in functions)
                 + (b"" if offset is None else pd.words(offset)))
    else:
        entry = message((1, path), (2, type), (3, address),
                        *((4, message((1, start), (2, 0x10), (3, name)))
                          for start, name in functions),
                        *([] if offset is None else [(6, message((1, offset)))]))
    return struct.pack("<I", len(entry)) + entry


def phone_file(version):
    files = [(b"[kernel.kallsyms]", 0, [(KERNEL, b"el0_svc")]),
             (b"/system/libgl.so", 2, [(0x8000, b"before"), (0x8010, b"draw")], 0x8000, 0x3000),
             (b"/system/old.so", 2, [(0x500, b"old")], 0x500),
             (b"/app/base.dex", 3, [(0x40, b"com.app.Main.run")]),
             (b"jit_cache:1-2", 2, [(0x40000, b"com.app.Hot.loop")])]
    return pd.file(
        [pd.mapping("/system/libgl.so", 0x10000, offset=0x3000),
         pd.mapping("/system/old.so", 0x20000, offset=0x7000),
         pd.mapping("/app/base.dex", 0x30000, misc=pd.IN_USER | 1 << 13, protection=1),
         pd.mapping("jit_cache:1-2", 0x40000, offset=0x123, protection=0x4004),
         pd.sample(1, pd.KERNEL_PART, KERNEL, pd.USER_PART, 0x20004, 0x10010, 0x30040, 0x40008,
                   0x10020, misc=pd.IN_KERNEL)], [user_only(pd.attr(config=1))],
        features={pd.ARCH: pd.string("aarch64"), 129: b"event_type_info\0task-clock,1,1\0",
                  128 if version == 1 else 132: b"".join(stored_file(version, *each)
                                                         for each in files)})


@pytest.mark.parametrize("version", [1, 2])
def test_simpleperf_stores_names_and_adjusted_addresses(version):
    save(phone_file(version))
    dwprof("convert", "-i", "perf.data", "-o", "small.data")
    for path in "perf.data", "small.data":
        [sample] = samples(path)
        assert sample.event == "task-clock:u"
        assert [frame.symbol for frame in sample.frames] == [
            "el0_svc", "old", "draw", "com.app.Main.run", "com.app.Hot.loop", "[unknown]"]


STATIC_INIT = "_ZL16__real_libc_initPv"
NATIVE = ["__start_thread", "__libc_init", STATIC_INIT, "_start", "clone", "start_thread", "main",
          "poll"]
AT = {name: 0x1000 + 0x10 * index for index, name in enumerate(NATIVE)}
LIBC = pd.mapping("/system/libc.so", 0x1000)
LIBC_NAMES = (b"/system/libc.so", ELF, [(AT[name], name.encode()) for name in NATIVE], 0x1000, 0)


def recording(records, *files, version=2, attrs=(pd.attr(),), features=(), **meta):
    return pd.file(records, attrs, {
        pd.ARCH: pd.string("aarch64"),
        META_INFO: "".join(f"{key}\0{value}\0" for key, value in meta.items()).encode(),
        FILE if version == 1 else FILE2: b"".join(stored_file(version, *each)
                                                  for each in (LIBC_NAMES, *files)),
        **dict(features)})


def sample(time, *frames, **options):
    """A frame is an address, or the name of a function in libc."""
    return pd.sample(time, pd.USER_PART, *(AT.get(frame, frame) for frame in frames), **options)


def stacks(path="perf.data"):
    return [[(frame.symbol, frame.module) for frame in each.frames] for each in samples(path)]


def leaf_names():
    return [stack[0][0] for stack in stacks()]


def folded(*flags):
    lines = dwprof("report", "--format", "folded", *flags).stdout.splitlines()
    return {line.rsplit(" ", 1)[0].split(";", 1)[1]: int(line.rsplit(" ", 1)[1]) for line in lines}


def ends():
    return [each.end or "whole" for each in samples("perf.data", "-F", "+end")]


def test_a_stack_is_whole_only_if_it_ends_at_a_root():
    chains = [(["poll", "__start_thread"], "whole"), (["main", "__libc_init"], "whole"),
              (["main", "_start"], "whole"), (["poll", "start_thread", "clone"], "whole"),
              (["poll", "main"], "no_rule"), (["clone"], "no_rule"), (["poll", "clone"], "no_rule"),
              (["__libc_init", "main"], "no_rule"), (["poll", 0x9999], "no_module"),
              (["main"] * 512, "depth_limit"), (["main", STATIC_INIT], "whole")]
    save(recording([LIBC, *(sample(1, *chain) for chain, _ in chains)]))
    assert ends() == [end for _, end in chains]
    assert "Whole stacks: 45.5% (5 of 11)" in dwprof("info").stdout


def test_a_stack_keeps_the_reason_why_its_unwinding_failed():
    def failure(time, code, address=0):
        return pd.record(32776, pd.words(time, 0, code, address, 0x70000, 0x80000, 0, 0, 0))

    save(recording([LIBC, failure(1, 1, 0x80008), sample(1, "poll"), failure(2, 1, 8),
                    sample(2, "poll"), failure(3, 4), sample(3, "poll"), sample(4, "poll"),
                    failure(5, 1, 0x80008), sample(5, "poll", "__start_thread")]))
    assert ends() == ["truncated", "no_rule", "no_module", "no_rule", "whole"]


@pytest.mark.parametrize("mappings, function, end", [
    ([], b"schedule", "whole"), ([LIBC], b"do_exit", "whole"), ([LIBC], b"schedule", "unreadable")])
def test_a_user_thread_without_user_frames_is_not_whole(mappings, function, end):
    save(recording([*mappings, pd.sample(1, pd.KERNEL_PART, KERNEL, misc=pd.IN_KERNEL)],
                   (b"[kernel.kallsyms]", 0, [(KERNEL, function)])))
    assert ends() == [end]


def test_the_times_of_made_up_mappings_do_not_lengthen_a_recording():
    save(recording([LIBC, pd.mapping("a", 0x5000, time=5), sample(DAY, "main"),
                    pd.mapping("b", 0x6000, time=2 * DAY), sample(DAY + 7000, "main")]))
    assert info("perf.data")["duration_ns"] == 7000


def test_android_9_maps_a_files_data_as_code_too():
    save(recording([pd.mapping("/old.so", 0x20000, offset=0x3000),
                    pd.mapping("/old.so", 0x30000, offset=0x9000), sample(1, 0x20014)],
                   (b"/old.so", ELF, [(0x4010, b"draw")], 0x4000), version=1))
    assert leaf_names() == ["draw"]


def test_a_deleted_file_keeps_its_names():
    save(recording([pd.mapping("/a.so (deleted)", 0x20000), sample(1, 0x20014)],
                   (b"/a.so (deleted)", ELF, [(0x10, b"draw")], 0, 0)))
    assert stacks() == [[("draw", "/a.so")]]


@pytest.mark.parametrize("mappings", [[], [pd.mapping("//anon", 0x50000)]])
def test_a_symbol_map_names_the_code_of_its_own_process(mappings):
    save(recording([*mappings, sample(1, 0x50004), sample(2, 0x50104)],
                   (b"perf-7.map", SYMBOL_MAP, [(0x50000, b"ours")]),
                   (b"perf-8.map", SYMBOL_MAP, [(0x50100, b"theirs")])))
    assert leaf_names() == ["ours", "[unknown]"]
    assert stacks()[0][0][1] == "perf-7.map"


@pytest.mark.parametrize("first, second, module", [
    ("perf.data_jit_app_cache:0-8", "perf.data_jit_app_cache:8-16", "[JIT app cache]"),
    ("/a/b_jit_zygote_cache:0-8", "/a/b_jit_zygote_cache:8-16", "[JIT zygote cache]"),
    ("./TemporaryFile-aaaaaa", "./TemporaryFile-bbbbbb", "[JIT cache]")])
def test_compiled_methods_at_one_address_keep_their_own_names(first, second, module):
    save(recording([pd.mapping(first, 0x40000, protection=JIT), sample(1, 0x40004),
                    pd.mapping(second, 0x40000, protection=JIT), sample(2, 0x40004)],
                   (first.encode(), ELF, [(0x40000, b"a.B.first")]),
                   (second.encode(), ELF, [(0x40000, b"a.B.second")])))
    dwprof("convert", "-i", "perf.data", "-o", "small.data")
    assert stacks() == stacks("small.data") == [[("a.B.first", module)], [("a.B.second", module)]]


def java_file():
    dex, oat, jit, art = "/app/base.apk!/classes.dex", "/app/base.odex", "TemporaryFile-a", \
        "/apex/lib64/libart.so"
    interpreted = [0x20004, 0x50004]
    return recording(
        [LIBC, pd.mapping(dex, 0x20000, protection=1), pd.mapping(oat, 0x30000),
         pd.mapping(jit, 0x40000, protection=JIT), pd.mapping(art, 0x50000),
         *(sample(1, *leaf, *interpreted, "__start_thread")
           for leaf in ([0x20014, 0x50004], [0x30004], [0x40004], ["poll", 0x30014, 0x30004]))],
        (dex.encode(), DEX, [(0, b"a.B.main"), (0x10, b"a.B.run")]),
        (oat.encode(), ELF, [(0, b"a.B.run"), (0x10, b"art_jni_trampoline")], 0, 0),
        (jit.encode(), ELF, [(0x40000, b"void a.B.run(int, a.B)")]),
        (art.encode(), ELF, [(0, b"ExecuteNterpImpl")], 0, 0))


def test_a_java_method_is_one_row_however_it_runs():
    save(java_file())
    assert folded("--java-only") == {"a.B.main;a.B.run": 4000}
    report = dwprof("report", "--stdio", "--java-only", "-g", "none").stdout
    [row] = [line for line in report.splitlines() if "a.B.run" in line]
    assert "100.00%" in row


def test_reports_hide_the_frames_of_art_between_methods():
    save(java_file())
    assert folded() == {"__start_thread;a.B.main;a.B.run": 3000,
                        "__start_thread;a.B.main;a.B.run;poll": 1000}
    assert ("__start_thread;ExecuteNterpImpl;a.B.main;a.B.run;art_jni_trampoline;poll"
            in folded("--show-art-frames"))


def switch(time, misc=0, tid=pd.PID):
    return pd.side_band(14, b"", time, misc, tid)


def off_cpu_file(records):
    return recording([LIBC, *records], attrs=[pd.attr(), pd.attr(2, 91)], trace_offcpu="true",
                     event_type_info="cpu-clock,1,0\nsched:sched_switch,2,91")


OUT, PREEMPTED = 1 << 13, 1 << 14
WAITS = [sample(1000, "main", "_start"),
         sample(2000, "poll", "_start", id=2), switch(2010, OUT), switch(3000, tid=8), switch(9000),
         sample(10000, "main", "_start", id=2), switch(10010, OUT | PREEMPTED), switch(10500),
         sample(11000, "poll", "_start", id=2), sample(11300, "main", "_start"),
         sample(12000, "poll", "_start", id=2)]


def test_a_wait_lasts_until_its_thread_runs_again():
    save(off_cpu_file(WAITS))
    assert [(each.event, each.period) for each in samples("perf.data")] == [
        ("cpu-clock", 1000), ("offcpu-time", 7000), ("offcpu-time", 500), ("offcpu-time", 300),
        ("cpu-clock", 1000)]
    assert folded("--wall") == {"_start;main": 2500, "_start;poll": 7300}
    assert folded("--wall", "--state=sleep") == {"_start;main": 2000, "_start;poll": 7300}
    assert "1 waits without an end" in dwprof("script").stderr


def test_a_new_thread_does_not_end_the_wait_of_one_that_had_its_id():
    fork = pd.side_band(7, struct.pack("<IIIIQ", pd.PID, pd.PID, 9, pd.PID, 5000), 5000)
    save(off_cpu_file([sample(1000, "poll", id=2, tid=9), fork, sample(6000, "main", tid=9)]))
    assert [each.event for each in samples("perf.data")] == ["cpu-clock"]


def test_an_exec_that_each_event_reports_counts_once():
    def exec(id):
        return pd.record(3, struct.pack("<II", pd.PID, pd.PID) + pd.padded("new")
                         + struct.pack("<IIQQ", pd.PID, pd.PID, 1, id), 1 << 13)

    save(recording([LIBC, exec(1), exec(2), pd.sample(2, pd.KERNEL_PART, KERNEL, pd.USER_PART,
                                                      AT["main"], misc=pd.IN_KERNEL)],
                   attrs=[pd.attr(), pd.attr(config=1)]))
    assert stacks()[0][1][0] == "main"


def test_losses_in_simpleperfs_own_buffer_are_counted():
    save(recording([sample(1, "main"), pd.side_band(2, pd.words(1, 2), time=2)], record_stat=(
        "sample_record_count=1,kernelspace_lost_records=3,userspace_lost_samples=10,"
        "userspace_lost_non_samples=20,userspace_truncated_stack_samples=30")))
    assert ("lost samples: 13, stacks cut short: 30, lost records of mappings and threads: 20"
            in dwprof("script").stderr)


def test_the_kernels_symbols_in_a_split_record():
    text = f"{KERNEL:x} T _text\n{KERNEL + 0x100:x} T schedule\n".encode()
    whole = pd.record(32769, struct.pack("<I", len(text)) + text, misc=0)
    save(recording([pd.record(32772, whole[:21]), pd.record(32772, whole[21:]),
                    pd.record(32773, b""),
                    pd.sample(1, pd.KERNEL_PART, KERNEL + 0x110, misc=pd.IN_KERNEL)]))
    assert leaf_names() == ["schedule"]


def test_compressed_records_and_mappings_in_a_feature():
    def packed(*records):
        return pd.compressed(records, 30, 1)

    save(recording([*packed(sample(1, "main")), *packed(sample(2, "poll"))],
                   features={INIT_MAP: b"".join(packed(LIBC))}))
    assert leaf_names() == ["main", "poll"]
