"""`dwprof annotate`, on a program whose main spends three quarters of its time in one call."""
import pathlib
import platform
import re
import shutil

import pytest

from tests.support import DWPROF, PROGRAMS, compile_c, dwprof, samples

pytestmark = pytest.mark.privileged


@pytest.fixture
def source():
    path = pathlib.Path(shutil.copy(PROGRAMS / "targets" / "shares.c", ".")).resolve()
    dwprof("record", "--", compile_c(path, "-DBUSY_MS=150"))
    return path


def count_in(function):
    return sum(function in sample.folded.split(";") for sample in samples())


def line_of(source, code):
    return source.read_text().split("\n").index(f"\t{code}") + 1


def test_lines_and_instructions_have_the_samples_of_their_calls(source):
    text = dwprof("annotate", "main").stdout
    for callee, code in ("heavy", "heavy();"), ("descend", "descend(5);"):
        count, line = count_in(callee), line_of(source, code)
        assert count > 10
        assert re.search(rf"% +{count} +{line} +{re.escape(code)}$", text, re.M)
        assert re.search(rf"% +{count} +\w+ +(call|bl)\w* +\w+ <{callee}> +shares.c:{line}$",
                         text, re.M)
    loop = dwprof("annotate", "heavy", "--context", "1000").stdout
    assert re.search(r" (j\w+|b\.\w+) +[0-9a-f]+\b", loop) and "<heavy+" not in loop
    inlined = dwprof("annotate", "tally").stdout
    assert "# tally, inlined in" in inlined and "Instructions in heavy" in inlined
    assert re.search(rf"100.00% +{count_in('tally')} .* burn\(BUSY_MS\);", inlined)


def test_hottest_lines_can_come_first(source):
    text = dwprof("annotate", "main", "-l").stdout
    ranked = re.findall(r"% +(\d+) +shares\.c:(\d+)$", text.split("\n\n")[1], re.M)
    assert ranked[:2] == [(str(count_in(callee)), str(line_of(source, code)))
                          for callee, code in (("heavy", "heavy();"), ("descend", "descend(5);"))]


def test_objdump_gets_the_style(source):
    style, usual, styled = {"x86_64": ("intel", "%rsp", " rsp,"),
                            "aarch64": ("no-aliases", " mov ", " add ")}[platform.machine()]
    assert usual in dwprof("annotate", "main").stdout
    text = dwprof("annotate", "main", "-M", style).stdout
    assert styled in text and usual not in text


def test_style_that_the_architecture_lacks_is_refused(source):
    own, foreign = {"x86_64": ("intel", "no-aliases"),
                    "aarch64": ("no-aliases", "intel")}[platform.machine()]
    for styles, wrong in ("intl", "intl"), (foreign, foreign), (f"{own},x", "x"), ("", ""):
        done = dwprof("annotate", "main", "-M", styles, status=1)
        assert f"no style '{wrong}'" in done.stderr and own in done.stderr and not done.stdout
    dwprof("annotate", "main", "-M", f"{own},{own}")


def test_what_is_not_at_hand_is_named(source):
    figures = rf"% +{count_in('heavy')} +{line_of(source, 'heavy();')}"
    assert "near:\n  heavy" in dwprof("annotate", "hevy", status=1).stderr
    assert "cannot run absent" in dwprof("annotate", "main", "--objdump=absent", status=1).stderr

    pathlib.Path("moved").mkdir()
    moved = source.rename("moved/shares.c")
    compile_c("targets/busy.c")
    text = dwprof("annotate", "main").stdout
    assert re.search(figures + "$", text, re.M) and "--source-dir" in text
    assert "that build of the binary is not at hand" in text and "<heavy>" not in text

    moved.write_bytes(moved.read_bytes().replace(b"\theavy();", b"\theavy(); // \x1b[2J\xff")
                      .replace(b"\n", b"\r\n"))
    text = dwprof("annotate", "main", "--source-dir", "moved").stdout
    assert re.search(figures + r" +heavy\(\); // \\x1b\[2J\\xff$", text, re.M)


def test_browser_annotates_the_chosen_row(source, terminal):
    terminal.open(DWPROF, "report", height=60)
    terminal.wait_for("q quit")
    terminal.press("/", "heavy", "Enter", "a")
    terminal.wait_for(f"100.00% {count_in('heavy')} {line_of(source, 'tally();')} tally();",
                      "Instructions")
