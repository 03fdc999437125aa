"""A failed allocation or write is an error, and never a crash or another output.

ALLOCATION_TRIES=100000 fails every allocation in turn, and not only some.
"""
import contextlib
import os
import pathlib
import re
import resource
import signal

import pytest

from tests.support import (BUILD, DWPROF, IS_SANITIZED, ROOT, compile_c, dwprof, info, run, samples,
                           wait_until)
from tests.symbols.naming import functions

GOLDEN = ROOT / "tests/golden"
RECORDING = GOLDEN / "off-cpu.data"
TRIES = int(os.environ.get("ALLOCATION_TRIES", 10))

FORMATS = ["text", "folded", "stacks", "html", "svg", "pprof", "firefox", "speedscope"]
COMMANDS = {
    **{format: ["report", "--format", format, "-i", RECORDING] for format in FORMATS},
    "children": ["report", "--children", "-i", RECORDING],
    "chains": ["report", "--header", "-F", "+cpu", "-g", "folded", "-i", RECORDING],
    "diff": ["diff", RECORDING, GOLDEN / "cpu.data"],
    "script": ["script", "-i", RECORDING],
    "script-of-text": ["script", "-i", GOLDEN / "cpu.script"],
    "info": ["info", "-i", RECORDING],
    "convert": ["convert", "-o", "-", "-i", RECORDING],
    "convert-to-perf": ["convert", "--to", "perf", "-o", "-", "-i", RECORDING],
}
# Only the program's own allocator notices what libraries hide, and a sanitizer replaces it.
IN_LIBRARIES = {
    "focus": ["report", "--focus", "compute", "-i", RECORDING],
    "unwind": ["script", "-i", GOLDEN / "raw-stacks.data", "--symfs", GOLDEN / "symfs"],
    "tracepoint": ["script", "-i", GOLDEN / "tracepoint.data"],
}


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    """Runs dwprof with parts/failing.c and these settings."""
    library = compile_c("parts/failing.c", "-shared", "-fPIC",
                        output=tmp_path_factory.mktemp("failing") / "failing.so")
    sanitizer = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0:detect_leaks=0"

    def run_with(words, program=DWPROF, input=None, **settings):
        env = {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": sanitizer,
               **{name: str(value) for name, value in settings.items()}}
        return run(program, *words, input=input, env=env, text=False, status=None)

    return run_with


def meaning(name, output):
    """Each recording has an id of its own, so two are compared by what they hold."""
    if name != "convert":
        return output
    return dwprof("script", "-i", "-", input=output, text=False).stdout


