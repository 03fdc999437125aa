"""assert_stacks, on which most tests of stacks rest, lets no false stack through."""
import pytest

from tests.support import Frame, Sample, assert_stacks

EXPECTED = "_start;.*;main;outer;inner;spin"
MAIN = "_start;__libc_start_main;main"


def check(stack, end):
    def sample(names, reason=""):
        frames = [Frame(1, name, "prog") for name in reversed(names.split(";")) if name]
        return Sample("prog", 1, 0.0, 1, "cpu-clock", frames, reason)

    assert_stacks([sample(f"{MAIN};outer;inner;spin")] * 100 + [sample(stack, end)], EXPECTED)


@pytest.mark.parametrize("stack, end", [
    ("", ""), ("_dl_start_user;_dl_init", ""), ("_start;__libc_start_main;exit", ""),
    (f"{MAIN};outer;malloc", ""), ("inner;spin", "unreadable"), ("malloc", "no_rule"),
])
def test_true_stack_passes(stack, end):
    check(stack, end)


@pytest.mark.parametrize("stack, end", [
    ("malloc", ""), ("main;outer", ""), ("inner;spin", ""), (f"{MAIN};inner", ""),
    (f"{MAIN};inner;malloc", ""), (f"{MAIN};outer;inner;spin;spin", ""), ("outer;spin", "no_rule"),
])
def test_one_false_stack_fails(stack, end):
    with pytest.raises(AssertionError, match="nor on the way there"):
        check(stack, end)
