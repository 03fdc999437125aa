"""Each file in tests/programs is a test; tests/support/cases.py says how to write one."""
import re

import pytest

from tests.support import PROGRAMS, Case, dwprof, info


@pytest.mark.privileged
@pytest.mark.parametrize("source", sorted(PROGRAMS.glob("*.c")), ids=lambda source: source.stem)
def test_stacks_are_the_known_ones(source, spawn):
    case = Case(source)
    case.record(spawn)
    case.check()


@pytest.mark.privileged
def test_script_and_info_say_how_frames_were_found(spawn):
    """Only the hand-written leaf lacks CFI, so only its caller takes code analysis."""
    Case(PROGRAMS / "asm-leaf.c").record(spawn, "--all-user")
    text = dwprof("script", "-F", "+method", "--no-inline").stdout
    known = re.findall(r" rounds\+.* \[registers\]\n.* encrypt\+.* \[analysis\]\n"
                       r".* main\+.* \[cfi\]\n", text)
    assert len(known) == text.count(" rounds+") > 50
    count = sum("[analysis]" in sample for sample in text.split("\n\n"))
    assert info()["stacks_by_method"]["analysis"] == count
    assert re.search(rf"found by code analysis: .*% \({count}\)", dwprof("info").stdout)
    again = dwprof("script", "-i", "-", "-F", "ip,sym,dso,method", input=text).stdout
    assert re.search(r" encrypt \(\S*/prog\) \[unknown\]\n", again)
