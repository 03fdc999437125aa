"""dwprof_read() gives the samples of a recording and of a perf.data file."""
import pathlib
import re

import pytest

from tests.support import BUILD, compile_c, dwprof, info, need_programs, run

READ = BUILD / "tests/lib/read_tool"


def read(path):
    return [line.split("\t") for line in run(READ, path).stdout.splitlines()]


def assert_busy_stacks(rows):
    busy = [row for row in rows if row[5:6] == ["burn"]]
    assert len(busy) > len(rows) / 2
    for row in busy:
        assert re.fullmatch("root;burn;inner;middle;outer;main;.*;_start", ";".join(row[4:]))


@pytest.mark.privileged
def test_recording_is_read_whole_or_up_to_a_cut():
    program = compile_c("names/inlined.c")
    dwprof("record", "-e", "cpu-clock", "--", program)
    rows = read("dwprof.data")
    assert len(rows) == info()["samples"]
    assert_busy_stacks(rows)
    pathlib.Path("cut").write_bytes(pathlib.Path("dwprof.data").read_bytes()[:-1])
    done = run(READ, "cut")
    assert "cut is cut short" in done.stderr
    assert len(done.stdout.splitlines()) == info("cut")["samples"]


@pytest.mark.privileged
@pytest.mark.perf
def test_perf_data_has_the_samples_that_perf_finds():
    need_programs("perf")
    run("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock", "-F", 499, "--call-graph",
        "dwarf", "--", compile_c("names/inlined.c"))
    text = run("perf", "script", "-i", "perf.data", "--ns", "-G",
               "-F", "tid,time,period,event").stdout
    rows = read("perf.data")
    assert [row[:4] for row in rows] == [
        [tid, str(int(seconds + nanoseconds)), period, event] for tid, seconds, nanoseconds, period,
        event in re.findall(r"(\d+) +(\d+)\.(\d+): +(\d+) +(\S+):", text)]
    assert_busy_stacks(rows)


def test_other_file_is_refused_by_name():
    pathlib.Path("picture").write_bytes(bytes(range(256)))
    assert "picture" in run(READ, "picture", status=1).stderr
