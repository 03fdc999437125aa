"""What the programs in javascript/ must look like in a recording."""
import json
import pathlib
import re
import urllib.parse

from tests.support import dwprof

HERE = pathlib.Path(__file__).parent / "javascript"
AT_POINTS = ["-e", "syscalls:sys_enter_kill"]
# Lines are read after the sample, so the code must stay where it is.
STILL_HEAP = ["--no-compact", "--min-semi-space-size=64", "--initial-old-space-size=512",
              "--no-memory-reducer"]
FIRST_ID = 5000000
OWN_MODULE = "[javascript]"
UNKNOWN = "[unknown JavaScript function]"

# A frame is indented by a tab, and its source line by two spaces.
FRAME = re.compile(r"^\t +\w+ (.*?)(?:\+0x\w+)? \((.*)\)$(?:\n  .*:(\d+)$)?", re.M)

# What V8 calls a function at run time, where its source has another name or none.
ALIASES = {"eval": None, "anonymous": None}


def recorded_points(recording):
    """The JavaScript calls of each point, as (name, file, line) from the innermost, by number."""
    text = dwprof("script", "-i", recording, "--javascript-only", "--full-source-path",
                  "-F", "+srcline").stdout
    return {int(re.search(r"pid: (\w+)", sample)[1], 16) - FIRST_ID:
            [(name, file, int(line or 0)) for name, file, line in FRAME.findall(sample)]
            for sample in text.strip().split("\n\n")}


def printed_points(path):
    """Each point's label and calls, by number."""
    return {number: (label, calls)
            for number, label, calls in map(json.loads, path.read_text("utf-8").splitlines())}


def is_same_call(got, true):
    name, file, line = got
    true_name, true_file, true_line = true
    true_file = true_file or "[eval]"
    if true_file.startswith("file://"):
        true_file = urllib.parse.unquote(urllib.parse.urlparse(true_file).path)
    # Node.js gives many of its own functions other names as it runs.
    is_named_so = (file.startswith("node:") or name == true_name or
                   (None if name.startswith("<anonymous:") else name) ==
                   ALIASES.get(true_name, true_name))
    return is_named_so and (file, line) == (true_file, true_line)


def assert_points(found, printed):
    assert len(printed) >= 56 and printed[len(printed)][0] == "worker"
    for number, (label, calls) in printed.items():
        got = [call for call in found[number] if call[1] != OWN_MODULE]
        wrong = [pair for pair in zip(got, calls) if not is_same_call(*pair)]
        assert not wrong and len(got) == len(calls), f"{label}: {wrong[:1] or (got, calls)}"
