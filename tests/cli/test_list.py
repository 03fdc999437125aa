"""`dwprof list`."""
import re

import pytest

from tests.support import dwprof

pytestmark = pytest.mark.privileged


def names(*words):
    return dwprof("list", "--raw-dump", *words).stdout.split()


def test_every_kind_is_listed_as_perf_lists_it():
    text = dwprof("list").stdout
    assert f"  {'page-faults OR faults':50} [Software event]\n" in text
    assert re.search(r"^  sched:sched_switch +\[Tracepoint event\]$", text, re.M)
    assert "uprobe:FILE:FUNCTION" in text


def test_kinds_and_patterns_choose():
    software = names("sw")
    assert {"cpu-clock", "cs", "offcpu-time"} <= set(software) and ":" not in "".join(software)
    assert "cpu-clock" not in names("tracepoint")
    assert names("*-clock", "sched:sched_switc?") == [
        "cpu-clock", "task-clock", "sched:sched_switch"]
    assert names("MINOR-f") == ["minor-faults"]
    assert "no such event" in dwprof("list", "no-such-name").stderr


@pytest.mark.parametrize("event", ["task-clock", "cycles", "LLC-loads"])
def test_event_is_listed_only_if_it_can_be_recorded(event):
    dwprof("record", "-q", "-e", event, "true", status=0 if event in names(event) else 1)
