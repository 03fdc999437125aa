"""The terminal browser, in tmux. Each sample of the known profile is 1% of it."""
import pytest

from tests.report import known
from tests.support import DWPROF, dwprof

HEAD_LINES = 3
MAIN = "76.00% 0.00% app app [.] main"
WRITE = "54.00% 30.00% app app [.] write"
PARSE = "40.00% 10.00% app app [.] parse"
SYS_WRITE = "24.00% 24.00% app [kernel.kallsyms] [k] sys_write"


@pytest.fixture
def browser(terminal):
    terminal.open(DWPROF, "report", "-i", known.write())
    terminal.wait_for("100 samples of cpu-clock", "q quit")
    return terminal


def expect(terminal, *rows, only=False):
    """The list starts with these rows, or has only them."""
    __tracebackhide__ = True
    end = -1 if only else HEAD_LINES + len(rows)
    return terminal.wait(lambda lines: lines[HEAD_LINES:end] == list(rows), f"the rows are {rows}")


def test_rows_have_the_known_totals_and_awkward_names_stay_text(browser):
    rows = [line.split(" ", 6) for line in browser.wait_for("1/13")[HEAD_LINES:-1]]
    assert {row[6]: (float(row[2][:-1]), float(row[1][:-1])) for row in rows} == known.TOTALS


def test_rows_open_and_close(browser):
    browser.press("Enter")
    expect(browser, f"- {MAIN}", "40.00% 10.00% + parse", "30.00% 0.00% + print")
    browser.press("Down", "Enter")
    expect(browser, f"- {MAIN}", "40.00% 10.00% - parse", "30.00% 30.00% │ → scan")
    browser.press("C")
    expect(browser, f"+ {MAIN}", f"+ {WRITE}")
    browser.press("E")
    browser.wait_for("│ → scan", "30.00% 30.00% │ → write", f"- {WRITE}")


def test_callees_turn_into_callers_and_lead_to_their_rows(browser):
    browser.press("Down", "Enter")
    expect(browser, f"+ {MAIN}", f"- {WRITE}", "24.00% 24.00% → sys_write [kernel.kallsyms]")
    browser.press("v")
    expect(browser, f"+ {MAIN}", f"- {WRITE}", "30.00% + print", "24.00% ← worker")
    browser.press("Down", "g")
    browser.wait_for("- 30.00% 0.00% app app [.] print\n30.00% ← main")


def test_order_by_self_leaves_out_mere_callers(browser):
    browser.press("o")
    lines = browser.wait_for("By self", "1/10")
    assert "+ 10.00% app app [.] parse" in lines and not any("main" in line for line in lines)


def test_search_narrows_as_it_is_typed_and_escape_undoes_it(browser):
    browser.press("/", "wri")
    expect(browser, f"+ {WRITE}", f"+ {SYS_WRITE}", only=True)
    browser.press("q")
    browser.wait_for("No row matches")
    browser.press("BSpace", "Enter")
    browser.wait_for("[search wri]", "q quit")
    browser.press("Escape")
    expect(browser, f"+ {MAIN}", f"+ {WRITE}", f"+ {PARSE}")


def test_zoom_to_a_thread_gives_shares_of_that_thread(browser):
    browser.press("T")
    browser.wait_for("76.00% pid 10 tid 10 app\n24.00% pid 10 tid 11 app")
    browser.press("Down", "Enter")
    browser.wait_for("24 samples", "[thread 11 app]", "100.00% 0.00% app app [.] worker", "/3")
    browser.press("t")
    browser.wait_for("100 samples")
    browser.press("Home", "t")
    browser.wait_for("76 samples", "[thread 10 app]", "100.00% 0.00% app app [.] main")


def test_zoom_to_a_module_hides_the_others(browser):
    browser.press("d")
    assert not any("sys_write" in line for line in browser.wait_for("[module app]", "1/12"))
    browser.press("k")
    expect(browser, f"+ {SYS_WRITE}", only=True)


def test_any_size_of_terminal_is_survived_and_a_narrow_one_shows_names(browser):
    browser.press("End")
    for width, height in (1, 1), (12, 3), (200, 60), (40, 5):
        browser.tmux("resize-window", "-x", width, "-y", height)
        browser.press("?", "q", "Up", "Down")
    browser.press("Home")
    expect(browser, "+ 76.00% 0.00% [.] main", only=True)
    browser.tmux("resize-window", "-x", 100, "-y", 24)
    browser.wait_for(PARSE, "1/13")


def test_awkward_names_stay_text_in_every_screen(terminal):
    name = "\x1b]2;title\x07\x9b2J\udcff日本"
    shown = "\\x1b]2;title\\x07\\xc2\\x9b2J\\xff日本"
    terminal.open(DWPROF, "report", "-i", known.write(stacks=[(10, [name, "x" + name], 1)]),
                  "--no-children")
    terminal.wait_for(f"[.] x{shown}")
    terminal.press("Enter")
    terminal.wait_for(f"← {shown}")
    terminal.press("a")
    terminal.wait_for(f"# x{shown} in /bin/app")
    assert terminal.tmux("display-message", "-p", "#{pane_title}").strip() != "title"


@pytest.mark.parametrize("key, status", [("q", 0), ("C-c", 130)])
def test_leaving_gives_the_terminal_back(browser, key, status):
    browser.press(key)
    assert not any("samples" in line for line in browser.wait_for(f"modes kept\nexited {status}"))


def test_recording_can_come_through_a_pipe(terminal):
    terminal.open("sh", "-c", 'cat "$1" | "$0" report -i -', DWPROF, known.write())
    expect(terminal, f"+ {MAIN}")
    terminal.press("Enter")
    expect(terminal, f"- {MAIN}")


@pytest.mark.parametrize("words", [[DWPROF, "report", "--stdio"],
                                   ["env", "TERM=dumb", DWPROF, "report"]], ids=["stdio", "dumb"])
def test_text_is_printed_when_asked_for_or_nothing_else_works(terminal, words):
    terminal.open(*words, "-i", known.write(), height=60)
    terminal.wait_for("Hottest functions", "exited 0")


def test_overview_fits_the_terminal(terminal):
    path = known.write(stacks=[(10, ["main", f"task{i}"], 1 + i // 45 * 20) for i in range(50)])
    assert dwprof("report", "-i", path).stdout.count("\n") > 50
    terminal.open(DWPROF, "report", "--stdio", "-i", path, width=120, height=50)
    terminal.wait_for("# Duration", "[.] task49", "- task49", "exited 0")


def test_tui_without_a_terminal_says_so():
    assert "needs a terminal" in dwprof("report", "--tui", "-i", known.write(), status=1).stderr
