"""How to run PHP, and what the programs in php/ must look like in a recording."""
import functools
import itertools
import json
import os
import pathlib
import re
import socket
import struct

from tests.support import dwprof, run

HERE = pathlib.Path(__file__).parent / "php"
AT_POINTS = ["-e", "syscalls:sys_enter_ftruncate"]
OWN_MODULE = "[php]"
CUT = "[outer PHP frames]"
MAX_CALLS = 4096

OPCACHE = {"opcache.enable_cli": 1, "opcache.file_update_protection": 0}
JIT = OPCACHE | {"opcache.jit_buffer_size": "8M"}
MODES = {"interpreter": {}, "opcache": OPCACHE, "function-jit": JIT | {"opcache.jit": "function"},
         "tracing-jit": JIT | {"opcache.jit": "tracing", "opcache.jit_hot_func": 1,
                               "opcache.jit_hot_loop": 1, "opcache.jit_hot_return": 1}}

# A frame is indented by a tab, and its source line by two spaces.
FRAME = re.compile(r"^\t +\w+ (.*?)(?:\+0x\w+)? \((/.*\.php|/.*'d code|\[php\])\)$"
                   r"(?:\n  .*:(\d+)$)?", re.M)


@functools.cache
def has_opcache_built_in(php):
    return "OPcache" in run(php, "-n", "-m").stdout


def flags(mode, has_opcache=False):
    """With these it reads no php.ini."""
    settings = MODES[mode]
    if settings and not has_opcache:
        settings = settings | {"zend_extension": "opcache"}
    return ["-n", *(f"-d{name}={value}" for name, value in settings.items())]


def command(php, mode):
    return [php, *flags(mode, has_opcache_built_in(php))]


def is_php(frame):
    return frame.module.endswith((".php", OWN_MODULE))


def functions(sample):
    """A sample's PHP functions, the outermost first."""
    return tuple(frame.symbol for frame in reversed(sample.frames) if is_php(frame))


def name_of(entry, file):
    """Of the code in that file which an entry of debug_backtrace() has called."""
    if entry["function"] == "require":
        return f"{{include:{os.path.basename(file)}}}"
    if entry["function"] == "eval":
        return "{eval}"
    owner = entry.get("class", "").partition("\0")[0]
    return f"{owner}::{entry['function']}" if owner else entry["function"]


def calls_of(file, line, trace):
    """As (name, file, line), the innermost first. An entry has the place of its caller."""
    calls = [("ftruncate", OWN_MODULE, 0)]
    for entry in trace:
        name = name_of(entry, file)
        # That is an internal function, though the entry before has skipped it for a place.
        calls.append((name, OWN_MODULE, 0) if name == "Closure::__invoke" else (name, file, line))
        file, line = entry.get("file", OWN_MODULE), entry.get("line", 0)
    return calls + [("{main}", file, line)] * bool(line)


def printed_points(lines):
    """Each point's label and calls, by number."""
    return {number: (label, calls_of(*rest)) for number, label, *rest in map(json.loads, lines)}


def recorded_points(recording):
    """The calls of each point in a recording, by thread and number."""
    text = dwprof("script", "-i", recording, "--no-inline", "--full-source-path", "--php-only",
                  "-F", "+srcline", status=None).stdout
    return {(int(head[1]), int(head[2], 16)):
            [(name, file, int(line or 0)) for name, file, line in FRAME.findall(sample)]
            for sample in text.strip().split("\n\n")
            if (head := re.match(r"\s*\S+ +(\d+) .* length: (\w+)", sample))}


def assert_points(found, pid, true, mode):
    assert len(true) > 100 and true[len(true)][0] == "shutdown"
    for number, (label, calls) in true.items():
        got = found[pid, number]
        if label == "too deep":
            assert got[-1][0] == CUT
            got, calls = got[:-1], calls[:MAX_CALLS]
        if label == "__toString" and "jit" in mode:
            # From 8.4 implode() has no frame, and the JIT's code does not tell that it runs.
            got, calls = ([call for call in each if call[0] != "implode"] for each in (got, calls))
        wrong = [pair for pair in itertools.zip_longest(got, calls) if pair[0] != pair[1]]
        assert not wrong, f"{label}: {len(wrong)} calls differ, such as {wrong[0]}"


def request(path, script, **variables):
    """Has the FastCGI server at that socket run a script, and gives what it has printed."""
    def record(kind, body=b""):
        return struct.pack(">BBHHH", 1, kind, 1, len(body), 0) + body

    begin, parameters, stdin, stdout = 1, 4, 5, 6
    variables |= {"SCRIPT_FILENAME": script, "REQUEST_METHOD": "GET"}
    pairs = b"".join(struct.pack(">II", 1 << 31 | len(name), 1 << 31 | len(str(value)))
                     + f"{name}{value}".encode() for name, value in variables.items())
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(str(path))
        server.sendall(record(begin, struct.pack(">H6x", 1)) + record(parameters, pairs)
                       + record(parameters) + record(stdin))
        reply, printed = server.makefile("rb"), b""
        while head := reply.read(8):
            kind, size, padding = struct.unpack(">xB2xHBx", head)
            printed += reply.read(size + padding)[:size if kind == stdout else 0]
    return printed.partition(b"\r\n\r\n")[2].decode()
