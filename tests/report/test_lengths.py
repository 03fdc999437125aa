"""--min-block, --max-block and the histogram, on made-up waits and calls."""
import pathlib
import re

import pytest

from tests.golden.kinds import HERE as GOLDEN
from tests.support import DWPROF, dwprof

MS = 1000000
CALLS = "duration:/bin/app:serve"


def sample(function, period, event="offcpu-time", more="state=sleep", tid=7, time=1.0):
    return (f"app 7/{tid} {time:.6f}: {period} {event}: {more}\n"
            f"\t{sum(function.encode()):x} {function} (/bin/app)\n\t10 main (/bin/app)\n\n")


def write(*samples, path="made"):
    pathlib.Path(path).write_text("".join(samples))


def piece(time, length_ms, mark="+", tid=7):
    return sample("slumber", 100 * MS, more=f"state=sleep length={length_ms * MS}{mark}", tid=tid,
                  time=time)


def weights(*flags):
    text = dwprof("report", "-i", "made", "--format", "folded", *flags).stdout
    return {function: int(ns) for function, ns in re.findall(r"(\w+) (\d+)$", text, re.M)}


def histogram(*flags):
    text = dwprof("report", "-i", "made", "--histogram", *flags).stdout
    return [" ".join(line.split()) for line in text.splitlines() if line]


@pytest.fixture
def mixed(own_folder):
    """`brief` was sampled: it stands for 100 waits of 10 us."""
    write(sample("burn", MS, "cpu-clock", ""),
          sample("brief", MS, more="state=sleep length=10000 lock=0x1000 <gate>"),
          sample("release", 2 * MS, "offcpu-waker", "", time=2), sample("varied", 2 * MS, time=2),
          sample("release", 30 * MS, "offcpu-waker", "", time=3), sample("varied", 30 * MS, time=3))


@pytest.mark.parametrize("flags, expected", [
    ("--min-block 2ms", {"varied": 32 * MS}),
    ("--min-block 2000001ns", {"varied": 30 * MS}),
    ("--min-block 11", {"varied": 32 * MS}),
    ("--max-block 10", {"brief": MS}),
    ("--min-block .5ms --max-block 0.002s", {"varied": 2 * MS}),
    ("--min-block 3ms --wall", {"burn": MS, "varied": 30 * MS})])
def test_each_wait_goes_by_its_own_length(mixed, flags, expected):
    assert weights("--no-wakers", *flags.split()) == expected


def test_every_reader_takes_the_limits_and_wakers_go_with_their_waits(mixed):
    dwprof("convert", "-i", "made", "--min-block", "3ms", "-o", "long.data")
    for words in ["-i", "long.data"], ["-i", "made", "--min-block", "3ms"]:
        assert dwprof("script", *words, "-F", "period,event").stdout.split() == [
            "30000000", "offcpu-waker:", "30000000", "offcpu-time:", "state=sleep"]
    done = dwprof("diff", "made", "long.data", "--min-block", "1ms", "--format", "folded",
                  "--no-wakers")
    assert done.stdout == "main;varied 32000000 30000000\n"


def test_lengths_survive_convert(mixed):
    before = histogram()
    dwprof("convert", "-i", "made", "-o", "made.data")
    pathlib.Path("made.data").replace("made")
    assert histogram() == before


def test_histogram_counts_a_sampled_wait_for_all_that_it_stands_for(mixed):
    lines = histogram()
    assert lines[:6] == ["# Event 'offcpu-time'",
                         "# About 102 waits, 33 ms in all; the short ones were sampled",
                         "# Median 10 us, p90 10 us, p99 2 ms, longest 30 ms", "#",
                         "# From Below Count Time Share", "10 us 20 us 100 1 ms 3.03% " + "*" * 30]
    assert lines[6] == "20 us 50 us 0 0 0.00%"
    assert lines[-4::3] == ["2 ms 5 ms 1 2 ms 6.06% *", "20 ms 50 ms 1 30 ms 90.91% *"]


def test_histogram_obeys_filters_and_sort_keys(mixed):
    assert histogram("--ignore", "brief", "--max-block", "5ms")[1] == "# 1 wait, 2 ms in all"
    assert [line for line in histogram("--sort", "lock") if "Event" in line or "all" in line] == [
        "# Event 'offcpu-time', Lock -", "# 2 waits, 32 ms in all",
        "# Event 'offcpu-time', Lock gate",
        "# About 100 waits, 1 ms in all; the short ones were sampled"]
    assert histogram("--min-block", "1s") == ["# There are no waits or calls."]


