"""dwprof script against perf script, on recordings that perf made."""
import pathlib
import re

import pytest

from tests.support import KEEP_FP, compile_c, dwprof, need_programs, run
from tests.support.perf import perf_script, perf_version

pytestmark = [pytest.mark.privileged, pytest.mark.perf]

RECORD = ["perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event"]
CLOCK = ["-e", "cpu-clock:u", "-F", "2000"]
RECORDINGS = {
    # perf 7.2 notes the first and last time, for --time, only as it collects build ids at the end.
    "chains": [*CLOCK, "-g", "-k", "mono", "--sample-cpu", "--no-buildid-mmap"],
    "flat": [*CLOCK, "-e", "task-clock:u"],
    "dwarf": [*CLOCK, "--call-graph", "dwarf,2048"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_programs("perf")
    folder = tmp_path_factory.mktemp("perf")
    program = compile_c("targets/walkable.c", *KEEP_FP, output=folder / "walkable")
    for name, flags in RECORDINGS.items():
        run(*RECORD, *flags, "-o", folder / name, program)
    return folder


def both(*flags, path="perf.data"):
    theirs = perf_script(*flags, path=path)
    assert theirs.strip()
    return dwprof("script", "-i", path, *flags).stdout, theirs


def without_library_names(text):
    """Functions of the C library have several names, and perf picks other ones."""
    return re.sub(r"(?<=[0-9a-f] )\S+(?= \(/(usr/)?lib)", "NAME", text)


@pytest.mark.parametrize("recording, flags", [
    ("chains", ""),
    ("flat", ""),
    *(("chains", f"-F {field}") for field in
      ["comm", "pid", "tid", "cpu", "time", "tod", "period", "event", "ip", "ip,dso",
       "ip,sym,dso", "+pid,-period"]),
    ("flat", "-F comm,ip"),
    ("flat", "-F sw:tid,event"),
    ("chains", "-F +tod --ns"),
    ("chains", "-G"),
    ("chains", "-F time --reltime"),
    ("flat", "-F time --deltatime --ns"),
    ("chains", "--max-stack 2 --no-demangle --comms walkable"),
    ("chains", "--time 50%/2"),
    ("chains", "--time 0%-10%,50%-100%"),
])
def test_text_is_perfs(folder, recording, flags):
    ours, theirs = map(without_library_names, both(*flags.split(), path=folder / recording))
    assert ours == theirs


def test_absolute_times_choose_perfs_samples(folder):
    times = dwprof("script", "-i", folder / "flat", "-F", "time", "--ns").stdout.replace(":", "")
    times = times.split()
    ours, theirs = both("-F", "time", "--ns", "--time", f"{times[1]},{times[3]} {times[-2]},",
                        path=folder / "flat")
    assert ours == theirs
    assert ours.replace(":", "").split() == times[1:4] + times[-2:]


def test_inlined_frames_and_lines_are_perfs(folder):
    def from_spin_to_main(text):
        return re.findall(r"^\t +\w+ spin\+.*? main\+.*?\n.*?\n", text, re.MULTILINE | re.DOTALL)

    ours, theirs = map(from_spin_to_main, both("--inline", "-F", "+srcline", path=folder / "dwarf"))
    assert ours == theirs
    assert re.search(r"\n  walkable.c:\d+ \(inlined\)\n", ours[0])


def test_inline_also_expands_the_kernels_chains(folder):
    ours, theirs = (re.findall(r"^\t.* (?:spin|leaf)\+.*", text, re.MULTILINE)
                    for text in both("--inline", path=folder / "chains"))
    assert any(" spin+" in line for line in ours)
    assert ours == theirs or perf_version() < (7, 2)


def test_header_has_perfs_lines(folder):
    ours, theirs = both("--header-only", path=folder / "flat")
    shared = [line for line in theirs.splitlines()
              if re.match(r"# (=+|hostname :|os release :|arch :|nrcpus avail :)", line)]
    assert [line for line in ours.splitlines() if line in shared] == shared
    assert "# event : name = task-clock:u," in ours
    assert all(line.startswith("#") for line in ours.splitlines())


def test_tod_without_a_clock_is_refused(folder):
    assert "-k mono" in dwprof("script", "-i", folder / "flat", "-F", "tod", status=1).stderr


def test_losses_are_perfs_lines(folder):
    run(*RECORD, "-e", "cpu-clock:u", "-F", "10000", "-g", "-m", "1", "-o", "perf.data",
        "sh", "-c", 'kill -STOP $PPID; "$0"; "$0"; "$0"; kill -CONT $PPID; "$0"',
        folder / "walkable")
    # Losses that perf sums up at its end belong to no thread, and only dwprof prints them.
    ours, theirs = (re.findall(r" [1-9]\d* +[\d.]+: PERF_RECORD_LOST .*", text)
                    for text in both("--show-lost-events"))
    assert ours == theirs != []


def test_tracepoint_fields_are_perfs_and_survive_conversion():
    need_programs("perf", "unshare")
    run("unshare", "--mount", "sh", "-c",
        '[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing; "$@"',
        "sh", *RECORD, "-e", "sched:sched_process_exec", "-e", "kmem:kmalloc",
        "-o", "perf.data", "true")
    ours, theirs = both()
    assert ours == theirs
    assert "sched:sched_process_exec: filename=" in ours
    dwprof("convert", "-o", "small.data")
    assert dwprof("script", "-i", "small.data").stdout == theirs
    dwprof("convert", "-i", "small.data", "--to", "perf", "-o", "again.data")
    assert perf_script(path="again.data") == theirs


def test_converted_perf_data_is_small_and_needs_no_binary(folder):
    expected = dwprof("script", "-i", folder / "dwarf").stdout
    dwprof("convert", "-i", folder / "dwarf", "-o", "small.data")
    assert pathlib.Path("small.data").stat().st_size * 10 < (folder / "dwarf").stat().st_size
    (folder / "walkable").rename("away")
    try:
        assert dwprof("script", "-i", "small.data").stdout == expected
    finally:
        pathlib.Path("away").rename(folder / "walkable")
