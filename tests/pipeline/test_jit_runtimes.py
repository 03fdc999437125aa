"""Real JIT compilers, on functions that do little but call the next.

So most samples fall where a frame is being made or left, and a skipped caller shows.
"""
import collections
import pathlib
import re

import pytest

from tests.support import DWPROF, finish, info, need_programs, samples, wait_for_samples
from tests.support.jit import WITH_NEW_MAP

pytestmark = [pytest.mark.privileged, pytest.mark.usefixtures("maps")]

CHAIN = ["first", "second", "third", "fourth"]

JAVASCRIPT = """
const fourth = (n) => n + 1;
const third = (n) => fourth(n, 1, 2) + 1;
const second = (n) => third.call(null, n) + 1;
const first = (n) => second(n) + 1;
const spin = () => { for (let i = 0; i < 50000; i++) first(i); };
while (!require("fs").existsSync("stop")) JSON.parse("0", spin);
"""

THROWING = """
const fourth = (n) => { throw n; };
const third = (n) => fourth(n) + 1;
const second = (n) => third(n) + 1;
const first = (n) => { try { return second(n); } catch (thrown) { return thrown; } };
const spin = () => { for (let i = 0; i < 5000; i++) first(i); };
while (!require("fs").existsSync("stop")) JSON.parse("0", spin);
"""

JAVA = """
public class Chain {
    static int fourth(int n) { return n + 1; }
    static int third(int n) { return fourth(n) + 1; }
    static int second(int n) { return third(n) + 1; }
    static int first(int n) { return second(n) + 1; }
    static void spin() { for (int i = 0; i < 50000; i++) first(i); }
    public static void main(String[] words) { while (!new java.io.File("stop").exists()) spin(); }
}
"""


def record(spawn, *command, least_whole=0.99):
    """With the names of the runtime's own map, in place of those that dwprof finds."""
    recorder = spawn(DWPROF, "record", "-F", 5000, "--no-debug-info", "--no-java",
                     "--no-javascript", *WITH_NEW_MAP, *command)
    wait_for_samples(recorder, 3000)
    pathlib.Path("stop").touch()
    finish(recorder)
    ends = info()["stack_ends"]
    assert ends["root"] >= least_whole * (sum(ends.values()) - ends["kernel_only"]), ends
    return [sample.folded for sample in samples("dwprof.data", "--no-inline")]


def assert_no_caller_is_skipped(stacks, name_pattern, native_caller):
    chains = collections.Counter()
    for stack in stacks:
        names = re.findall(name_pattern % "|".join(CHAIN), stack)
        if names:
            chains[names == CHAIN[:len(names)] and native_caller in stack, ";".join(names)] += 1
    right = sum(count for (is_right, _), count in chains.items() if is_right)
    # While some of them are still interpreted, those have no names.
    assert right >= max(500, 0.99 * sum(chains.values())), chains


@pytest.mark.parametrize("flags", ["--perf-basic-prof --no-opt", "--perf-prof --no-turbo-inlining"])
def test_node(spawn, flags):
    need_programs("node")
    pathlib.Path("chain.js").write_text(JAVASCRIPT)
    stacks = record(spawn, "node", "--interpreted-frames-native-stack", "--no-maglev",
                    *flags.split(), "chain.js")
    assert_no_caller_is_skipped(stacks, r":[~^*]'?(%s) ", "node::Start")


def test_node_keeps_the_thrower_while_it_looks_for_a_handler(spawn):
    need_programs("node")
    pathlib.Path("chain.js").write_text(THROWING)
    stacks = record(spawn, "node", "--interpreted-frames-native-stack", "--no-maglev", "--no-opt",
                    "--perf-basic-prof", "chain.js", least_whole=0.97)
    searching = [stack for stack in stacks if "UnwindAndFindHandler" in stack]
    true = [stack for stack in searching if re.search(".*".join(["node::Start", *CHAIN]), stack)]
    assert len(true) >= max(100, 0.99 * len(searching))


def test_java_is_named_by_its_perf_map_if_its_own_frames_are_not_wanted(spawn):
    need_programs("java")
    pathlib.Path("Chain.java").write_text(JAVA)
    finish(spawn("javac", "-J-XX:TieredStopAtLevel=1", "Chain.java"))
    stacks = record(spawn, "java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                    "-XX:-Inline", "Chain")
    assert_no_caller_is_skipped(stacks, r"Chain\.(%s)\(", "JavaCalls::call_helper")
