"""`dwprof top`, in tmux and as text."""
import re

import pytest

from tests.support import DWPROF, compile_c, dwprof

pytestmark = pytest.mark.privileged


def samples_shown(lines):
    found = re.match(r"(\d+) samples? of", lines[0]) if lines else None
    return int(found[1]) if found else 0


def test_browser_follows_a_running_process(terminal, busy):
    terminal.open(DWPROF, "top", "-d", "0.1", "--window", "600", "--no-inline", "-p", busy.pid,
                  height=16)
    terminal.wait_for("busy busy [.] serve")
    terminal.press("/", "serve", "Enter", "Enter")
    before = samples_shown(terminal.wait_for("← main", "← _start"))
    terminal.wait(lambda lines: samples_shown(lines) > before + 100 and "← main" in "".join(lines),
                  "more samples have come, and the row is still open")
    terminal.press("f")
    frozen = terminal.wait_for("[frozen]")[0]
    terminal.press("a")
    terminal.wait_for("Children Self Address Instructions", "H hottest")
    terminal.press("q")
    assert terminal.wait_for("[frozen]")[0] == frozen
    terminal.press("q")
    terminal.wait_for("modes kept\nexited 0")
    assert busy.poll() is None


def test_last_table_stays_when_the_command_ends(terminal):
    program = compile_c("targets/shares.c")
    terminal.open(DWPROF, "top", "--window", "600", "--no-inline", "-E", "2", "--",
                  "sh", "-c", f"{program}; exit 3")
    terminal.wait_for("[.] heavy", "[.] descend", "modes kept\nexited 3")


def heavy_counts(*flags):
    """A count from each table. The program burns 300 ms in heavy, and the rate is 999 Hz."""
    text = dwprof("top", "-d", "0.1", "-n", "--no-inline", "-s", "sym", *flags, "--",
                  compile_c("targets/shares.c")).stdout
    return [int(count) for count in re.findall(r"(\d+) +\[\.\] heavy$", text, re.M)]


def test_tables_without_a_terminal_add_up_within_the_window():
    counts = heavy_counts("--window", "600")
    assert counts == sorted(counts) and 200 < counts[-1] < 400


def test_zero_shows_no_sample_twice():
    assert sum(heavy_counts("--zero")) in range(1, 400)


@pytest.mark.parametrize("flag, mark", [("-K", "."), ("-U", "k")])
def test_samples_of_the_kernel_or_of_user_code_can_be_hidden(flag, mark):
    text = dwprof("top", flag, "-d", ".1", "--no-inline", "-s", "cpu,sym", "-F", "5000", "--",
                  "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=300000").stdout
    assert set(re.findall(r"^ +[\d.]+% +\d{3} +\[(.)\] ", text, re.M)) == {mark}
