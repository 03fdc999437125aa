"""PHP functions among native frames, held to what PHP itself says of its stacks.

PHPS lists the interpreters to record. Without it, that is the one on the PATH.
"""
import collections
import glob
import os
import pathlib
import re
import shutil
import signal

import pytest

from tests.runtimes.zend import (AT_POINTS, HERE, MODES, assert_points, command, functions, is_php,
                                 printed_points, recorded_points, request)
from tests.support import (DWPROF, ROOT, compile_c, dwprof, finish, info, need_programs, run,
                           samples, start, stop, wait_for_recording, wait_for_samples, wait_until)
from tests.support.jit_lines import lines_in_compiled_code

pytestmark = pytest.mark.privileged

PHPS = os.environ.get("PHPS", "php").split()
SERVE = "{main}", "serve"
CHAINS = [("rank", "usort", "weigh", "mix"), ("rank", "range"), ("add", "relay", "items"),
          ("search", "preg_match_all"), ("schedule", "Fiber::__construct"),
          ("schedule", "Fiber::isTerminated"),
          *(("schedule", f"Fiber::{how}", "pause", "Fiber::suspend")
            for how in ("start", "resume"))]


@pytest.fixture(scope="module", params=PHPS,
                ids=lambda path: pathlib.Path(path).parent.name or path)
def php(request):
    need_programs(request.param)
    return request.param


def start_recorder(path, processes, *flags):
    return start(DWPROF, "record", "--no-debug-info", "-o", path, *flags,
                 "-p", ",".join(str(process.pid) for process in processes))


def end_recording(recorder):
    recorder.send_signal(signal.SIGINT)
    finish(recorder, status=None)


@pytest.fixture(scope="module")
def points(php, tmp_path_factory):
    """One recording has a process in each mode. Gives it, and each one's id and own backtraces."""
    folder = tmp_path_factory.mktemp("points")
    path = folder / "dwprof.data"
    targets = {mode: start(*command(php, mode), HERE / "points.php", cwd=folder) for mode in MODES}
    for target in targets.values():
        assert target.stdout.readline() == "ready\n"
    recorder = start_recorder(path, targets.values(), *AT_POINTS)
    try:
        wait_for_samples(recorder, 1, path)
        (folder / "go").touch()
        true = {mode: (target.pid, printed_points(iter(target.stdout.readline, "\n")))
                for mode, target in targets.items()}
        end_recording(recorder)
    finally:
        for process in recorder, *targets.values():
            stop(process)
    return path, recorded_points(path), true


@pytest.mark.parametrize("mode", MODES)
def test_calls_and_lines_are_those_of_debug_backtrace(points, mode):
    _, found, true = points
    assert_points(found, *true[mode], mode)


def test_every_point_has_a_whole_native_stack(points):
    summary = info(points[0])
    assert summary["stack_ends"]["root"] == summary["samples"]


def test_internal_functions_are_in_their_true_place(points):
    shapes = {re.sub(r"[^;]*{closure[^;]*", "closure", ";".join(
        frame.symbol for frame in reversed(sample.frames)
        if is_php(frame) or frame.symbol == "zend_call_function")) for sample in samples(points[0])}
    assert (r"{main};Shop\callbacks;array_map;zend_call_function;array_map;zend_call_function;"
            r"closure;Shop\point;ftruncate") in shapes
    assert not any("array_map;array_map" in shape or "usort;closure" in shape for shape in shapes)


@pytest.fixture(scope="module")
def busy(php, tmp_path_factory):
    """A raw recording of a process in each mode, and their ids."""
    path = tmp_path_factory.mktemp("busy") / "dwprof.data"
    targets = {mode: start(*command(php, mode), HERE / "busy.php")
               for mode in MODES if mode != "opcache"}
    try:
        for target in targets.values():
            assert target.stdout.readline() == "warm\n"
        recorder = start_recorder(path, targets.values(), "--raw-stacks", "-F", 999,
                                  "--call-graph", "dwarf,32768")
        try:
            wait_for_samples(recorder, 1500, path)
        finally:
            end_recording(recorder)
    finally:
        for target in targets.values():
            stop(target)
    return path, {mode: target.pid for mode, target in targets.items()}


