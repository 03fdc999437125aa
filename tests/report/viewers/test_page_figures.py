"""The page's figures beside those of the text report, on real recordings."""
import collections
import os
import pathlib
import re
import sys

import pytest

from tests.golden.kinds import HERE as GOLDEN
from tests.report.viewers.page import ENTER, ESCAPE
from tests.support import PROGRAMS, compile_c, dwprof, info, need_privileges, need_programs, run

pytestmark = pytest.mark.viewer

SCRIPT = """import json, threading, time
def encode(rows):
    return json.dumps(rows, indent=1)
while time.process_time() < 0.25:
    encode([{"number": number} for number in range(500)])
threading.Event().wait(0.05)
"""
CPU = ["--event", "cpu-clock"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Of a shell, C, C++ and Python, with their waits."""
    need_privileges()
    folder = tmp_path_factory.mktemp("programs")
    compile_c("targets/shares.c", "-DBUSY_MS=120", output=folder / "shares")
    compile_c("targets/twins.cc", "-DBUSY_MS=120", "-pthread", output=folder / "twins",
              compiler="g++")
    (folder / "rows.py").write_text(SCRIPT)
    dwprof("record", "-F", "1999", "-e", "cpu-clock", "--off-cpu", "--wakers", "--", "sh", "-c",
           f"./shares; ./twins; {sys.executable} {folder}/rows.py", cwd=folder)
    return folder / "dwprof.data"


def report(recording, keys, *flags):
    """The cells of the text report's rows: the total share, the own share, and the keys."""
    text = dwprof("report", "-i", recording, "-q", "-g", "none", "-t", "\t", "-s", keys, *flags)
    return [line.split("\t") for line in text.stdout.splitlines() if line]


def bare(symbol):
    return re.sub(r"^\[.\] | \(inlined\)$", "", symbol)


def assert_as_in_report(page, recording, *flags):
    """The text report has no rows for the markers that stand where frames are missing."""
    wanted = [(bare(symbol), own, total)
              for total, own, _, symbol in report(recording, "dso,symbol", *flags)]
    wanted = [row for row in wanted if row[0] != "[no frames]"]
    names = {name for name, _, _ in wanted}
    shown = [(name, own, total) for _, own, _, total, name, place in page.listing()
             if place or name in names]
    assert wanted and sorted(shown) == sorted(wanted)


def test_functions_are_those_of_the_report_under_every_switch(blank, recording):
    page = blank.open("report", "-i", recording)
    assert_as_in_report(page, recording, *CPU)
    for kind, flag in ("machinery", "--show-runtime-frames"), ("kernel", "--user-only"), (
            "inlined", "--no-inline"):
        page.click(f"#legend [data-kind={kind}]")
        assert_as_in_report(page, recording, *CPU, flag)
        page.click("#reset")
    assert_as_in_report(page.go("event=offcpu-time"), recording, "--event", "offcpu-time")
    page.click("#legend [data-kind=wakers]")
    assert_as_in_report(page, recording, "--event", "offcpu-time", "--no-wakers")
    assert_as_in_report(page.go("event=wall-time"), recording, "--wall")
    pid, *tids = (row[2].partition(":")[0] for key in ("pid", "tid")
                  for row in report(recording, key, *CPU, "--comms", "twins"))
    assert_as_in_report(page.go(f"threads={pid}"), recording, *CPU, "--pid", pid)
    assert_as_in_report(page.go(f"threads={pid}/{tids[1]}"), recording, *CPU, "--tid", tids[1])


@pytest.mark.parametrize("name", ["lua", "arm64"])
def test_functions_of_other_machines_are_those_of_the_report(blank, name):
    recording = GOLDEN / f"{name}.data"
    assert_as_in_report(blank.open("report", "-i", recording), recording)


def test_functions_of_one_name_stay_apart(blank, recording):
    page = blank.open("report", "-i", recording)
    places = collections.defaultdict(set)
    for *_, name, place in page.listing():
        places[name.partition("(")[0]].add(place)
    assert places["work"] == {"twins · twins.cc:6", "twins · twins.cc:11"}
    assert places["main"] >= {"shares · shares.c:23", "twins · twins.cc:35"}
    share = next(total for total, _, symbol in report(recording, "symbol", *CPU)
                 if "V::operator()" in symbol)
    assert page.type("#search", "V::operator()").text("#matched") == f"{share} matched"


def test_range_and_excerpt_are_those_of_time(blank, recording):
    lines = dwprof("script", "-i", recording, *CPU, "-F", "time", "--ns").stdout.split()
    times = sorted(float(line.rstrip(":")) for line in lines)
    first, last = times[len(times) // 4], times[len(times) // 2]
    window = ["--time", f"{first - 1e-7:.9f},{last + 1e-7:.9f}"]
    page = blank.open("report", "-i", recording, *CPU, *window)
    length, unit = page.text("#amount").split()[-2:]
    assert float(length) / (1000 if unit == "ms" else 1) == pytest.approx(last - first, abs=0.006)
    start = float(page["#from"].get_attribute("placeholder"))
    assert 0 < start < info(recording)["duration_ns"] / 1e9

    # The ends of the range are put in the middle of gaps, since the placeholder is rounded.
    gaps = [(a + b) / 2 for a, b in zip(times, times[1:]) if b - a > 0.0004]
    begin, end = gaps[len(gaps) // 3], gaps[len(gaps) // 2]
    page.go("to=1e9&from=0").type("#to", f"{start + 0.002}" + ENTER)
    origin = first - float(re.search(r"from=([\d.]+)", page.view)[1])
    page = blank.open("report", "-i", recording, *CPU,
                      view=f"from={begin - origin:.6f}&to={end - origin:.6f}")
    assert_as_in_report(page, recording, *CPU, "--time", f"{begin:.9f},{end:.9f}")


def test_languages_have_a_colour_and_a_switch(blank, recording):
    page = blank.open("report", "-i", recording, *CPU, "--focus", "^encode$", view="hide=kernel")
    assert page.text("#legend [data-kind=python]") == "Python"
    native = page.box_colour(0.5, 2)
    page.click("#legend [data-kind=native]")
    red, green, _, _ = page.box_colour(0.5, 2)
    assert green > red and native[0] > native[1]
    assert page.click_box(0.5, 2).startswith("<module>: ")
    assert_as_in_report(page, recording, *CPU, "--focus", "^encode$", "--python-only")


def open_function(page, name):
    page.go("tab=table").type("#search", name + ENTER + ESCAPE + ENTER)
    return page.rows(".lines tr.line")


def test_lines_are_those_of_the_report_with_inlined_code(blank, recording):
    flags = [*CPU, "--focus", "^heavy$", "--user-only"]
    page = blank.open("report", "-i", recording, *flags)
    lines = open_function(page, "heavy")
    assert page.text(".identity .place").endswith("targets/shares.c:9")
    assert [(total, number) for total, _, _, number, _ in lines[:2]] == [("100.00%", "11"),
                                                                         ("100.00%", "6")]
    while page.run("const fold = document.querySelector('.fold[aria-expanded=false]');"
                   "fold?.click(); return Boolean(fold)"):
        pass
    assert sorted((number, total, own) for total, own, _, number, _ in page.rows(".lines tr.line")
                  ) == sorted((line.partition(":")[2], total, own) for total, own, symbol, line
                              in report(recording, "symbol,srcline", *flags)
                              if bare(symbol) in ("heavy", "tally", "burn", "cpu_ms"))
    assert int(lines[0][2].replace(",", "")) == int(
        page.text("#amount").split()[3].replace(",", ""))


def test_source_text_is_there_only_if_asked_for_and_only_near_samples(blank, recording):
    plain = dwprof("report", "-i", recording, "--format", "html").stdout
    assert "in the first twin" not in plain and "json.dumps(rows" not in plain
    page = blank.open("report", "-i", recording, "--source")
    text = next(pathlib.Path().glob("page*.html")).read_text()
    assert "in the first twin" in text and "A secret" not in text
    assert [row[3:] for row in open_function(page, "V::operator()")][0] == [
        "19", " " * 16 + "work(BUSY_MS / 2); // <script>alert(1)</script>"]
    page.go("tab=table&search=encode")
    page.run("[...document.querySelectorAll('#table tr')]"
             ".find(row => row.textContent.endsWith('rows.py:2')).querySelector('.link').click()")
    assert ["3", SCRIPT.splitlines()[2]] in [row[3:] for row in page.rows(".lines tr.line")]
    assert "newer" not in page.text(".lines")

    os.mkdir("moved")
    pathlib.Path("moved/twins.cc").write_text(
        (PROGRAMS / "targets/twins.cc").read_text().replace("alert(1)", "changed"))
    os.utime("moved/twins.cc", (2**32, 2**32))
    page = blank.open("report", "-i", recording, "--source-dir", "moved")
    assert "changed" in open_function(page, "V::operator()")[0][4]
    assert "newer than the recording" in page.text(".lines")


def test_locks_are_those_of_the_report(blank, recording):
    waits = ["--event", "offcpu-time"]
    page = blank.open("report", "-i", recording, view="event=offcpu-time")
    wanted = [f"{lock}, {share}" for share, lock
              in report(recording, "lock", *waits, "--no-children") if lock != "-"]
    assert wanted and sorted(page.options("#lock")) == sorted(wanted)


# Each is busy for a moment in its language; the JVM is as it starts.
LANGUAGES = {
    "Java": ["java", "--list-modules"],
    "JavaScript": ["node", "-e", "(function spin() { for (let i = 0; i < 1e8; i++); })()"],
    "Ruby": ["ruby", "-e", "def spin = 2_000_000.times { _1.to_s }; spin"],
    "PHP": ["php", "-r", "function spin() { for ($i = 0; $i < 1e6; $i++) md5($i); } spin();"]}


@pytest.mark.parametrize("language", LANGUAGES)
def test_functions_of_a_runtime_are_those_of_the_report(blank, language):
    need_privileges()
    need_programs(LANGUAGES[language][0])
    dwprof("record", "-e", "cpu-clock", "--", *LANGUAGES[language])
    page = blank.open("report")
    assert page.text(f"#legend [data-kind={language.lower()}]") == language
    assert_as_in_report(page, "dwprof.data")
    assert_as_in_report(page.go("machinery=1"), "dwprof.data", "--show-runtime-frames")


def test_heap_and_its_comparison_are_in_bytes_that_fit_their_cells(blank):
    need_privileges()
    pathlib.Path("leak.c").write_text("""#include <stdlib.h>
        void *volatile kept;
        int main(int argc, char **argv) {
                free(kept = malloc(3 << 20));
                if (argc > 1) kept = malloc(atoi(argv[1]) << 10);
        }""")
    run("gcc", "leak.c", "-o", "leak")
    record = ["record", "--heap", "--heap-interval", "1", "--", "./leak"]
    dwprof(*record)
    page = blank.open("report")
    assert (page.text("#event"), page.options("#event")) == ("heap-alloc", ["heap-live"])
    assert page.go("event=heap-live").text("#amount").startswith("0 B in 0 samples")
    page.press("24")
    assert page.table() == {}

    dwprof(*record, "100")
    assert blank.open("diff").text("#amount") == (
        "Old: 0 B in 0 samples → new: 100.00 KiB in 1 sample +100.00 KiB")

    dwprof(*record, "1000")
    page = blank.open("report")
    assert page.table()["main"][0] == "3.98 MiB"
    assert_as_in_report(page, "dwprof.data", "--event", "heap-alloc")
    assert page.go("event=heap-live").table()["main"][0] == "1000.00 KiB"

    page = blank.open("diff")
    assert page.text(".compared-event") == "heap-live"
    assert page.listing()[0][:3] == ["100.00 KiB", "1000.00 KiB", "+900.00 KiB"]
    for _ in page.at_each_width():
        for tab in "table", "function":
            assert page.go(f"tab={tab}").box(f"#{tab} td.name")["width"] > 150
            assert page.run("return [...document.querySelectorAll('td.amount')]"
                            ".every(cell => cell.scrollWidth <= cell.clientWidth)")
