"""Ruby's methods among native frames, held to what Ruby itself says of its stacks.

RUBIES lists the interpreters to record. Without it, that is Debian's.
"""
import collections
import os
import pathlib
import re
import statistics
from typing import NamedTuple

import pytest

from tests.runtimes.cruby import (AT_POINTS, HERE, assert_points, functions, is_ruby,
                                  printed_points, recorded_points)
from tests.support import (BUILD, DWPROF, ROOT, compile_c, dwprof, finish, info, need_programs, run,
                           samples, start, stop, wait_for_samples)

pytestmark = pytest.mark.privileged

RUBIES = os.environ.get("RUBIES", "/usr/bin/ruby").split()
MODES = {"interpreted": (), "yjit": ("--yjit", "--yjit-call-threshold=1")}

# All that busy.rb's second thread can be in. Which core methods are written in C differs.
SERVING = re.compile(r"""block\ in\ <main>;Object\#serve(;(
    Object\#rank(;Enumerable\#sort_by(;Range\#each(;block\ in\ Object\#rank
        (;Object\#weigh(;Integer\#[*%])?)?)?)?)?
  | Object\#shrink(;Zlib::Deflate\.deflate)?
  | Object\#walk(;Integer\#[+<]|;Object\#step(;Integer\#to_s|;String\#size)?)?
  | Object\#attempt(;Module\#===|;Object\#refuse(;Kernel\#raise(;(Exception|Class)[#.]\w+)*)?)?
))?""", re.X)


class Ruby(NamedTuple):
    words: tuple
    version: tuple


class Points(NamedTuple):
    recording: pathlib.Path
    printed: str
    found: dict


class Busy(NamedTuple):
    recording: pathlib.Path
    unbounded: pathlib.Path
    pid: int
    stacks: str


def modes(path):
    """Debian 13's Ruby has no YJIT."""
    has_yjit = os.path.exists(path) and "+YJIT" in run(path, "--yjit", "--version").stdout
    return list(MODES) if has_yjit else ["interpreted"]


@pytest.fixture(scope="module", params=[(path, mode) for path in RUBIES for mode in modes(path)],
                ids=lambda pair: f"{pathlib.Path(pair[0]).parts[-3]}-{pair[1]}")
def ruby(request):
    path, mode = request.param
    need_programs(path)
    version = re.match(r"ruby (\d+)\.(\d+)", run(path, "--version").stdout).groups()
    return Ruby((path, "--disable-gems", *MODES[mode]), tuple(map(int, version)))


