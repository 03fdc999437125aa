"""`-e duration:`, on programs whose functions end in every way."""
import os
import re
import shutil

import pytest

from tests.support import KEEP_FP, PROGRAMS, compile_c, dwprof, info, need_programs, run, samples
from tests.support.heap import TIMED, assert_every_call_is_timed

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """It has a libc of its own, so that no probe is ever set in the machine's."""
    folder = tmp_path_factory.mktemp("calls")
    shutil.copy(run("gcc", "-print-file-name=libc.so.6").stdout.strip(), folder)
    return compile_c("targets/calls.c", "-foptimize-sibling-calls", *KEEP_FP, "-pthread",
                     "-Wl,-rpath,$ORIGIN", output=folder / "calls", compiler="g++")


def test_each_call_that_returns_is_a_sample_and_the_others_are_counted(calls):
    done = dwprof("record", "--no-debug-info", *(f"-eduration:calls:{name}" for name in TIMED),
                  calls)
    assert_every_call_is_timed()
    assert info()["unseen_returns"] == 4
    assert "Calls that were not seen to return: 4" in done.stderr


def test_report_selects_calls_by_their_lengths_and_shows_their_spread(calls):
    dwprof("record", "--no-debug-info", "-e", "duration:calls:nap", calls)
    lengths = sorted(sample.period for sample in samples())
    assert len(lengths) == 18
    for flag, kept in ("--min-block", lengths[9:]), ("--max-block", lengths[:10]):
        limit = [flag, f"{lengths[9]}ns"]
        kept += [lengths[9]] * (lengths.count(lengths[9]) - kept.count(lengths[9]))
        stacks = dwprof("report", "--format", "folded", *limit).stdout
        assert sum(int(line.split()[-1]) for line in stacks.splitlines()) == sum(kept)
        text = dwprof("report", "--histogram", *limit).stdout
        assert f"# {len(kept)} calls, " in text
        assert sum(map(int, re.findall(r"^ +\S+ \w+ +\S+ \w+ +(\d+) ", text, re.M))) == len(kept)


def test_calls_are_timed_under_another_tools_uretprobes(calls):
    dwprof("record", "--no-debug-info", *(f"-eduration:calls:{name}" for name in TIMED), calls,
           "uretprobes")
    assert sorted(re.sub("^_start;.*;main;", "", sample.folded)
                  for sample in samples("dwprof.data", "--no-inline")) == [
        "recurse", "recurse;recurse", "recurse;recurse;recurse", "tail_calls;ends_in_library",
        "tail_calls;ends_in_own", "tail_calls;ends_in_pointer"]
    assert info()["unseen_returns"] == 0


@pytest.mark.parametrize("mode", ["dwarf", "fp"])
def test_threshold_keeps_the_slow_call_with_its_length(calls, mode):
    done = dwprof("record", "--no-debug-info", "--call-graph", mode, "--min-block", "300ms",
                  "-e", "duration:calls:nap", calls)
    found = samples()
    [slow] = [sample for sample in found if sample.folded.endswith(";main;slow;nap")]
    assert 300e6 <= slow.period <= int(done.stdout)
    assert all(sample.period >= 300e6 for sample in found)


def test_other_events_have_whole_stacks_within_a_timed_call(calls):
    dwprof("record", "--no-debug-info", "-e", "duration:calls:recurse,offcpu-time", calls)
    waits = [sample for sample in samples() if sample.event == "offcpu-time"]
    assert any(";in_thread;recurse;recurse;recurse;nap;" in wait.folded for wait in waits)
    assert not any(wait.end for wait in waits if "recurse" in wait.folded)


def test_report_has_the_time_of_recursive_calls_once(calls):
    dwprof("record", "--no-debug-info", "-e", "duration:calls:recurse", calls)
    lengths = [sum(sample.period for sample in samples() if sample.folded.count("recurse") == level)
               for level in (1, 2, 3)]
    lines = dwprof("report", "--format", "folded").stdout.splitlines()
    assert lengths[2] >= 1e6
    for level, length in enumerate(lengths, 1):
        assert length == sum(int(line.split()[-1]) for line in lines
                             if line.count("recurse") >= level)


def test_go_survives_and_has_one_sample_for_each_call(tmp_path):
    need_programs("go")
    run("go", "build", "-o", "descend", PROGRAMS / "targets/calls.go",
        env={"HOME": str(tmp_path), **os.environ, "GO111MODULE": "off", "CGO_ENABLED": "0"})
    dwprof("record", "--no-debug-info", "-e", "duration:descend:main.descend", "./descend")
    found = samples("dwprof.data", "--no-inline")
    assert sorted(sample.folded.count("main.descend") for sample in found) == \
        sorted(8 * list(range(1, 21)))
    assert min(sample.period for sample in found) > 2e6
    assert info()["unseen_returns"] == 0


@pytest.mark.parametrize("flags, status, words", [
    (["-e", "duration:calls"], 2, "duration:FILE:FUNCTION"),
    (["-e", "duration:calls:nap/period=2/"], 2, "--min-block keeps the slow calls"),
    (["-e", "duration:calls:napp"], 1, "Did you mean nap"),
    (["-e", "duration:calls:_start"], 1, "no place was found at which it returns"),
    (["-e", "duration:calls:nap", "--backend", "perf"], 1, "timing calls needs BPF"),
])
def test_what_cannot_be_timed_is_refused(calls, flags, status, words):
    assert words in dwprof("record", *flags, calls, status=status).stderr
