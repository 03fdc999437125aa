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

Most samples must match `expect`. Each of the others must be marked as not whole, or be on the way
there or back: it starts at a real root, and the functions that `expect` names have the callers
that they have in a match. Within the last of those, a short stack must be the end of a match.
"""
import collections
import functools
import os
import re
import shlex
import signal

from .cache import build_once
from .processes import (CFLAGS, DWPROF, KEEP_FP, NO_CFI, PROGRAMS, dwprof, finish, info, run,
                        samples, wait_for_samples)

KEYS = {"about", "build", "record", "run", "attach", "after", "module", "expect", "end"}
LEAST_SAMPLES = 50
LEAST_SHARE = 0.75

# A command that makes prog of the source, and needs nothing that an earlier command has made.
PLAIN_BUILD = re.compile(r"(\S*gcc)( \$(CFLAGS|NO_CFI|KEEP_FP|SRC)| -[Dfps][\w=-]*)+ -o prog")

ROOTS = {"_start", "_dl_start_user", "_dlstart", "clone", "__clone", "clone3", "__clone3",
         "thread_start",
         # On arm64 each step of musl's start jumps to the next, and leaves no frame.
         "_dlstart_c", "__dls2", "__dls2b", "__dls3", "_start_c", "libc_start_main_stage2"}


def functions_of(sample):
    """Root first. Each has its module, since a command starts as another program with a `main`."""
    return tuple((frame.label, frame.module) for frame in reversed(sample.user_frames))


class KnownStacks:
    """What the samples that match a regular expression tell of those that do not."""

    def __init__(self, expected, matches):
        stacks = set(map(functions_of, matches))
        self.beginnings = {stack[:depth + 1] for stack in stacks for depth in range(len(stack))}
        self.named = {(name, module) for name, module in set().union(*stacks)
                      if re.search(rf"(?<![\w\[]){re.escape(name)}(?!\w)", expected)}
        self.has_roots = any(not sample.end for sample in matches)
        self.own_modules = {module for _, module in self.named}
        self.innermost = re.findall(r"[A-Za-z_]\w*", expected)[-1]

    def is_root(self, name, module):
        """Nothing can be said against a nameless one in another program, or in the loader."""
        return (name in ROOTS or ((name, module),) in self.beginnings
                or name.startswith("[") and module not in self.own_modules)

    def allow(self, sample):
        stack = known = functions_of(sample)
        while known and known[-1] not in self.named:
            known = known[:-1]
        if any(name == self.innermost for name, _ in stack):
            return sample.end and any(each[-len(known):] == known for each in self.beginnings)
        if sample.end or not stack:
            return True
        return known in self.beginnings if known and self.has_roots else self.is_root(*stack[0])


def assert_stacks(found, expected):
    """Holds samples to a regular expression, in the way that `expect` does."""
    is_match = {stack: re.fullmatch(expected, stack) for stack in {each.folded for each in found}}
    matches = [sample for sample in found if is_match[sample.folded]]
    others = [sample for sample in found if not is_match[sample.folded]]
    assert len(matches) >= max(LEAST_SAMPLES, LEAST_SHARE * len(found)), \
        f"only {len(matches)} of {len(found)} samples are {expected}; the others: {tally(others)}"
    known = KnownStacks(expected, matches)
    wrong = [sample for sample in others if not known.allow(sample)]
    assert not wrong, f"neither {expected} nor on the way there: {tally(wrong)}"


def tally(found):
    return collections.Counter(f"[{sample.end or 'whole'}];{sample.folded}" for sample in found)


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
            execute = functools.partial(run, "sh", "-c", command, env={**os.environ, **variables})
            if plain := PLAIN_BUILD.fullmatch(command):
                build_once(plain[1], [self.source, command], "prog", execute)
            else:
                execute()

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
