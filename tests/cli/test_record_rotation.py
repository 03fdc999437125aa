"""`dwprof record --switch-output`: each file stands alone, and together they hold every sample."""
import glob
import os
import pathlib
import re
import signal

import pytest

from tests.support import (DWPROF, assert_stacks, dwprof, finish, info, samples, wait_for_samples,
                           wait_until)

SERVE = "_start;.*;main;serve"


def finished_files():
    return sorted(glob.glob("dwprof.data." + "[0-9]" * 16))


def written_files(recorder, count):
    """Reads the names of that many files from the recorder's messages."""
    return [re.fullmatch(r".*wrote (\S+)\n", recorder.stderr.readline())[1] for _ in range(count)]


@pytest.mark.privileged
def test_signal_begins_a_file_that_stands_alone_and_no_sample_is_dropped(spawn, busy):
    recorder = spawn(DWPROF, "record", "--switch-output", "-p", busy.pid)
    wait_for_samples(recorder, 60)
    recorder.send_signal(signal.SIGUSR2)
    wait_until(finished_files, "the first file is finished")
    wait_for_samples(recorder, 60)
    recorder.terminate()
    recorded = int(re.search(r"Recorded (\d+) samples", finish(recorder).stderr)[1])
    os.remove("busy")

    assert sorted(os.listdir()) == finished_files()
    first, second = map(samples, finished_files())
    assert len(first) + len(second) == recorded
    assert first[-1].time <= second[0].time
    for path, found in zip(finished_files(), (first, second)):
        assert_stacks(samples(path, "--no-inline"), SERVE)
        assert any(sample.folded.endswith("serve;burn") for sample in found)
        assert {sample.comm for sample in found} == {"busy"}
        assert info(path)["complete"]
        assert dwprof("script", "-i", path).stderr == ""


@pytest.mark.privileged
@pytest.mark.parametrize("when", [["--switch-output", "1s"], ["--switch-output=1B"]])
def test_only_the_newest_files_are_kept(spawn, busy, when):
    pathlib.Path("dwprof.data.2001010100000000").write_text("from another recording")
    recorder = spawn(DWPROF, "record", *when, "--switch-max-files", 1, "-p", busy.pid)
    [first] = written_files(recorder, 1)
    recorder.terminate()
    last = re.findall(r"wrote (\S+)", recorder.stderr.read())[-1]
    finish(recorder)
    assert first < last
    assert finished_files() == ["dwprof.data.2001010100000000", last]
    assert info(last)["complete"]


@pytest.mark.parametrize("when", ["10", "0s", "-1s", "1.5s", "1ms", "99999999999999999999G", ""])
def test_unknown_time_or_size_is_wrong_usage(when):
    assert "such as 30s" in dwprof("record", f"--switch-output={when}", "true", status=2).stderr


def test_max_files_alone_is_wrong_usage():
    assert "--switch-output" in dwprof("record", "--switch-max-files", 2, "true", status=2).stderr


def test_a_pipe_cannot_be_rotated():
    done = dwprof("record", "--switch-output=1s", "-o", "-", "true", status=1)
    assert "name a file" in done.stderr


@pytest.mark.privileged
@pytest.mark.parametrize("second", [[], ["--switch-output"]], ids=str)
@pytest.mark.parametrize("first", [[], ["--switch-output"]], ids=str)
def test_second_recorder_at_one_path_is_refused(spawn, busy, first, second):
    recorder = spawn(DWPROF, "record", *first, "-p", busy.pid)
    wait_for_samples(recorder)
    if first:
        recorder.send_signal(signal.SIGUSR2)
        written_files(recorder, 1)
    refused = dwprof("record", *second, "-o", os.path.abspath("dwprof.data"), "touch", "ran",
                     status=1)
    assert "another dwprof is writing it" in refused.stderr
    dwprof("record", "-o", "other", "true")
    recorder.terminate()
    finish(recorder)
    assert set(os.listdir()) == {"busy", "other", *(finished_files() or ["dwprof.data"])}
    dwprof("record", *second, "true")