@pytest.fixture(scope="module")
def busy_samples(busy):
    """They are unwound again from the raw recording. A loaded machine may have cut some short."""
    return [sample for sample in samples(busy[0], "--no-inline") if sample.end != "truncated"]


def test_no_call_is_invented_or_lost_while_frames_come_and_go(busy_samples):
    true = {SERVE + chain[:depth] for chain in CHAINS for depth in range(5)}
    true.add(("pause", "Fiber::suspend"))  # which lets go of its resumer before it switches
    stacks = collections.Counter(map(functions, busy_samples))
    without = stacks.pop((), 0)
    assert set(stacks) <= true and without <= 0.1 * len(busy_samples), (stacks, without)


@pytest.mark.parametrize("mode", ["function-jit", "tracing-jit"])
def test_stacks_pass_through_the_code_of_the_jit(busy, busy_samples, mode):
    in_jit = [sample for sample in busy_samples if sample.tid == busy[1][mode]
              and "mix" in functions(sample) and "[perf-" in sample.folded]
    assert in_jit
    for sample in in_jit:
        assert not sample.end and re.search(r"^_start;.*;rank;usort;.*;zend_call_function;"
                                            r".*weigh;mix", sample.folded)


def test_code_of_pcre_keeps_its_own_callers(busy_samples):
    in_pcre = [sample.folded for sample in busy_samples if not sample.end and "search" in
               functions(sample) and re.search(r"preg_match_all;.*\[perf-", sample.folded)]
    assert in_pcre and all(re.search(r";php_pcre_match_impl;.*\[perf-", each) for each in in_pcre)


def test_the_innermost_call_has_the_line_that_it_runs(busy):
    path, pids = busy
    hot = 1 + (HERE / "busy.php").read_text().partition("// hot")[0].count("\n")
    text = dwprof("script", "-i", path, "--php-only", "-F", "+srcline",
                  "--pid", pids["interpreter"]).stdout
    lines = re.findall(r" mix\S* \(.*\)\n  .*:(\d+)", text)
    assert lines.count(str(hot)) > len(lines) / 2


@pytest.mark.parametrize("mode", ["function-jit", "tracing-jit"])
def test_the_innermost_call_has_no_line_while_the_code_of_the_jit_runs(busy, mode):
    path, pids = busy
    assert lines_in_compiled_code(path, ".php", "--pid", pids[mode]) == {0}


def test_reports_hide_the_interpreter_and_script_keeps_it(busy, busy_samples):
    folded = dwprof("report", "-i", busy[0], "--no-inline", "--format", "folded").stdout
    with_php = [line for line in folded.splitlines() if ";serve" in line]
    assert any(re.search(r";{main};serve;rank;usort;(.*;)?zend_\w*sort;(.*;)?weigh;mix \d", line)
               for line in with_php)
    assert not re.search("execute_ex|zend_call_function|;mix;.perf-", "\n".join(with_php))
    assert any("execute_ex;" in sample.folded for sample in busy_samples)


@pytest.fixture(scope="module")
def sleeper(php, tmp_path_factory):
    path = tmp_path_factory.mktemp("sleeper") / "nap.php"
    path.write_text('<?php function nap() { echo "\n"; sleep(1000); } nap();')
    process = start(*command(php, "function-jit"), path)
    process.stdout.readline()
    wait_until(lambda: ") S " in pathlib.Path(f"/proc/{process.pid}/stat").read_text(), "it sleeps")
    yield process.pid
    stop(process)


def test_a_process_that_slept_before_the_recording_has_its_frames(sleeper):
    dwprof("record", "--no-debug-info", "--off-cpu", "--duration", 0.2, "-p", sleeper)
    assert {(functions(sample), sample.end) for sample in samples()} == {
        (("{main}", "nap", "sleep"), "")}


def test_stack_shows_them_without_bpf(sleeper):
    assert re.search(r"\bsleep\b.*\bnap\b.*nap.php:2.*{main}.*\b_start\b",
                     dwprof("stack", "-p", sleeper).stdout, re.S)


