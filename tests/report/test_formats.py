"""Every format gives the same totals for each function, and keeps awkward names as text."""
import json
import re
import xml.etree.ElementTree

import pytest

from tests.report import known
from tests.support import dwprof


def report(*flags):
    return dwprof("report", "-i", known.write(), *flags).stdout


def read_folded():
    for line in report("--format", "folded").splitlines():
        stack, weight = line.rsplit(" ", 1)
        names = ["a;b" if name == "a:b" else name for name in stack.split(";")[1:]]
        yield names, int(weight) / known.PERIOD


def read_stacks():
    for entry in report("--format", "stacks").split("\n\n")[1:-1]:
        *frames, _, count = entry.split("\n")
        yield [frame[2:] for frame in reversed(frames)], int(count.split()[0])


def read_speedscope():
    file = json.loads(report("--format", "speedscope"))
    for profile in file["profiles"]:
        for stack, weight in zip(profile["samples"], profile["weights"]):
            yield [file["shared"]["frames"][i]["name"] for i in stack], weight / known.PERIOD


def read_firefox():
    for thread in json.loads(report("--format", "firefox"))["threads"]:
        for row, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"]):
            names = []
            while row is not None:
                function = thread["frameTable"]["func"][thread["stackTable"]["frame"][row]]
                names.insert(0, thread["stringArray"][thread["funcTable"]["name"][function]])
                row = thread["stackTable"]["prefix"][row]
            yield names, weight


def read_svg():
    """A box's own cost is its count less those of the boxes on it, which follow it in the file."""
    path, rows = [], []
    for title, box, *_ in xml.etree.ElementTree.fromstring(report("--format", "svg"))[3:]:
        name, count = re.fullmatch(r"(.*) \((\d+) samples.*\)", title.text).groups()
        while rows and rows[-1] <= float(box.get("y")):
            path.pop(), rows.pop()
        if len(path) > 2:
            yield path[2:], -int(count)
        path.append(name), rows.append(float(box.get("y")))
        if len(path) > 2:
            yield path[2:], int(count)


@pytest.mark.parametrize("read",
                         [read_folded, read_stacks, read_speedscope, read_firefox, read_svg])
def test_totals_are_those_of_the_input(read):
    assert known.totals(read()) == known.TOTALS


def test_text_has_the_same_totals():
    rows = re.findall(r"^ +([\d.]+)% +([\d.]+)% +\[.\] (.*)$", report("-s", "sym", "-g", "none"),
                      re.MULTILINE)
    assert known.SAMPLES == 100
    assert {name: (float(own), float(whole)) for whole, own, name in rows} == known.TOTALS


@pytest.mark.parametrize("name, start", [
    ("x.html", b"<!DOCTYPE html>"), ("x.svg", b"<?xml"), ("x.pb.gz", b"\x1f\x8b"),
    ("x.speedscope.json", b'{"$schema"'), ("x.json", b'{"meta"'), ("x.folded", b"app;main;"),
])
def test_name_of_the_output_implies_the_format(name, start, tmp_path):
    report("-o", name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("format", ["text", "folded", "stacks", "html", "svg", "pprof", "firefox",
                                    "speedscope"])
def test_filter_that_leaves_nothing_is_no_failure(format):
    report("--focus", "nothing has this name", "--format", format, "-o", "out")


def test_several_inputs_are_merged():
    assert "app;main;parse 20000000\n" in report("-i", "known.txt", "--format", "folded")


def test_diff_gives_time_and_shares():
    slower = [(tid, stack, 2 * count) for tid, stack, count in known.STACKS]
    text = dwprof("diff", known.write("old.txt"), known.write("new.txt", slower)).stdout
    assert re.search(r"^ +10\.0 +20\.0 +\+10\.0 +\+100\.0% +10\.00% +10\.00% +parse$", text, re.M)
    assert "\x1b" not in text


def test_diff_needs_two_recordings():
    assert "two recordings" in dwprof("diff", known.write(), status=2).stderr
