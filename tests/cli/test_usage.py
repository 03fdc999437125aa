"""What dwprof says when it is asked for help, used wrongly, or given no recording."""
import pathlib
import re

import pytest

from tests.support import COMMANDS, dwprof

READERS = ["report", "script", "info"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_of_every_command(command):
    assert f"$ dwprof {command} " in dwprof("--help").stdout
    _, examples = re.split(r"^Examples?:$", dwprof(command, "--help").stdout, flags=re.M)
    assert f"dwprof {command}" in examples


@pytest.mark.parametrize("command", COMMANDS)
def test_command_has_its_own_help(command):
    text = dwprof(command, "--help").stdout
    assert text.startswith(f"Usage: dwprof {command} ")
    assert dwprof(command, "-h").stdout == dwprof("help", command).stdout == text


def test_version_is_one_line():
    assert re.fullmatch(r"dwprof \d+\.\d+\.\d+\n", dwprof("--version").stdout)


@pytest.mark.parametrize("words, named", [
    ([], "Usage"),
    (["stat"], "'stat'"),
    (["\033[2J"], r"'\x1b[2J'"),
    (["report", "--branch-history"], "--branch-history"),
    (["report", "-b"], "'b'"),
    (["report", "old.data"], "'old.data': a recording is named with -i"),
    (["script", "old.data"], "'old.data': a recording is named with -i"),
    (["report", "--format", "pdf"], "'pdf'"),
    (["report", "-s", "comm,parent"], "'parent'"),
    (["report", "-g", "branch"], "'branch'"),
    (["report", "-F", "overhead,weight"], "'weight'"),
    (["report", "-t", "."], "'.'"),
    (["report", "-S", "main", "-o", "x.svg"], "not to svg"),
    (["report", "--tui", "-g", "folded"], "--tui"),
    (["report", "--percent-limit", "101"], "'101'"),
    (["script", "--max-stack", "-1"], "'-1'"),
    (["script", "-F", "brstack"], "brstack"),
    (["info", "-i"], "'i'"),
])
def test_wrong_usage_exits_with_2_and_names_the_fault(words, named):
    done = dwprof(*words, status=2)
    assert named in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("contents", [None, b"", b"\x7fELF" + bytes(100)])
def test_file_that_is_no_recording_gets_one_error_that_names_it(command, contents):
    if contents is not None:
        pathlib.Path("odd.data").write_bytes(contents)
    done = dwprof(command, "-i", "odd.data", status=1)
    assert "odd.data" in done.stderr
    assert done.stderr.count("dwprof: ") == 1
    assert done.stdout == ""


def test_name_cannot_forge_a_message():
    lines = dwprof("info", "-i", "a\ndwprof: \033b", status=1).stderr.splitlines()
    assert sum(line.startswith("dwprof:") for line in lines) == 1
    assert "\033" not in "".join(lines)


def test_unreadable_recording_leaves_an_earlier_report_alone():
    pathlib.Path("report.txt").write_text("earlier")
    dwprof("report", "-o", "report.txt", status=1)
    assert pathlib.Path("report.txt").read_text() == "earlier"


@pytest.mark.parametrize("name, warns", [("flames.out", True), ("a.txt", False), ("./a", False)])
def test_extension_of_no_format_gets_text_and_a_warning(name, warns):
    done = dwprof("report", "-i", "-", "-o", name, input="main;work 5\n")
    assert ("extension .out" in done.stderr) if warns else done.stderr == ""
    assert "Hottest functions" in pathlib.Path(name).read_text()