# Two such scripts differ only in their names, so their code gets the same addresses.
PAGE = """<?php
class Page_NAME {{
    function show_NAME() {{ ftruncate(tmpfile(), $_SERVER['NUMBER']); }}
    function pad() {{ return '{padding}'; }}
}}
(new Page_NAME)->show_NAME();
echo getmypid();
"""
POOL = """[global]
error_log = log
[pool]
listen = socket
pm = static
pm.max_children = 1
"""


def find_fpm(php):
    places = [f"{os.path.dirname(php)}/php-fpm"] if "/" in php else glob.glob("/usr/sbin/php-fpm*")
    return next(filter(shutil.which, places), None) or pytest.skip(f"needs php-fpm, for {php}")


@pytest.mark.parametrize("mode", ["interpreter", "function-jit"])
def test_short_requests_of_new_workers_have_their_own_names(php, mode, spawn):
    """The last worker has not compiled the scripts, so opcache's pages are not resident in it."""
    folder = pathlib.Path.cwd()
    for name in "ab":
        pathlib.Path(f"{name}.php").write_text(PAGE.format(padding=name * 200000)
                                               .replace("NAME", name))
    pathlib.Path("pool").write_text(POOL)
    master = spawn(find_fpm(php), *command(php, mode)[1:], "-F", "-R", "-p", folder, "-y", "pool")
    wait_until(lambda: "\n" in run("cat", "log", status=None).stdout, "php-fpm listens")

    def serve(number):
        name = "ab"[number % 2]
        worker = int(request("socket", folder / f"{name}.php", NUMBER=number))
        return (worker, number), [("ftruncate", "[php]", 0),
                                  (f"Page_{name}::show_{name}", f"{folder}/{name}.php", 3),
                                  ("{main}", f"{folder}/{name}.php", 6)]

    def assert_requests():
        true = dict(map(serve, range(1, 21)))
        wait_for_recording(lambda: true.keys() <= recorded_points("dwprof.data").keys(),
                           "every request has a sample", recorder=recorder)
        assert true.items() <= recorded_points("dwprof.data").items()

    (worker, _), _ = serve(0)
    recorder = spawn(DWPROF, "record", "--no-debug-info", *AT_POINTS, "-p", master.pid, "--",
                     "sh", "-c", "echo; exec sleep 1000")
    recorder.stdout.readline()
    assert_requests()
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{worker}"), "the worker has gone")
    assert_requests()


@pytest.mark.parametrize("is_library", [False, True], ids=["program", "library"])
def test_each_thread_of_a_thread_safe_build_has_its_own_calls(is_library, spawn):
    source = HERE / "thread_safe.c", ROOT / "runtimes/php/layouts.c", f"-I{ROOT}", "-pthread"
    engine = ["-rdynamic"] if not is_library else [
        "-DPROGRAM", compile_c(*source, "-DENGINE", "-shared", "-fPIC", output="libphp.so")]
    process = spawn(compile_c(*source, *engine))
    assert process.stdout.read(2) == "\n\n"
    threads = dwprof("stack", "-p", process.pid).stdout.split("Thread ")[1:]
    assert [re.findall(r"(\w+) \(/a\.php\)\n.* run_function", thread) for thread in threads] == [
        ["first"], ["second"]]


@pytest.mark.parametrize("data, reason", [
    ("int entry[42] = { 168, 20990101 };", "PHP with API 20990101, and dwprof knows PHP 8.1 to"),
    ("", "PHP whose version cannot be found"),
    ("int entry[42] = { 168, 20220829 }; long executor_globals_offset = 1;",
     "thread-safe PHP whose threads' data has no fixed place")])
def test_an_unknown_build_is_named_in_the_summary(data, reason):
    pathlib.Path("other.c").write_text(f"""{data}
        long executor_globals[8] = {{ 1 }};
        void execute_ex(void) {{}}
        int main(void) {{ return 0; }}""")
    program = compile_c(pathlib.Path("other.c").resolve(), "-rdynamic")
    said = " ".join(dwprof("record", "--no-debug-info", "--", program).stderr.split())
    assert "PHP functions are not shown" in said and reason in said


@pytest.mark.phps
def test_layouts_are_those_of_the_headers(php):
    run(ROOT / "scripts/php-layouts", "--check", pathlib.Path(php).with_name("headers"))
