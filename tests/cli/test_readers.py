"""report, script and info on a real recording. Script text is the reference for the others."""
import collections
import os
import pathlib
import platform
import re
import shutil

import pytest

from tests.support import ROOT, compile_c, dwprof, info, samples

pytestmark = pytest.mark.privileged

ROW = re.compile(r"^ +([\d.]+)% +([\d.]+)% .*\[[.k]\] (.*)$", re.MULTILINE)


@pytest.fixture(scope="module")
def shared_recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shares")
    program = compile_c("targets/shares.c", output=folder / "shares")
    dwprof("record", "-o", folder / "dwprof.data", "--", program)
    return folder / "dwprof.data"


@pytest.fixture(autouse=True)
def recording(own_folder, shared_recording):
    return pathlib.Path(shutil.copy(shared_recording, "dwprof.data"))


def rows(*flags):
    """The percentages of children and self, by symbol."""
    return {name: (float(children), float(own))
            for children, own, name in ROW.findall(dwprof("report", *flags).stdout)}


@pytest.mark.parametrize("name", ["main", "heavy", "descend"])
def test_children_and_self_are_the_shares_in_script_text(name):
    every = samples("dwprof.data", "--no-inline")
    total = sum(sample.period for sample in every)
    within = sum(s.period for s in every if name in (frame.symbol for frame in s.frames))
    own = sum(s.period for s in every if s.frames[0].symbol == name)
    assert within
    assert rows("--children", "--no-inline")[name] == pytest.approx(
        (100 * within / total, 100 * own / total), abs=0.006)


@pytest.mark.parametrize("flags", [[], ["--no-inline"], ["--max-stack", "2"]])
def test_folded_stacks_are_collapsed_script_text(flags):
    expected = collections.Counter()
    for sample in samples("dwprof.data", *flags):
        names = ["?" if frame.symbol == "[unknown]" else frame.symbol for frame in sample.frames]
        expected[";".join([sample.comm, *reversed(names)])] += sample.period
    folded = collections.Counter()
    for line in dwprof("report", "--format", "folded", *flags).stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stack = re.sub(r";\[(depth_limit|no_module|no_rule|truncated|unreadable)\]", "", stack)
        folded[re.sub(r"[^;]+\+0x[0-9a-f]+", "?", stack)] += int(weight)
    assert folded == expected


@pytest.mark.parametrize("focus, ignore", [("^heavy$", "^$"), (".", "heavy"), ("main", "descend")])
def test_script_keeps_the_stacks_that_focus_and_ignore_choose(focus, ignore):
    def has(sample, pattern):
        return any(re.search(pattern, frame.symbol) for frame in sample.frames)

    every = samples()
    expected = [sample for sample in every if has(sample, focus) and not has(sample, ignore)]
    assert 0 < len(expected) < len(every)
    assert samples("dwprof.data", "--focus", focus, "--ignore", ignore) == expected


def test_script_focuses_on_an_inlined_function_unless_those_are_left_out():
    assert samples("dwprof.data", "--focus", "tally")
    assert not samples("dwprof.data", "--focus", "tally", "--no-inline")


def test_script_prints_several_files_in_turn():
    paths = ["dwprof.data", ROOT / "tests/golden/tracepoint.data", "dwprof.data"]
    assert dwprof("script", *(word for path in paths for word in ("-i", path))).stdout == "".join(
        dwprof("script", "-i", path).stdout for path in paths)


def test_default_report_has_its_head_and_leads_with_the_hottest_function():
    text = dwprof("report", "--stdio", "--no-inline").stdout
    assert re.search(r"^# Duration: \d+\.\d+ s\n# Total Lost Samples: 0\n# Whole stacks: ", text)
    assert f"# Samples: {len(samples())} of event '{samples()[0].event}'" in text
    assert ROW.search(text)[3] == "heavy"
    assert len(text.splitlines()) <= 100


def test_inlined_functions_show_unless_left_out():
    assert rows("-g", "none")["tally (inlined)"][0] > 0
    assert "inlined" not in dwprof("report", "--children", "--no-inline").stdout


def test_srcline_gives_the_line_of_the_call():
    text = dwprof("report", "-s", "sym,srcline", "--no-inline", "-g", "none").stdout
    assert re.search(r"\[\.\] heavy +shares\.c:11$", text, re.MULTILINE)


def test_call_graph_takes_its_value_in_each_of_perfs_spellings():
    spellings = [["-g", "callee"], ["-gcallee"], ["--call-graph=callee"],
                 ["--call-graph", "graph,0.5,callee"], ["-g", "-f", "-g", "callee"]]
    texts = {dwprof("report", *words).stdout for words in spellings}
    assert len(texts) == 1
    assert texts != {dwprof("report", "-g").stdout}


def test_output_file_gets_the_format_that_its_name_implies():
    assert dwprof("report", "-o", "a.folded").stdout == ""
    assert pathlib.Path("a.folded").read_text() == dwprof("report", "--format", "folded").stdout


def test_report_does_not_overwrite_its_recording(recording):
    before = recording.read_bytes()
    assert "dwprof.data" in dwprof("report", "-o", "./dwprof.data", status=1).stderr
    assert recording.read_bytes() == before


@pytest.mark.parametrize("command", ["report", "script", "info"])
def test_dash_reads_a_pipe(recording, command):
    piped = dwprof(command, "-i", "-", input=recording.read_bytes(), text=False).stdout
    if command == "script":
        assert piped.count(b"\n\n") == len(samples())
    else:
        assert piped == dwprof(command, text=False).stdout


@pytest.mark.parametrize("command", ["report", "script", "info"])
def test_closed_pipe_ends_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert dwprof(command, stdout=closed).stderr == ""


@pytest.mark.parametrize("command", ["report", "script", "info"])
def test_full_disk_is_a_failure(command):
    with open("/dev/full", "wb") as full:
        assert "No space left" in dwprof(command, stdout=full, status=1).stderr


def test_info_describes_the_recording():
    facts = info()
    assert facts["samples"] == len(samples()) == sum(facts["stack_ends"].values())
    assert facts["events"][0]["weight"] == sum(sample.period for sample in samples())
    assert set(facts["stack_ends"]) == {"root", "kernel_only", "truncated", "depth_limit",
                                        "unreadable", "no_module", "no_rule"}
    assert (facts["format_version"], facts["backend"], facts["arch"]) == (
        1, "bpf", platform.machine())
    assert (facts["lost"], facts["complete"]) == (0, True)
    assert re.search(rf"^Kernel: +{re.escape(platform.release())}$", dwprof("info").stdout,
                     re.MULTILINE)
