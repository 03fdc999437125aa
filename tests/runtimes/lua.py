"""LuaJIT's builds, and what the Lua programs here must look like in a recording."""
import collections
import pathlib
import re

import pytest

from tests.support import ROOT, dwprof, info, samples

HERE = pathlib.Path(__file__).parent
# Not every distribution has upstream's fork.
FORKS = ["upstream", "openresty"] if (ROOT / "build/lua/upstream").exists() else ["openresty"]

POINTS = 20
AT_POINTS = ["-e", "syscalls:sys_enter_getpgid"]
PRINT_POINTS = "script -G --no-inline -i"

# A frame is indented by a tab, and its source line by two spaces.
LUA_FRAME = re.compile(r"^\t +\w+ L:(.*):(\d+)(?:\+0x\w+)? \(.*\)\n  .*?(?::(\d+))?$", re.M)


def unpacked(name):
    folder = ROOT / "build/lua" / name
    if not folder.exists():
        pytest.skip(f"needs {folder}: `scripts/unpack-lua` makes it")
    return folder


def luajit(fork=FORKS[0]):
    return unpacked(fork) / "usr/bin/luajit"


def functions(sample):
    """A sample's Lua functions, without the built-ins, the outermost first."""
    return tuple(frame.symbol for frame in reversed(sample.frames) if frame.symbol[:2] == "L:")


def function_at(program, text):
    """The name of the function that starts on the first line with this text."""
    source = (HERE / program).read_text()
    return f"L:{program}:{source[:source.index(text)].count(chr(10)) + 1}"


def tracebacks(printed):
    """The calls at each point as CHUNK:FIRST_LINE:LINE, the innermost first, from points.lua."""
    pairs = (line.split("\t") for line in printed.splitlines())
    found = {int(number): tuple(calls.rstrip(";").split(";")) for number, calls in pairs}
    assert len(found) == POINTS
    return found


def recorded_points(recording):
    """The same from a recording, as sets. Samples from before LuaJIT was noticed are left out."""
    text = dwprof("script", "-i", recording, "--no-inline", "-F", "+srcline").stdout
    found = collections.defaultdict(set)
    for sample in text.strip().split("\n\n"):
        calls = tuple(":".join(call) for call in LUA_FRAME.findall(sample))
        point = -int(re.search(r"pid: (\w+)", sample)[1], 16) % 2**32
        if (calls or found) and 1 <= point <= POINTS:
            found[point].add(calls)
    return found


def assert_points(recording, printed):
    found = recorded_points(recording)
    for point, calls in tracebacks(printed).items():
        assert found[point] == {calls}, f"point {point} is {calls}, and not {found[point]}"
    assert_rooted(recording, 1)


def is_landing(sample):
    """A Lua error is an exception, and one that lands overwrites the way to its callers."""
    return sample.end == "no_rule" and sample.folded.startswith("_Unwind_RaiseException")


def assert_rooted(recording, share=0.99):
    facts = info(recording)
    ends = facts["stack_ends"]
    landing = sum(map(is_landing, samples(recording, "--no-inline")))
    assert ends["root"] + ends["kernel_only"] >= share * (facts["samples"] - landing), ends


def assert_only_true_calls(recording, printed):
    """At any moment, points.lua is on its way to a point or back, or in the code that prints."""
    true = {tuple("L:" + call.rsplit(":", 1)[0] for call in reversed(calls))[:depth]
            for calls in tracebacks(printed).values() for depth in range(len(calls) + 1)}
    # A tail call leaves no trace at its point.
    true.add(("L:points.lua:0", function_at("points.lua", "function round"),
              function_at("points.lua", "function tail")))
    # These chunks run once, to make their functions.
    true |= {("L:points.lua:0", f"L:{name}/handler.lua:0") for name in ("auth", "log")}
    printer = function_at("points.lua", "function calls")
    stacks = [functions(each) for each in samples(recording, "--no-inline") if not is_landing(each)]
    running = [i for i, stack in enumerate(stacks) if stack]
    stacks = stacks[running[0]:running[-1]]
    false = collections.Counter(stack for stack in stacks
                                if stack not in true and printer not in stack)
    assert not false, false
    assert sum(map(bool, stacks)) >= 0.98 * len(stacks) >= 100, (stacks.count(()), len(stacks))
    assert_rooted(recording)
