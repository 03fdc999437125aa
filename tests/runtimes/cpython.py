"""What the programs in python/ must look like in a recording."""
import ast
import itertools
import pathlib
import re

from tests.support import dwprof

HERE = pathlib.Path(__file__).parent / "python"
AT_POINTS = ["-e", "syscalls:sys_enter_getpgid"]
CUT = "[outer Python frames]"

# A frame is indented by a tab, and its source line by two spaces.
FRAME = re.compile(r"^\t +\w+ (.*?)(?:\+0x\w+)? \((.*\.py|<.*>|\[python\])\)$(?:\n  .*:(\d+)$)?",
                   re.M)


def is_python(frame):
    return frame.module.endswith((".py", ">"))


def functions(sample):
    """A sample's Python functions, the outermost first."""
    return tuple(frame.symbol for frame in reversed(sample.frames) if is_python(frame))


def printed_points(printed):
    """Each point's label and calls, as (name, file, line) with the innermost first, by number."""
    return {number: (label, [(name, file.replace("\udcff", r"\xff"), line)
                             for name, file, line in calls])
            for number, label, calls in map(ast.literal_eval, printed.splitlines())}


def recorded_points(recording, *flags):
    """The calls of each point in a recording, by number."""
    text = dwprof("script", "-i", recording, "--no-inline", "--full-source-path", "-F", "+srcline",
                  *flags).stdout
    return {-int(re.search(r"pid: (\w+)", sample)[1], 16) % 2**32:
            [(name, file, int(line or 0)) for name, file, line in FRAME.findall(sample)]
            for sample in text.strip().split("\n\n")}


def assert_points(found, printed, has_qualified_names=True):
    true = printed_points(printed)
    assert sorted(true) == list(range(1, 59))
    for number, (label, calls) in true.items():
        got = found[number]
        if not has_qualified_names:
            got = [(name.rpartition(".")[2], *place) for name, *place in got]
        if label == "too deep":
            assert got[-1][0] == CUT
            got, calls = got[:-1], calls[:4096]
        if label == "distinct":
            # Line tables get the room that is left.
            got, calls = ([call if i < 900 else call[:2] for i, call in enumerate(each)]
                          for each in (got, calls))
        if label == "sub-interpreter":
            # A traceback ends with its own interpreter.
            assert [call[0] for call in got[len(calls):]] == ["sub_interpreter", "main", "<module>"]
            got = got[:len(calls)]
        wrong = [pair for pair in itertools.zip_longest(got, calls) if pair[0] != pair[1]]
        assert not wrong, f"{label}: {len(wrong)} calls differ, such as {wrong[0]}"
