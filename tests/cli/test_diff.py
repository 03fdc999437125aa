"""The flags of `dwprof diff` that come from `perf diff`."""
import pathlib

import pytest

from tests.report import known
from tests.support import dwprof

# Samples of a millisecond each: 100 in the old recording, and 200 in the new.
OLD = {"falls": 60, "rises": 30, "soars": 10}
NEW = {"falls": 40, "rises": 100, "soars": 50, "fresh": 10}


def diff(*flags, status=0):
    files = [known.write(file, [(10, [name], count) for name, count in counts.items()])
             for file, counts in (("old", OLD), ("new", NEW))]
    return dwprof("diff", *flags, *files, status=status)


def rows(*flags):
    """The last figure and the name of each row."""
    return [" ".join(line.split()[-2:]) for line in diff(*flags).stdout.splitlines()
            if not line.startswith("#")]


@pytest.mark.parametrize("method, expected", [
    ("delta", ["+20.00% rises", "+15.00% soars", "+5.00% fresh", "-40.00% falls"]),
    ("delta-abs", ["-40.00% falls", "+20.00% rises", "+15.00% soars", "+5.00% fresh"]),
    ("ratio", ["5.000000 soars", "3.333333 rises", "0.666667 falls", "N/A fresh"]),
    ("wdiff:3,1", ["20000000 soars", "10000000 fresh", "10000000 rises", "-140000000 falls"]),
])
def test_computation_adds_a_column_and_orders_by_it(method, expected):
    assert rows("-c", method) == expected


def test_lengths_are_told_only_if_they_differ_much():
    assert "lasts 9.900 s and the new 19.900 s" in diff().stderr
    assert dwprof("diff", "old", known.write("close", [(10, ["falls"], 120)])).stderr == ""


def test_number_after_o_is_the_column_to_order_by():
    assert rows("-o", "1") == rows()
    assert rows("-c", "ratio", "-o", "0") == [
        "0.666667 falls", "3.333333 rises", "5.000000 soars", "N/A fresh"]
    assert sorted(path.name for path in pathlib.Path().iterdir()) == ["new", "old"]


def test_name_after_o_is_the_file_to_write():
    assert diff("-o", "1.txt").stdout == ""
    assert pathlib.Path("1.txt").read_text() == diff().stdout


def test_capital_c_chooses_threads_and_d_modules():
    assert rows("-C", "app") == rows("--comms", "app") == rows("-d", "app") == rows()
    for flag in "-C", "-d":
        assert "no samples" in diff(flag, "other", status=1).stderr


@pytest.mark.parametrize("flags, named", [
    ("-c app", "--comms"), ("-c wdiff:1", "'wdiff:1'"), ("-o 2", "'2'"),
    ("-c ratio -o x.svg", "not to svg"),
])
def test_wrong_usage_is_named(flags, named):
    assert named in diff(*flags.split(), status=2).stderr
