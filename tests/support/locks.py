"""Builds tests/programs/targets/locks.c, and judges recordings by what it says of itself."""
import collections

from .processes import CFLAGS, PROGRAMS, dwprof, run

VARIABLES = {"zeroed": "zeroed_mutex", "recursive": "recursive_mutex",
             "inheriting": "inheriting_mutex", "mangled": "bank::vault", "shard": "shards+0xc0",
             "library": "library_mutex", "timed": "timed_word", "time64": "time64_word",
             "new": "new_word", "single": "single_word", "either": "-", "both": "-", "pipe": "-"}


def build(folder, *flags, compiler="gcc"):
    run(compiler, *CFLAGS, *flags, "-shared", "-fPIC", PROGRAMS / "parts/locked.c",
        "-o", folder / "liblocked.so")
    run(compiler, *CFLAGS, *flags, "-pthread", PROGRAMS / "targets/locks.c", f"-L{folder}",
        "-llocked", "-Wl,-rpath,$ORIGIN,-z,now", "-o", folder / "locks")
    return folder / "locks"


def truth_in(text):
    """What a report should call the lock of each thread."""
    pairs = [line.split() for line in text.splitlines() if line != "ready"]
    return {thread: VARIABLES.get(thread, f"0x{address}") for thread, address in pairs}


def rows(recording, keys, *flags):
    """The cells of each row of waits, the longest first."""
    text = dwprof("report", "-i", recording, "--event", "offcpu-time", "--sort", keys,
                  "--no-children", "-g", "none", "-q", "-t", "|", *flags).stdout
    return [line.split("|")[1:] for line in text.splitlines()]


def assert_locks(recording, truth, *flags):
    """A thread may also sleep on no lock, as it starts or while it is stopped."""
    found = collections.defaultdict(set)
    for thread, _, lock in rows(recording, "comm,pid,lock", "--state=sleep", *flags):
        found[thread].add(lock)
    assert len(truth) >= 9
    assert ({thread: found[thread] - {"-"} for thread in truth}
            == {thread: {lock} - {"-"} for thread, lock in truth.items()})
    assert found["pipe"] == {"-"}


def woken_by_second(truth):
    """BPF sees which futex of a vector has changed, if it can look as the thread resumes."""
    return {**truth, "either": "vector_words+0x4"} if "either" in truth else truth
