"""What the programs in ruby/ must look like in a recording."""
import itertools
import pathlib
import re

from tests.support import dwprof

HERE = pathlib.Path(__file__).parent / "ruby"
AT_POINTS = ["-e", "syscalls:sys_enter_getpgid"]
CUT = "[outer Ruby frames]"
POINT_COUNT = 60

# A frame is indented by a tab, and its source line by two spaces.
FRAME = re.compile(r"^\t +\w+ (.*?)(?:\+0x\w+)? \((?:\S*\.rb|<\S*>|\[ruby\])\)$"
                   r"(?:\n  (.*):(\d+)$)?", re.M)


def is_ruby(frame):
    return frame.module.endswith((".rb", ">", "[ruby]"))


def functions(sample):
    """A sample's Ruby functions, the outermost first."""
    return tuple(frame.symbol for frame in reversed(sample.frames) if is_ruby(frame))


def without_class(name):
    return re.sub(r"[\w:]+[#.](?=\S+$)", "", name)


def printed_points(printed):
    """Each point's label and calls, as (name, file, line) with the innermost first, by number."""
    return {int(number): (label, list(zip(rest[::3], rest[1::3], map(int, rest[2::3]))))
            for number, label, *rest in (line.split("\t") for line in printed.splitlines())}


def recorded_points(recording):
    """The calls of each point in a recording, by number, without the one that has the sample."""
    text = dwprof("script", "-i", recording, "--no-inline", "--full-source-path",
                  "-F", "+srcline").stdout
    found = {-int(re.search(r"pid: (\w+)", sample)[1], 16) % 2**32:
             [(name, file, int(line or 0)) for name, file, line in FRAME.findall(sample)]
             for sample in text.strip().split("\n\n")}
    assert all(calls[0][0] == "Process.getpgid" for number, calls in found.items() if number)
    return {number: calls[1:] for number, calls in found.items()}


def merge_handlers(calls):
    """Before 3.4 a handler has a frame of its own, within that of its function."""
    for name, file, line in (calls := iter(calls)):
        while re.match("(rescue|ensure) in ", name):
            name = next(calls)[0]
        yield name, file, line


def comparable(calls, version):
    """Labels have classes from 3.4. From 4.0 Ruby's own methods are at their callers' lines."""
    if version < (3, 4):
        return [(without_class(name), file, line) for name, file, line in merge_handlers(calls)]
    places = []
    for name, file, line in reversed(calls):
        is_internal = file.startswith("<internal:")
        places.append((name, *places[-1][1:]) if is_internal else (name, file, line))
    return places[::-1]


def assert_points(found, printed, version):
    true = printed_points(printed)
    assert sorted(true) == list(range(1, POINT_COUNT + 1))
    for number, (label, calls) in true.items():
        got = found[number]
        if label == "too deep":
            assert got[-1][0] == CUT
            got, calls = got[:-1], calls[:4095]
        wrong = [pair for pair in itertools.zip_longest(comparable(got, version),
                                                        comparable(calls, version))
                 if pair[0] != pair[1]]
        assert not wrong, f"{label}: {len(wrong)} calls differ, such as {wrong[0]}"