def some_allocations(counted, tries=TRIES):
    count = int(re.search(rb"allocations: (\d+)", counted.stderr)[1])
    assert counted.returncode == 0 and count > 10
    return range(count, 0, -max(1, count // tries))


def assert_lacked_memory(done, number):
    assert done.returncode == 1, (number, done.stderr)
    assert re.search(b"out of memory|Cannot allocate memory", done.stderr), (number, done.stderr)


@pytest.mark.parametrize("name", [*COMMANDS, *([] if IS_SANITIZED else IN_LIBRARIES)])
def test_failed_allocation_is_an_error_or_changes_nothing(failing, name):
    words = {**COMMANDS, **IN_LIBRARIES}[name]
    whole = failing(words, FAIL_ALLOCATION=0)
    numbers, failures = some_allocations(whole), 0
    for number in numbers:
        done = failing(words, FAIL_ALLOCATION=number)
        if done.returncode:
            assert_lacked_memory(done, number)
            failures += 1
        else:
            assert meaning(name, done.stdout) == meaning(name, whole.stdout), number
    assert failures
    middle = numbers[len(numbers) // 2]
    assert_lacked_memory(failing(words, FAIL_ALLOCATION=middle, FAIL_ONWARD=1), middle)


def test_crash_after_a_failed_allocation_is_a_crash(failing):
    """Some of the runs end before they allocate again."""
    words = COMMANDS["text"]
    runs = (failing(words, FAIL_ALLOCATION=number, CRASH_LATER=1)
            for number in some_allocations(failing(words, FAIL_ALLOCATION=0), 100))
    assert any(done.returncode == -signal.SIGSEGV or b"SEGV" in done.stderr for done in runs)


def test_engine_does_not_take_a_lack_of_memory_for_a_bad_file(failing):
    """names_tool has the C library's own allocator, as a user of the library does."""
    program = compile_c("plain.c")

    def open_it(number):
        return failing([program], BUILD / "tests/symbols/names_tool", b"", FAIL_ALLOCATION=number)

    for number in range(1, 12):
        assert b"not an ELF file" not in open_it(number).stderr


def test_section_that_cannot_be_inflated_for_lack_of_memory_is_not_called_damaged(failing):
    program = compile_c("plain.c", "-gz=zlib")
    address = b"%x\n" % functions(program)["main"][0]

    def ask(number):
        return failing([program], BUILD / "tests/symbols/names_tool", address,
                       FAIL_ALLOCATION=number)

    said = b"".join(ask(number).stderr
                    for number in some_allocations(ask(0), TRIES if IS_SANITIZED else 1000))
    assert b"out of memory" in said and b"damaged" not in said


@pytest.mark.parametrize("name", COMMANDS)
def test_short_and_interrupted_writes_lose_nothing(failing, name):
    done = failing(COMMANDS[name], WRITE_AT_MOST=61)
    assert done.returncode == 0
    assert meaning(name, done.stdout) == meaning(name, dwprof(*COMMANDS[name], text=False).stdout)


@pytest.mark.parametrize("words", [*COMMANDS.values(), ["--help"], ["--version"], ["info", "-h"]],
                         ids=[*COMMANDS, "help", "version", "help-of-command"])
def test_full_disk_is_an_error(words):
    with open("/dev/full", "wb") as full:
        assert "No space left" in dwprof(*words, stdout=full, status=1).stderr


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("name", COMMANDS)
def test_limit_on_the_size_of_files_is_an_error(name):
    with open("out", "wb") as out:
        done = dwprof(*COMMANDS[name], stdout=out, preexec_fn=limit_files, status=1)
    assert "File too large" in done.stderr


def test_failed_conversion_leaves_the_earlier_file():
    pathlib.Path("out").write_text("earlier")
    dwprof("convert", "-i", RECORDING, "-o", "out", preexec_fn=limit_files, status=1)
    assert {file.name: file.read_text() for file in pathlib.Path().iterdir()} == {"out": "earlier"}


def test_full_pipe_that_does_not_block_is_waited_for(spawn):
    """A parent such as Node.js leaves its pipes so."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    filler = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            filler += os.write(writer, bytes(4096))
    process = spawn(DWPROF, *COMMANDS["script"], stdout=writer)
    os.close(writer)
    status = pathlib.Path(f"/proc/{process.pid}/status")
    wait_until(lambda: re.search(r"State:\t[SZ]", status.read_text()), "it has tried to write")
    with open(reader, "rb") as pipe:
        assert pipe.read()[filler:] == dwprof(*COMMANDS["script"], text=False).stdout
    assert process.wait() == 0


@pytest.mark.privileged
def test_recorder_that_lacks_memory_says_so_or_finishes_its_file(failing):
    words = ["record", "--no-debug-info", "--", compile_c("plain.c", "-DBUSY_MS=10")]
    for number in some_allocations(failing(words, FAIL_ALLOCATION=0)):
        done = failing(words, FAIL_ALLOCATION=number)
        if done.returncode and not IS_SANITIZED:
            assert_lacked_memory(done, number)
        assert done.returncode in (0, 1), (number, done.stderr)
        assert info()["complete"] or done.returncode


@pytest.mark.privileged
def test_recorder_loses_nothing_to_short_writes(failing):
    done = failing(["record", "--", compile_c("plain.c", "-DBUSY_MS=30")], WRITE_AT_MOST=61)
    assert done.returncode == 0, done.stderr
    assert f"Recorded {len(samples())} samples".encode() in done.stderr
    run("zstd", "-t", "dwprof.data")
