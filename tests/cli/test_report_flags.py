"""The flags of `dwprof report` that choose and lay out its rows, as in `perf report`."""
import pathlib
import re

import pytest

from tests.report import known
from tests.support import DWPROF, KEEP_FP, ROOT, compile_c, dwprof, need_programs, run

STACKS = [
    (10, ["main", "parse", "pair<a, b>"], 40),
    (10, ["main", "print", "pair<a, b>"], 10),
    (10, ["main", "parse"], 30),
    (11, ["worker", "a;b"], 20),
]


def report(*flags):
    return dwprof("report", "-i", known.write(stacks=STACKS), *flags)


def rows(*flags):
    return report("-q", "-g", "none", "-t", "|", *flags).stdout.splitlines()


@pytest.mark.parametrize("flags, expected", [
    ("-F overhead,sym", ["50.00%|[.] pair<a, b>", "30.00%|[.] parse", "20.00%|[.] a;b"]),
    ("-F sym,sample", ["[.] a;b|20", "[.] pair<a, b>|50", "[.] parse|30"]),
    ("-F overhead", ["100.00%"]),
    ("-F period -s tid -n", ["80000000|10:app|80", "20000000|11:app|20"]),
    ("-F overhead_children,sym --percent-limit 60", ["80.00%|[.] main", "70.00%|[.] parse"]),
    ("-F +sample -s dso", ["100.00%|100.00%|100|app"]),
    ("--show-total-period --no-children -s comm", ["100.00%|100000000|app"]),
])
def test_fields_choose_the_columns_and_the_order(flags, expected):
    assert rows(*flags.split()) == expected


def test_columns_are_padded_in_any_order():
    assert report("-F", "comm,overhead,period", "-g", "none").stdout.endswith(
        "# Command  Overhead        Period\n"
        "# .......  ........  ............\n"
        "  app       100.00%     100000000\n")


def test_symbols_keep_their_shares_of_the_whole():
    assert rows("-s", "sym", "-S", "print,pair<a, b>,pars") == [
        "50.00%|50.00%|[.] pair<a, b>", "10.00%|0.00%|[.] print"]
    assert rows("-s", "comm", "-S", "parse,pair<a, b>") == ["80.00%|80.00%|app"]
    assert "no row" in report("-S", "absent").stderr


def test_browser_shows_only_the_chosen_symbols(terminal):
    terminal.open(DWPROF, "report", "-i", known.write(stacks=STACKS), "-S", "print")
    assert "parse" not in "".join(terminal.wait_for("10.00% 0.00% app app [.] print"))


def test_separator_is_in_no_cell():
    assert report("-t", ",", "-g", "none", "-S", "pair<a, b>").stdout.endswith(
        "# Children,Self,Command,Shared Object,Symbol\n50.00%,50.00%,app,app,[.] pair<a. b>\n")


def test_quiet_prints_no_comment_and_no_warning():
    done = report("-q", "-S", "absent")
    assert done.stdout == done.stderr == ""


def test_folded_and_flat_list_the_chains_under_each_row():
    flags = ["-q", "--no-children"]
    assert report(*flags, "-s", "comm", "-g", "folded,15,caller,count").stdout == (
        "   100.00%  app\n40 main;parse;pair<a, b>\n30 main;parse\n20 worker;a:b\n")
    assert report(*flags, "-s", "sym", "-S", "a;b", "-g", "flat").stdout == (
        "    20.00%  [.] a;b\n           20.00%\n                a;b\n                worker\n\n")


def test_rows_by_cpu():
    pathlib.Path("cpus").write_text("".join(
        f"app 10 [{cpu:03}] 1.{i}00000: 1 cpu-clock:\n\t1000 main (/bin/app)\n\n"
        for i, cpu in enumerate([12, 0, 12, 12])))
    text = dwprof("report", "-i", "cpus", "-q", "--no-children", "-g", "none", "-s", "cpu").stdout
    assert text.split() == ["75.00%", "012", "25.00%", "000"]


def test_header_describes_each_recording_as_script_does():
    files = ["-i", ROOT / "tests/golden/cpu.data"] * 2
    header = dwprof("script", "--header-only", *files).stdout
    assert header.count("# hostname : ") == 2
    assert dwprof("report", "--header-only", *files).stdout == header
    assert dwprof("report", "--header", *files).stdout == header + dwprof("report", *files).stdout


@pytest.fixture(scope="module")
def perf_data(tmp_path_factory):
    need_programs("perf")
    folder = tmp_path_factory.mktemp("perf")
    run("perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock:u", "-g",
        "--sample-cpu", "-o", folder / "data",
        compile_c("targets/shares.c", "-DBUSY_MS=60", "-O0", *KEEP_FP, output=folder / "shares"))
    return folder / "data"


@pytest.mark.privileged
@pytest.mark.parametrize("flags, line", [
    ("-g none -F overhead,sample,period,dso", r".*shares"),
    ("-g none -s cpu --show-total-period", r".*%.*"),
    ("-g none -s srcfile -n", r".* (shares\.c|\w+\.h)"),
    ("-g none -s dso -t , -n", r".*shares"),
    ("-s comm -g folded,0,callee,count --max-stack 1 --no-inline", r"\d+ (heavy|descend|burn)"),
])
def test_rows_are_perfs(perf_data, flags, line):
    words = ["report", "-i", perf_data, "--stdio", "-q", "--no-children", *flags.split()]
    ours, theirs = (sorted(row.replace(" ", "") for row in done.stdout.splitlines()
                           if re.fullmatch(line, row.strip()))
                    for done in (dwprof(*words), run("perf", *words)))
    assert ours and ours == theirs