@pytest.mark.parametrize("flags, expected", [
    ("", {"brief": MS, "varied": 32 * MS}),
    ("--event cpu-clock", {"burn": MS}),
    ("--wall", {"burn": MS, "brief": MS, "varied": 32 * MS})])
def test_sorting_by_lock_shows_the_waits_unless_more_is_asked_for(mixed, flags, expected):
    assert weights("--no-wakers", "--sort", "lock", *flags.split()) == expected


def test_graph_of_a_lock_comes_first_and_tells_a_wake_up_from_its_own_lines():
    write(sample("burn", MS, "cpu-clock", ""), sample("nap", 3 * MS),
          sample("release", MS, "offcpu-waker", "", time=2), sample("nap", MS, time=2))
    text = dwprof("report", "-i", "made", "--sort", "lock").stdout
    assert re.findall(r"of event '(.*)'", text) == ["offcpu-time"]
    assert " --25.00%--[wake-up]\n" in text


def test_each_sample_of_a_duration_is_one_call():
    write(*(sample("quick" if ms < 91 else "slow", ms * MS, CALLS, "") for ms in range(1, 101)),
          sample("burn", MS, "cpu-clock", ""))
    assert histogram()[:3] == [f"# Event '{CALLS}'", "# 100 calls, 5.05 s in all",
                               "# Median 50 ms, p90 90 ms, p99 99 ms, longest 100 ms"]
    assert weights("--min-block", "90ms") == {"quick": 90 * MS, "slow": 955 * MS}


def test_pieces_of_a_wait_have_its_whole_length_across_files():
    """Thread 7 waits 300 ms and then 200 ms. Thread 8 still waits at the end."""
    write(piece(1.1, 100), piece(1.1, 100, tid=8), piece(1.201, 200))
    write(piece(1.3, 300, ""), piece(1.401, 100), piece(1.5, 200, ""), path="next")
    assert weights("-i", "next", "--min-block", "250ms") == {"slumber": 300 * MS}
    assert weights("-i", "next", "--max-block", "150ms") == {"slumber": 100 * MS}
    assert histogram("-i", "next")[1] == "# 3 waits, 600 ms in all"
    assert histogram()[1:3] == ["# 2 waits, 300 ms in all",
                                "# Median 100 ms, p90 200 ms, p99 200 ms, longest 200 ms"]
    done = dwprof("script", "-i", "-", "--min-block", "1ms", input=piece(1, 100), status=1)
    assert "save it to a file first" in done.stderr


def test_a_file_that_lacks_the_lengths_of_sampled_waits_says_so():
    write(*[sample("brief", 2**20)] * 10)
    done = dwprof("script", "-i", "made", "--min-block", "1")
    assert "10 short waits were sampled" in done.stderr


def test_an_earlier_recording_has_lengths_but_no_locks():
    old = ["report", "-i", GOLDEN / "off-cpu.data"]
    done = dwprof(*old, "--histogram")
    assert re.search(r"^# \d+ waits, ", done.stdout, re.M) and not done.stderr
    assert "does not hold its locks" in dwprof(*old, "--sort", "lock").stderr


@pytest.mark.parametrize("flags, status, message", [
    ("--min-block soon", 2, "--min-block takes microseconds, or a time such as"),
    ("--max-block -1", 2, "not '-1'"),
    ("--max-block 99999999999s", 2, "not '99999999999s'"),
    ("--max-block 0", 2, "above 0"),
    ("--max-block 1ms --min-block 2ms", 2, "--min-block is above --max-block"),
    ("--histogram --sort symbol", 2, "choose functions with --focus"),
    ("--histogram --tui", 2, "--tui cannot"),
    ("--min-block 1 --event cpu-clock", 1, "the event cpu-clock has no lengths"),
    ("--histogram", 1, "no event has lengths"),
    ("--max-block 1 --wall", 1, "the recording has cpu-clock")])
def test_wrong_requests_are_explained(flags, status, message):
    write(sample("burn", MS, "cpu-clock", ""))
    done = dwprof("report", "-i", "made", *flags.split(), status=status)
    assert message in done.stderr and not done.stdout


def test_browser_has_locks_limits_and_a_histogram_for_each_row(mixed, terminal):
    terminal.open(DWPROF, "report", "-i", "made", "--sort", "lock", "--max-block", "5ms")
    terminal.wait_for("2 samples of offcpu-time", "66.67% 66.67% -", "33.33% 33.33% gate")
    terminal.press("Down", "H")
    terminal.wait_for("Lengths: gate", "About 100 waits, 1 ms in all")
