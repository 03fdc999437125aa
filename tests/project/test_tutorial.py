"""Runs the commands of docs/tutorial.md, and checks what the page shows and says of them."""
import os
import pathlib
import re
import shutil

import pytest

from tests.support import DWPROF, ROOT, need_programs, run

pytestmark = pytest.mark.privileged

# Each command of the page, with the lines under it.
STEPS = re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)",
                   (ROOT / "docs/tutorial.md").read_text(), re.M)

PRELUDE = """
sudo() { "$@"; }
tail() { until [ -s orders.log ]; do sleep 0.05; done; command tail "$@"; }
"""

# Takes the place of --duration, so that a recording holds enough orders on a machine of any speed.
# A worker sleeps two or three times for each order, so this is about a hundred.
SERVE = """
sleeps() { awk '/^voluntary/ { sum += $2 } END { print sum }' /proc/$1/task/*/status; }
goal=$(($(sleeps $1) + 250))
while [ "$(sleeps $1)" -lt $goal ]; do sleep 0.05; done
"""

# So recordings hold the same work, and not the same time as on the page.
UNEQUAL_LENGTHS = re.compile(r"^dwprof: warning: the old recording lasts .*\n", re.M)

SOURCE_LINE = re.compile(r"(?: +([\d.]+)% +\d+)?(?: +[\d.]+% +\d+)? +(\d+)  (.*)")
FIGURE = re.compile(r"(?<![\w:.])([-+]?\d[\d.]*%?|gone|[mu]?s|[KM]iB|B)(?!\w)")


def shape(line):
    """What is the same in every run: not figures, units, padding, or the forks of a tree."""
    if source := SOURCE_LINE.fullmatch(line):
        return f"{source[2]} {source[3]}"
    line = re.sub(r"__strlen_\w+", "strlen", line.replace(os.getcwd(), "/tmp/tutorial"))
    line = re.sub(r"\.{4,}", "....", re.sub(r"[|`]-?", "", line))
    return " ".join(FIGURE.sub("N", line).split())


def follow_the_page():
    """Runs all the commands in one shell, and returns the output of each."""
    shutil.copytree(ROOT / "examples/tutorial", ".", dirs_exist_ok=True)
    script = PRELUDE
    for number, (command, _) in enumerate(STEPS):
        command = re.sub(r"--duration \d+(.*)", r'\1 -- sh -ec "$SERVE" sh $pid', command)
        script += f"{{ {command}\n}} >{number}.out 2>&1 || {{ cat {number}.out >&2; exit 1; }}\n"
    run("bash", "-c", script,
        env={**os.environ, "PATH": f"{DWPROF.parent}:{os.environ['PATH']}", "SERVE": SERVE})
    return [UNEQUAL_LENGTHS.sub("", pathlib.Path(f"{number}.out").read_text())
            for number in range(len(STEPS))]


def figures(text, symbol):
    """The columns of the first row that ends in `symbol`."""
    row = re.search(rf"^ .* {symbol}( \(inlined\))?$", text, re.M)[0]
    return [float(number) for number in re.findall(r"-?\d+\.\d+", row)]


def costs_by_line(text):
    return {int(line[2]): float(line[1] or 0)
            for line in map(SOURCE_LINE.fullmatch, text.splitlines()) if line}


def test_tutorial_is_true():
    need_programs("patch")
    outputs = follow_the_page()

    for (command, shown), output in zip(STEPS, outputs):
        expected = {shape(line[4:]) for line in shown.splitlines()} - {"..."}
        assert expected <= set(map(shape, output.splitlines())), f"$ {command}\n{output}"
        assert bool(shown) == bool(output) and "warning" not in output, f"$ {command}\n{output}"

    def output_of(words):
        [output] = [output for (command, _), output in zip(STEPS, outputs) if words in command]
        return output

    # The hot line, and the lock that is held over the call to the bank.
    assert figures(output_of("report --stdio --user-only"), r"__strlen_\w+")[1] > 50
    assert costs_by_line(output_of("annotate normalize"))[61] > 50
    waits = costs_by_line(output_of("annotate take_payment"))
    assert waits[67] and waits[68]

    # The fix, in which there are at most the four orders that the workers have in hand.
    change = output_of("diff waits.data")
    assert figures(change, r"__strlen_\w+")[1] == 0
    old, new = figures(change, "pthread_mutex_lock")[:2]
    assert new < old / 2
    heaps = output_of("diff heap.data")
    old, new = figures(heaps, "receive_order")[:2]
    kib = 1024 if "Old MiB" in heaps else 1
    assert new * kib < 5 * 16 < old * kib