@pytest.fixture(scope="module")
def points(ruby, tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    printed = dwprof("record", "--no-debug-info", *AT_POINTS, "--", *ruby.words,
                     HERE / "points.rb", DWPROF, cwd=folder).stdout
    return Points(folder / "dwprof.data", printed, recorded_points(folder / "dwprof.data"))


def test_calls_and_lines_are_those_of_caller_locations(ruby, points):
    assert_points(points.found, points.printed, ruby.version)


def test_threads_fibres_and_forks_have_whole_stacks(points):
    assert {end for end, count in info(points.recording)["stack_ends"].items() if count} == {"root"}


def test_methods_have_their_classes(points):
    names = {label: points.found[number][1][0]
             for number, (label, _) in printed_points(points.printed).items()}
    assert names.items() >= {
        "constructor": "Shop#initialize", "module": "Stock#count", "prepended": "Shop#sell",
        "singleton of a module": "Stock.open", "class method": "Shop.found",
        "inner class": "Shop::Till#open", "operator": "Shop#<=>", "not ASCII": "Shop#wäge",
        "special variables": "block in Shop#match", "escaped block": "block in Shop#later",
        "nested blocks": "block (2 levels) in Shop#nest", "define_method": "block in <class:Shop>",
        "named after its variables": "Outlet#rent", "anonymous class": "run",
        "singleton of an object": "own", "rescue": "Object#handlers", "freed": "Brief7#run7",
        "load": "block in <top (required)>", "eval": "Object#from_c"}.items()


def test_library_reads_them(points):
    text = run(BUILD / "tests/lib/languages_tool", points.recording, "ruby", "").stdout
    assert f"ruby Object#point {HERE}/points.rb:8\n" in text


def record_busy(pid, path, count, *flags):
    recorder = start(DWPROF, "record", "--no-debug-info", "-F", 2999, *flags, "-o", path, "-p", pid)
    try:
        wait_for_samples(recorder, count, path)
    finally:
        recorder.terminate()
        finish(recorder, status=None)
    return path


@pytest.fixture(scope="module")
def busy(ruby, tmp_path_factory):
    """Up to 3.2 the thread's stack is larger than the copy, unless its VM stack is left out."""
    folder = tmp_path_factory.mktemp("busy")
    target = start(*ruby.words, HERE / "busy.rb")
    try:
        target.stdout.readline()
        return Busy(record_busy(target.pid, folder / "dwprof.data", 1000, "--raw-stacks",
                                "--off-cpu", "--call-graph", "dwarf,131072"),
                    record_busy(target.pid, folder / "unbounded.data", 50),
                    target.pid, dwprof("stack", "-p", target.pid, "--no-inline").stdout)
    finally:
        stop(target)


@pytest.fixture(scope="module")
def all_samples(busy):
    """They are unwound again from the raw recording."""
    return samples(busy.recording, "--no-inline")


@pytest.fixture(scope="module")
def serving(all_samples):
    found = [sample for sample in all_samples if "off" not in sample.event]
    [(tid, _)] = collections.Counter(sample.tid for sample in found).most_common(1)
    return [sample for sample in found if sample.tid == tid]


def test_no_call_is_invented_or_lost_while_frames_come_and_go(serving):
    stacks = collections.Counter(";".join(functions(sample)) for sample in serving)
    without = stacks.pop("", 0)
    assert not [stack for stack in stacks if not SERVING.fullmatch(stack)]
    assert without + sum(bool(sample.end) for sample in serving) <= 0.02 * len(serving)


def test_a_vm_stack_does_not_make_its_thread_a_deep_one(busy):
    """Such a thread is sampled at one tick in several."""
    assert {sample.period for sample in samples(busy.unbounded, "--no-inline")
            if functions(sample)} == {10**9 // 2999}


def test_many_calls_are_taken_less_often_and_keep_their_time():
    """To read these takes longer than a tick. The program spins for 0.4 s of its CPU time."""
    need_programs(RUBIES[0])
    pathlib.Path("deep.rb").write_text("""
        def used = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
        def spin(last = used + 0.4) = (1000.times {} while used < last)
        def descend(depth) = depth.zero? ? spin : descend(depth - 1)
        descend(4000)""")
    dwprof("record", "--no-debug-info", "-F", 1000, "--", RUBIES[0], "--disable-gems", "deep.rb")
    periods = [sample.period for sample in samples("dwprof.data", "--no-inline")
               if "Object#spin" in functions(sample)]
    assert statistics.median(periods) >= 4 * 10**6
    assert sum(periods) == pytest.approx(0.4e9, rel=0.4)


def test_native_frames_are_in_their_true_place(serving):
    def letter(frame):
        if is_ruby(frame):
            return f"<{frame.symbol}>"
        return "@" if re.search(r"/(libz|zlib)\.so", frame.module) else "N"

    shapes = {re.sub("N+", "N", "".join(map(letter, reversed(sample.user_frames))))
              for sample in serving if functions(sample)}
    callbacks = {shape for shape in shapes if "weigh>" in shape}
    in_zlib = {shape for shape in shapes if "@" in shape}
    assert callbacks and all(re.search("sort_by>N<Range#each>N<block in Object#rank>N?<Object#w",
                                       shape) for shape in callbacks), callbacks
    assert in_zlib and all(re.search(r"#shrink>N?<Zlib::Deflate.deflate>N?@[N@]*$", shape)
                           for shape in in_zlib), in_zlib


def test_reports_hide_the_interpreter(busy):
    folded = dwprof("report", "-i", busy.recording, "--no-inline", "--format=folded").stdout
    assert (";block in <main>;Object#serve;Object#rank;Enumerable#sort_by;Range#each;"
            "block in Object#rank;Object#weigh ") in folded
    assert re.search(r";Object#shrink;Zlib::Deflate.deflate;.*;deflate;", folded)


def test_annotate_shows_a_method_by_line(busy):
    text = dwprof("annotate", "-i", busy.recording, "Object#weigh").stdout
    assert re.search(r"^ *\S+% +\d+ .* 6  def weigh", text, re.M)


def test_a_thread_that_slept_before_the_recording_has_its_frames(busy, all_samples):
    assert ("<main>", "Object#nap", "Thread#join") in {
        functions(sample) for sample in all_samples if sample.tid == busy.pid}


def test_stack_shows_each_threads_methods(busy):
    first, second = (re.findall(r"^#\d+ +(.*?)(?: \(\[ruby\]\))? at \S*busy.rb:(\d+)$", block, re.M)
                     for block in busy.stacks.split("\n\n") if "busy.rb:38\n" in block)
    assert first == [("Thread#join", "35"), ("Object#nap", "35"), ("<main>", "38")]
    assert second[-1] == ("block in <main>", "38") and second[-2][0] == "Object#serve"


@pytest.mark.parametrize("version, level, engine, reason", [
    ("9, 9", 0, "ruby", "Ruby 9.9, and dwprof knows 3.1 to 4."),
    ("3, 4", -1, "ruby", "a preview of Ruby 3.4"),
    ("3, 4", 0, "truffleruby", "a Ruby that is not CRuby"),
    ("3, 4", 0, "ruby", "a Ruby 3.4 whose VM was not found")])
def test_an_unknown_build_is_named_in_the_summary(version, level, engine, reason):
    pathlib.Path("other.c").write_text(f"""
        const int ruby_api_version[] = {{ {version}, 0 }}, ruby_patchlevel = {level};
        const char ruby_engine[] = "{engine}";
        void rb_id2str(void) {{}}
        int main(void) {{ return 0; }}""")
    program = compile_c(pathlib.Path("other.c").resolve(), "-rdynamic")
    said = " ".join(dwprof("record", "--no-debug-info", "--", program).stderr.split())
    assert "Ruby functions are not shown" in said and reason in said


@pytest.mark.rubies
@pytest.mark.parametrize("path", RUBIES)
def test_layouts_are_those_of_the_headers(path):
    """RUBY_SOURCES has the internal headers of releases, in folders such as ruby-3.4.0-p0."""
    installed = pathlib.Path(run(path, "-e", "print RbConfig::CONFIG['rubyhdrdir']").stdout)
    releases = list(pathlib.Path(os.environ["RUBY_SOURCES"]).glob(f"{installed.stem}.*-p[0-9]*"))
    assert releases
    for sources in releases:
        run(ROOT / "scripts/ruby-layouts", "--check", sources, installed)
