"""`record --heap`, on a program whose every block is known."""
import os
import pathlib
import re
import shutil
import signal

import pytest

from tests.support import (DWPROF, M32, PROGRAMS, compile_c, dwprof, finish, info, need_programs,
                           pprof, run, samples, wait_until)
from tests.support.heap import KEPT, assert_every_block_is_right, bytes_by_site

pytestmark = pytest.mark.privileged

EVERY_BLOCK = ["record", "--no-debug-info", "--heap", "--heap-interval", "1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its programs have a libc of their own, so that no probe is ever set in the machine's."""
    folder = tmp_path_factory.mktemp("heap")
    shutil.copy(run("gcc", "-print-file-name=libc.so.6").stdout.strip(), folder)
    compile_c("targets/heap.c", "-c", output=folder / "heap.o", compiler="g++")
    return folder


def link(folder, name, *flags):
    run("g++", folder / "heap.o", "-pthread", "-Wl,--disable-new-dtags,-rpath,$ORIGIN", *flags,
        "-o", folder / name)
    return folder / name


@pytest.fixture(scope="module")
def heap(folder):
    return link(folder, "heap")


@pytest.fixture(scope="module")
def recording(heap):
    dwprof("record", "--heap", "--heap-interval", "1", "-o", heap.parent / "all.data", heap, "all")
    return heap.parent / "all.data"


@pytest.fixture(scope="module")
def static_musl(folder):
    need_programs("musl-gcc")
    return compile_c("targets/heap.c", "-static", output=folder / "static", compiler="musl-gcc")


def test_each_way_to_allocate_is_counted_once_and_each_free_is_seen(recording):
    assert_every_block_is_right(recording, is_cxx=True)
    facts = info(recording)
    assert facts["stack_ends"]["root"] == facts["samples"]
    assert facts["lost"] == facts["lost_frees"] == facts["unwatched_blocks"] == 0


def test_no_frame_is_the_profilers_or_the_allocators(recording):
    frames = {frame for sample in samples(recording) for frame in sample.frames}
    assert not [frame for frame in frames if "memfd" in frame.module
                or re.match(r"malloc$|operator new", frame.symbol)]


def test_report_leads_to_the_leaking_line_and_shows_bytes(recording):
    source = (PROGRAMS / "targets/heap.c").read_text().splitlines()
    [line] = [number for number, text in enumerate(source, 1) if "the leaking line" in text]
    flags = ["-i", recording, "--event", "heap-live"]
    assert f"heap.c:{line}\n" in dwprof("script", *flags, "-F", "+srcline").stdout
    assert "2.861 MiB" in dwprof("report", *flags, "--format", "stacks").stdout


def test_pprof_has_the_types_of_a_heap(recording):
    profile = pprof.Profile(dwprof("report", "-i", recording, "--format", "pprof",
                                   text=False).stdout)
    profile.assert_collectors_accept()
    weights = {event["name"]: event["weight"] for event in info(recording)["events"]}
    assert profile.total("alloc_space/bytes") == weights["heap-alloc"]
    assert profile.total("inuse_space/bytes") == weights["heap-live"] > sum(KEPT.values())


@pytest.mark.parametrize("library", ["jemalloc", "tcmalloc_minimal", "mimalloc"])
def test_shared_allocator_is_reached_by_the_preloaded_library(folder, library, monkeypatch):
    monkeypatch.setenv("NEW_CANNOT_THROW", "1")
    dwprof(*EVERY_BLOCK, link(folder, library, f"-l{library}"), "all")
    assert_every_block_is_right(is_cxx=True)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program_runs(folder, sanitizer):
    """gcc 12's runtimes fail at random on a kernel that randomises more bits of addresses."""
    program = link(folder, sanitizer, f"-fsanitize={sanitizer}")
    dwprof(*EVERY_BLOCK, "env", "ASAN_OPTIONS=detect_leaks=0", "setarch", "-R", program, "leak")
    assert bytes_by_site()[1] == {"keep_malloc": 1001}


def test_same_library_serves_musl():
    need_programs("musl-gcc")
    dwprof(*EVERY_BLOCK, compile_c("targets/heap.c", compiler="musl-gcc"), "all")
    assert_every_block_is_right()


def test_static_program_gets_probes_also_behind_a_wrapper(static_musl):
    done = dwprof(*EVERY_BLOCK, "env", static_musl, "all")
    assert_every_block_is_right()
    assert "not recorded" not in done.stderr and "not seen to return" not in done.stderr


def test_programs_that_are_out_of_reach_are_named(static_musl):
    for name in "abcdef":
        os.symlink(static_musl, name)
    done = dwprof(*EVERY_BLOCK, "sh", "-c", "for name in a b c d e f; do ./$name leak; done")
    assert len(re.findall(r"the heap of [a-f] \(\d+\) is not recorded", done.stderr)) == 5
    assert "still more programs" in done.stderr


def test_no_way_to_start_a_program_harms_it():
    """Each child prints its name if it has the library. A loader that fails writes to stderr."""
    starter = compile_c("targets/starts.c", "-DREPLACES_STRINGS", output="starts")
    compile_c("targets/starts.c", *M32, output="narrow")
    compile_c("targets/starts.c", "-static", output="static")
    pathlib.Path("script").write_text("#! ./narrow tell\n")
    pathlib.Path("script").chmod(0o755)
    done = dwprof("record", "--no-debug-info", "--heap", "sh", "-c", f"{starter} all 2>&1")
    assert done.stdout.split() == ["exec", "search", "title", "descriptor", "system", "limited",
                                   "popen", "close", "close_from"]
    for name in "narrow", "static", "script", "starts":
        assert f"the heap of {name} (" in done.stderr


def test_users_own_preloaded_library_stays():
    done = dwprof("record", "--no-debug-info", "--heap", "env", "LD_PRELOAD=libm.so.6", "sh", "-c",
                  "echo $LD_PRELOAD; grep -o 'libm.so\\|dwprof-heap' /proc/self/maps")
    assert done.stdout.split()[0] == "libm.so.6"
    assert set(done.stdout.split()[1:]) == {"libm.so", "dwprof-heap"}


def test_librarys_call_of_sdallocx_is_seen_or_counted(folder):
    shutil.copy(run("gcc", "-print-file-name=libjemalloc.so.2").stdout.strip(), folder)
    compile_c("parts/sized_free.c", "-shared", "-fPIC", output=folder / "libsized.so")
    program = link(folder, "sized", "-Wl,--no-as-needed", "-ljemalloc", folder / "libsized.so")
    done = dwprof(*EVERY_BLOCK, "sh", "-c", f"{program} leak")
    assert re.search(r"libsized.so \(in \d+\) calls such as", done.stderr)
    assert info()["lost_frees"] >= len(bytes_by_site()[1]) == 2
    done = dwprof(*EVERY_BLOCK, program, "leak")
    assert bytes_by_site() == ({"keep_malloc": 1001, "drop_sized": 20011}, {"keep_malloc": 1001})
    assert "calls such as" not in done.stderr


def build_opener(part, flags):
    """Makes ./opens, which finds the plug-in by its RUNPATH alone."""
    pathlib.Path("plugins").mkdir()
    compile_c(part, "-shared", "-fPIC", output="plugins/libpart.so")
    pathlib.Path("opens.c").write_text(
        '#include <dlfcn.h>\nint main(void) { return !dlopen("libpart.so", FLAGS); }')
    run("gcc", f"-DFLAGS={flags}", "opens.c", "-o", "opens",
        "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins")


def test_plugin_of_a_c_program_keeps_its_own_operator_new():
    build_opener("parts/own_new.c", "RTLD_NOW")
    dwprof(*EVERY_BLOCK, "./opens")
    assert bytes_by_site()[1]["keep_own"] == 1016


def test_deep_binding_is_counted_and_dlopen_still_searches_its_callers_runpath():
    build_opener("parts/sized_free.c", "RTLD_NOW|RTLD_DEEPBIND")
    assert "is opened with RTLD_DEEPBIND" in dwprof(*EVERY_BLOCK, "./opens").stderr
    assert info()["lost_frees"] == sum(sample.event == "heap-live" for sample in samples()) > 0


def test_program_with_a_loader_and_no_c_library_runs():
    pathlib.Path("bare.c").write_text("void _exit(int); void _start(void) { _exit(7); }")
    run("gcc", "-nostdlib", "-pie", "-fPIE", "bare.c", "-l:libc.a", "-o", "bare")
    assert "the heap of bare" in dwprof(*EVERY_BLOCK, "./bare", status=7).stderr


def test_running_process_is_probed_and_each_file_has_what_is_live(heap, spawn):
    target = spawn(heap, "paced", stdin=-1)
    target.stdout.readline()
    recorder = spawn(DWPROF, *EVERY_BLOCK, "--switch-output=signal", "-p", target.pid)
    wait_until(pathlib.Path("dwprof.data").exists, "the recording has begun")
    for has_file in False, True:
        target.stdin.write("\n")
        target.stdin.flush()
        target.stdout.readline()
        # A file ends at a tick that the stages have reached, which may be from before the round.
        while not has_file:
            count = len(list(pathlib.Path().glob("dwprof.data.*")))
            recorder.send_signal(signal.SIGUSR2)
            wait_until(lambda: len(list(pathlib.Path().glob("dwprof.data.*"))) > count, "a file")
            first = max(pathlib.Path().glob("dwprof.data.*"))
            has_file = "keep_unresized" in bytes_by_site(first)[1]
    recorder.send_signal(signal.SIGINT)
    finish(recorder)
    last = max(pathlib.Path().glob("dwprof.data.*"))
    kept = KEPT | {"keep_new": 3008}
    allocated, live = bytes_by_site(last)
    assert live == {site: 2 * size for site, size in kept.items()}
    assert allocated["keep_moved"] == kept["keep_moved"] and allocated["drop_new"] == 812
    lines = dwprof("diff", first, last).stdout.splitlines()
    assert "'heap-live'" in lines[1]
    assert [line for line in lines if line[0] != "#"][0].split()[:3] == \
        ["2929.7", "5859.4", "+2929.7"]


def test_fork_and_exec_are_followed_without_descriptors_or_environment(heap):
    done = dwprof(*EVERY_BLOCK, heap, "family")
    allocated, live = bytes_by_site()
    assert live == {"keep_in_child": 1009, "keep_malloc": 3 * 1001}
    assert allocated - live == {"keep_until_exec": 2 * 1010, "drop_elsewhere": 1007}
    assert "preload" not in done.stderr and "not recorded" not in done.stderr


def test_program_runs_on_when_the_recorder_is_killed(heap, spawn):
    recorder = spawn(DWPROF, *EVERY_BLOCK, heap, "orphan", stdin=-1)
    assert recorder.stdout.readline() == "ready\n"
    recorder.kill()
    recorder.wait()
    assert recorder.communicate("\n") == ("done\n", "")


def test_samples_are_unbiased_and_no_large_block_is_missed(heap):
    """The sites expect 512 and 1,536 samples, so the bounds are over five deviations wide."""
    dwprof("record", "--no-debug-info", "--heap", "--heap-interval", "64K", heap, "shares")
    allocated, live = bytes_by_site()
    assert allocated["drop_tiny"] == pytest.approx(32 << 20, rel=0.25)
    assert allocated["drop_small"] == pytest.approx(96 << 20, rel=0.15)
    assert live == {"keep_large": 10 << 19}


def test_blocks_beyond_the_librarys_first_table_are_watched(heap):
    dwprof(*EVERY_BLOCK, heap, "many")
    stacks = dwprof("report", "--event", "heap-live", "--no-inline", "--format", "folded").stdout
    live, facts = int(re.search(r"keep_some_of_many (\d+)", stacks)[1]), info()
    assert 800 - 8 * facts["lost"] <= live <= 800
    assert facts["unwatched_blocks"] == facts["lost_frees"] == 0


def test_frees_that_find_no_room_are_counted(heap, spawn):
    """The ring holds 2,048 of them, and some 4,096 come while the recorder is stopped. The program
    keeps to one CPU, whose ring of samples is full before that."""
    script = f"echo; read line; taskset -c {min(os.sched_getaffinity(0))} {heap} shares; echo"
    recorder = spawn(DWPROF, "record", "--no-debug-info", "--heap", "--heap-interval", "32K", "-m",
                     "64K", "sh", "-c", script, stdin=-1)
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
    recorder.stdin.write("\n")
    recorder.stdin.flush()
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGCONT)
    assert "Frees that may have been missed" in finish(recorder).stderr
    assert info()["lost_frees"] > 1000
    assert not [site for site in bytes_by_site()[1] if site.startswith("drop_")]


