"""The real Go, AutoFDO and clang take the exports for profile-guided builds."""
import os
import pathlib
import re

import pytest

from tests.support import BUILD, PROGRAMS, compile_c, dwprof, need_programs, run
from tests.support.pprof import Profile

pytestmark = [pytest.mark.viewer, pytest.mark.privileged]


def marked_lines(source, pattern):
    return {mark[1]: number for number, line in enumerate(source.read_text().splitlines(), 1)
            if (mark := re.search(pattern, line))}


@pytest.fixture
def go():
    """Go before 1.20 takes no profile."""
    folder = (BUILD / "viewers").resolve()
    found = sorted(folder.glob("go/usr/lib/go-*/bin/go"))
    if not found:
        pytest.skip("needs a recent Go: run `make test-viewers`")
    env = {**os.environ, "GOROOT": str(found[-1].parents[1]), "GOCACHE": str(folder / "go-cache"),
           "CGO_ENABLED": "0"}
    return lambda *words: run(found[-1], *words, env=env)


def test_go_inlines_the_call_that_the_profile_shows_to_be_hot(go):
    source = PROGRAMS / "targets/hot_call.go"
    plain = go("build", "-gcflags=-m", "-ldflags=-s -w", "-o", "prog", source).stderr
    assert "inlining call to step" in plain and "inlining call to mix" not in plain
    dwprof("record", "./prog")
    dwprof("report", "-o", "cpu.pprof")

    functions = Profile(pathlib.Path("cpu.pprof").read_bytes()).functions
    assert {function.name.removeprefix("main."): function.start_line for function in functions
            if function.name.startswith("main.")} == marked_lines(source, r"// begins (\w+)")
    # `go build -pgo` passes this flag for every package, and so compiles the runtime again.
    guided = go("build", f"-gcflags=-m -pgoprofile={os.path.abspath('cpu.pprof')}", "-o", "guided",
                source).stderr
    [line] = marked_lines(source, "// (the hot call)").values()
    assert re.search(rf"hot_call\.go:{line}:\d+: inlining call to mix", guided)


def test_autofdo_finds_the_hot_function_and_clang_takes_its_profile():
    need_programs("create_llvm_prof", "clang")
    pathlib.Path("loop.c").write_text("""volatile long sink;
        __attribute__((noinline)) void hot(void) {
            for (long i = 0; i < 200000000; i++) sink += i;
        }
        int main(void) { hot(); }""")
    program = compile_c(os.path.abspath("loop.c"), "-gdwarf-4", compiler="clang")
    dwprof("record", program)
    dwprof("convert", "--to", "perf", "-o", "perf.data")
    run("create_llvm_prof", f"--binary={program}", "--profile=perf.data", "--use_lbr=false",
        "--format=text", "--out=loop.prof")
    # Lines count from the function's first.
    assert re.match(r"hot:[1-9]\d*:\d+\n( .*\n)* 1(\.\d+)?: [1-9]",
                    pathlib.Path("loop.prof").read_text())
    code = run("clang", "-O2", "-g", "-fprofile-sample-use=loop.prof", "-S", "-emit-llvm", "loop.c",
               "-o", "-").stdout
    assert re.search(r'"function_entry_count", i64 [1-9]', code)
