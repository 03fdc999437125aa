"""What of the source text gets into the page, which needs no browser to see."""
import json
import os
import pathlib
import re

from tests.golden.kinds import HERE as GOLDEN
from tests.support import dwprof


def report(*flags):
    done = dwprof("report", "-i", GOLDEN / "lua.data", "--format", "html", *flags)
    names = json.loads(re.search(r"application/json'>(.*?)</script>", done.stdout, re.S)[1])
    return names, done.stderr


def test_page_has_no_source_text_unless_asked():
    pathlib.Path("chores.lua").write_text("at hand\n" * 100)
    assert "at hand" not in json.dumps(report()[0])


def test_lines_near_samples_are_taken_and_stay_text():
    pathlib.Path("chores.lua").write_bytes(b"".join(
        b"a\t%d</script>\x1b\xff\0unseen\r\n" % number for number in range(1, 1000)))
    rows = dwprof("report", "-i", GOLDEN / "lua.data", "-s", "srcline", "-g", "none").stdout
    sampled = {int(line) for line in re.findall(r"chores\.lua:(\d+)$", rows, re.M)}
    names, _ = report("--source")
    lines = {int(number): text for source in filter(None, names["sources"].values())
             for number, text in source["lines"].items()}
    near = {line + step for line in sampled for step in range(-4, 5) if line + step > 0}
    assert sampled and near <= set(lines) <= set(range(max(near) + 1))
    assert all(text == f"a       {number}</script>\\x1b\\xff" for number, text in lines.items())


def test_file_that_is_no_regular_one_is_not_read():
    os.mkfifo("chores.lua")
    names, warnings = report("--source")
    assert not any(names["sources"].values()) and "--source-dir" in warnings


def test_source_with_another_format_is_wrong_usage():
    for flags in [], ["-o", "flames.svg"]:
        assert "only into a page" in dwprof("report", "--source", *flags, status=2).stderr