def test_pythons_allocations_have_its_frames(spawn):
    pathlib.Path("grow.py").write_text(
        "import sys\n"
        "def hoard(): kept.append(bytearray(1 << 20))\n"
        "kept = []\n"
        "while sys.stdin.readline():\n"
        "    hoard()\n")
    recorder = spawn(DWPROF, "record", "--no-debug-info", "--heap", "/usr/bin/python3", "grow.py",
                     stdin=-1)

    def hoard_is_seen():
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        return "hoard" in dwprof("script", status=None).stdout

    wait_until(hoard_is_seen, "a sample has Python's frames")
    recorder.send_signal(signal.SIGINT)
    finish(recorder, status=None)
    assert any(re.search(r"<module>.*;hoard", sample.folded) and sample.period > 1 << 20
               for sample in samples() if sample.event == "heap-alloc")


@pytest.mark.parametrize("flags, status, words", [
    (["--heap-interval", "4K"], 2, "need --heap"),
    (["--heap", "--heap-interval", "0"], 2, "from 1 to 1G"),
    (["--heap", "--heap-interval", "2G"], 2, "from 1 to 1G"),
    (["-e", "heap-live"], 2, "comes from `record --heap`"),
    (["--heap", "--backend", "perf"], 1, "--heap needs BPF"),
])
def test_wrong_flags_are_refused(flags, status, words):
    assert words in dwprof("record", *flags, "true", status=status).stderr
