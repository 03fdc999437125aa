"""What tests/programs/targets/heap.c and calls.c do, and what their recordings say of it."""
import collections
import re

from .processes import samples

KEPT = {"keep_malloc": 1001, "keep_calloc": 1002, "keep_aligned": 1003 + 2000 + 4096,
        "keep_moved": 3000000, "keep_from_null": 1004, "keep_unresized": 1005}
DROPPED = {"drop_all": 1500, "first_size": 50, "drop_resized": 1006 + 1000 + 10,
           "drop_elsewhere": 1007}

TIMED = ["recurse", "ends_in_own", "ends_in_library", "ends_in_pointer", "may_leave", "count_down"]


def bytes_by_site(recording="dwprof.data"):
    """The bytes that each of the program's sites has allocated, and those that it has left live."""
    totals = collections.defaultdict(collections.Counter)
    for sample in samples(recording, "--no-inline"):
        if sample.frames and re.match("keep_|drop_|first_size", sample.frames[0].label):
            totals[sample.event][sample.frames[0].label] += sample.period
    return totals["heap-alloc"], totals["heap-live"]


def assert_every_block_is_right(recording="dwprof.data", is_cxx=False):
    """For the mode "all", with --heap-interval 1."""
    kept = KEPT | ({"keep_new": 3008} if is_cxx else {})
    dropped = DROPPED | ({"drop_new": 812} if is_cxx else {})
    assert bytes_by_site(recording) == (kept | dropped, kept)


def assert_every_call_is_timed(recording="dwprof.data"):
    """Each call has its stack, and is at least as long as the waits within it."""
    found = collections.defaultdict(list)
    for sample in samples(recording, "--no-inline"):
        assert not sample.end
        found[re.sub(".*;(main|in_thread);", "", sample.folded)].append(sample.period)
    expected = {"recurse": (4, 3), "recurse;recurse": (4, 2), "recurse;recurse;recurse": (4, 1),
                "tail_calls;ends_in_own": (1, 2), "tail_calls;ends_in_library": (1, 2),
                "tail_calls;ends_in_pointer": (1, 2), "leave_in_every_way;may_leave": (2, 1),
                "count_down": (1, 0)}
    assert {stack: len(lengths) for stack, lengths in found.items()} == \
        {stack: count for stack, (count, _) in expected.items()}
    assert all(min(found[stack]) > ms * 1e6 for stack, (_, ms) in expected.items()), found
