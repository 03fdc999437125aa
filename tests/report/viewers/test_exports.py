"""The real pprof, Firefox Profiler and speedscope open the exports, and find the same totals."""
import json
import os
import re
import tempfile

import pytest

from tests.report import known
from tests.support import compile_c, dwprof, need_programs, run, wait_until

pytestmark = pytest.mark.viewer


def export(name):
    dwprof("report", "-i", known.write(), "-o", name)
    return os.path.abspath(name)


def pprof(*words):
    need_programs("go")
    return run("go", "tool", "pprof", *words).stdout


def test_pprof_has_the_totals():
    text = pprof("-top", "-sample_index=samples", "-nodefraction=0", export("x.pprof"))
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*)$", text, re.MULTILINE)
    assert {name: (int(own), int(whole)) for own, whole, name in rows} == known.TOTALS


@pytest.mark.privileged
def test_pprof_has_mappings_inlined_frames_and_threads():
    program = compile_c("targets/shares.c")
    dwprof("record", "--", program)
    dwprof("report", "-o", "x.pprof")
    raw = pprof("-raw", "x.pprof")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    assert f"{program} {build_id} [FN][FL][LN][IN]" in raw
    assert "thread:[prog]" in raw
    assert re.search(r"shares\.c:\d+", raw)
    assert "tally (inline)" in pprof("-top", "x.pprof")


def test_firefox_profiler_has_the_totals(node_modules):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        def profiler(*words, **options):
            return run("node", node_modules / ".bin" / "profiler-cli", *words, **options,
                       env={**os.environ, "PROFILER_CLI_SESSION_DIR": folder})

        try:
            # It waits only half a second for its daemon, which goes on loading all the same.
            profiler("load", export("x.json"), status=None)
            wait_until(lambda: profiler("thread", "list", status=None).returncode == 0,
                       "the profile has loaded")
            found = json.loads(profiler("thread", "functions", "--thread", "t-0,t-1", "--json",
                                        "--limit", "0").stdout)
        finally:
            profiler("stop", "--all", status=None)
    assert {row["name"]: (row["selfSamples"], row["totalSamples"])
            for row in found["functions"]} == known.TOTALS


def test_speedscope_lists_the_busiest_thread(browser, node_modules):
    path = export("x.speedscope.json")
    browser.get((node_modules / "speedscope/dist/release/index.html").as_uri())
    wait_until(lambda: browser.find_elements("id", "file"), "speedscope has started")
    browser.find_element("id", "file").send_keys(path)
    wait_until(lambda: "known.txt" in browser.title, "speedscope has imported the file")
    browser.find_element("tag name", "body").send_keys("3")
    wait_until(lambda: "scan" in browser.find_element("tag name", "body").text, "the table shows")
    table = " ".join(browser.find_element("tag name", "body").text.split())
    assert "40.00ms (53%) 10.00ms (13%) parse" in table
    assert known.AWKWARD[0] in table
