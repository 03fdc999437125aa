"""Programs whose stacks are known, and which say in their opening comments how to test them.

    about   what is hard about it
    build   a shell command; it has $SRC, $CFLAGS, $NO_CFI, $KEEP_FP and $PARTS
    record  more flags for `dwprof record`
    run     the command to record, by default ./prog
    attach  or a command that prints its PID once it may be attached to
    after   a shell command to run between recording and reading
    module  a module that some sample must be in
    expect  a regular expression for the user stack, root first, joined by semicolons
    end     how most of the stacks must end, such as root

Most samples must match `expect`: the others are the program's start and exit. Every sample that
is within the last function that `expect` names must match.
"""
import collections
import os
import re
import shlex
import signal

from .processes import (CFLAGS, DWPROF, KEEP_FP, NO_CFI, PROGRAMS, dwprof, finish, info, run,
                        samples, wait_for_samples)

KEYS = {"about", "build", "record", "run", "attach", "after", "module", "expect", "end"}
LEAST_SAMPLES = 50
LEAST_SHARE = 0.75


def assert_stacks(found, expected):
    """Holds samples to a regular expression, in the way that `expect` does."""
    innermost = re.findall(r"[A-Za-z_]\w*", expected)[-1]
    # While the kernel copies a page of the stack after a fork, no page is there.
    found = [sample for sample in found
             if not any(frame.symbol == "do_wp_page" for frame in sample.frames)]
    stacks = collections.Counter(sample.folded for sample in found)
    others = {stack: count for stack, count in stacks.most_common()
              if not re.fullmatch(expected, stack)}
    wrong = {stack: count for stack, count in others.items() if innermost in stack.split(";")}
    right = len(found) - sum(others.values())
    assert not wrong, f"not {expected}: {wrong}"
    assert right >= max(LEAST_SAMPLES, LEAST_SHARE * len(found)), \
        f"only {right} of {len(found)} samples are {expected}; the others: {others}"


class Case:
    def __init__(self, source):
        self.source = source
        self.lines = {key: [] for key in KEYS}
        for key, value in re.findall(r"^// (\w+): (.*)$", source.read_text(), re.M):
            self.lines[key].append(value)

    def words(self, key):
        return shlex.split(" ".join(self.lines[key]))

    def shell(self, key):
        variables = {"SRC": str(self.source), "PARTS": str(PROGRAMS / "parts"),
                     "CFLAGS": " ".join(CFLAGS), "NO_CFI": " ".join(NO_CFI),
                     "KEEP_FP": " ".join(KEEP_FP)}
        for command in self.lines[key]:
            run("sh", "-c", command, env={**os.environ, **variables})

    def record(self, spawn, *flags):
        """Builds the program in the current folder, and records it into dwprof.data."""
        self.shell("build")
        record = ["record", *self.words("record"), *flags]
        if self.lines["attach"]:
            pid = int(spawn(*self.words("attach")).stdout.readline())
            recorder = spawn(DWPROF, *record, "-p", pid)
            wait_for_samples(recorder, 2 * LEAST_SAMPLES)
            recorder.send_signal(signal.SIGINT)
            finish(recorder)
        else:
            dwprof(*record, "--", *(self.words("run") or ["./prog"]))
        self.shell("after")

    def check(self, recording="dwprof.data"):
        found = samples(recording, "--no-inline")
        [expected] = self.lines["expect"]
        assert_stacks(found, expected)
        modules = {frame.module for sample in found for frame in sample.frames}
        assert modules.issuperset(self.lines["module"]), f"the samples are only in {modules}"
        for end in self.lines["end"]:
            ends = info(recording)["stack_ends"]
            assert ends[end] >= LEAST_SHARE * len(found), f"the stacks end as {ends}"
