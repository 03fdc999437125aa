"""The real ART, in the folder $ART_VM: `make test-art` builds it."""
import collections
import os
import pathlib
import re

import pytest

from tests.support import (DWPROF, ROOT, dwprof, finish, info, need_programs, run, samples,
                           wait_for_samples, wait_until)

pytestmark = [pytest.mark.art, pytest.mark.privileged]

VM = ROOT / os.environ.get("ART_VM", "build/art")
LIBRARIES = VM / "usr/lib/x86_64-linux-gnu/android"
SHARES = {"parse": 50, "query": 30, "render": 20}
BACKENDS = ["bpf", "perf"]
WORKERS = 400

# Each worker is hot for a moment, and is called by a driver of its own, which is its only caller.
WORKER = """
    static int work{0}(int steps) {{
        int a = {0}, b = 2;
        for (int i = 0; i < steps; i++) {{
            a = (a * 31 + b) ^ (a >>> 7); b = (b * 17 + a) ^ (b >>> 5);
            a = (a * 29 + b) ^ (a >>> 3); b = (b * 13 + a) ^ (b >>> 9);
        }}
        return a + b;
    }}
    static void drive{0}() {{ for (int i = 0; i < 300; i++) sink += work{0}(1000); }}
"""
CHURN = """
public class Churn {{
    static int sink;
    {workers}
    public static void main(String[] words) {{
        while (!new java.io.File("stop").exists()) {{ {calls} }}
    }}
}}
"""


def make_dex(source, folder):
    need_programs("java", "javac")
    run("javac", "-g", "-Xlint:-options", "--release", 8, "-d", folder / "classes", source)
    run("java", "-cp", VM / "usr/share/java/com.android.dx.jar", "com.android.dx.command.Main",
        "--dex", "--min-sdk-version=26", f"--output={folder}/app.dex", folder / "classes")
    return folder / "app.dex"


def art(dex, main_class, *flags):
    """As on a phone, the JIT writes mini-debug-info. There is no boot image, and no verifier."""
    homes = [f"ANDROID_{name}={VM}/data" for name in "ROOT RUNTIME_ROOT TZDATA_ROOT DATA".split()]
    return ["env", *homes, "ANDROID_LOG_TAGS=*:f", f"LD_LIBRARY_PATH={LIBRARIES}",
            f"LD_PRELOAD={LIBRARIES}/libnativehelper.so", VM / "dalvikvm", "-Xusejit:true",
            "-Xcompiler-option", "--generate-mini-debug-info", f"-Xbootclasspath:{VM}/core.dex",
            "-Xnoimage-dex2oat", "-Xverify:none", *flags, "-cp", dex, main_class]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return make_dex(ROOT / "tests/art/Shop.java", tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn")
    (folder / "Churn.java").write_text(CHURN.format(
        workers="".join(map(WORKER.format, range(WORKERS))),
        calls=" ".join(f"drive{number}();" for number in range(WORKERS))))
    return make_dex(folder / "Churn.java", folder)


def start_shop(spawn, shop, *flags):
    vm = spawn(*art(shop, "com.example.Shop", *flags))
    assert vm.stdout.readline() == "ready\n"
    return vm.pid


def record(spawn, count, *words):
    recorder = spawn(DWPROF, "record", "-F", 2000, *words)
    wait_for_samples(recorder, count)
    pathlib.Path("stop").touch()
    finish(recorder)
    ends = info()["stack_ends"]
    assert ends["root"] >= 0.99 * (sum(ends.values()) - ends["kernel_only"]), ends


def assert_true_shares(module):
    """`module` is a pattern for where the three methods' code is."""
    leaves = collections.Counter()
    for sample in samples():
        frames = [frame for frame in reversed(sample.frames) if "com.example.Shop." in frame.symbol]
        chain = ";".join(frame.symbol.rsplit(".")[-1] for frame in frames)
        # A method that was replaced on the stack has two frames.
        call = re.fullmatch(r"(?:main;)+serve;(\w+)(?:;\1)?", chain)
        leaves[call and re.fullmatch(module, frames[-1].module) and call[1]] += 1
    for name, share in SHARES.items():
        assert 100 * leaves[name] / sum(leaves.values()) == pytest.approx(share, abs=7), leaves


@pytest.mark.parametrize("backend", BACKENDS)
def test_compiled_methods_have_their_shares(spawn, shop, backend):
    pid = start_shop(spawn, shop, "-Xjitthreshold:1000")
    wait_until(lambda: re.search(r"Shop\.render.*perf-", dwprof("stack", "-p", pid).stdout),
               "the last method is compiled")
    record(spawn, 3000, "--backend", backend, "-p", pid)
    assert_true_shares(r"/tmp/perf-\d+\.map")


@pytest.mark.parametrize("backend", BACKENDS)
def test_interpreted_methods_have_their_shares(spawn, shop, backend):
    record(spawn, 3000, "--backend", backend, "-p", start_shop(spawn, shop, "-Xusejit:false"))
    assert_true_shares(r".*\.dex")


def test_method_that_was_replaced_on_the_stack_does_not_call_itself(spawn, shop):
    pid = start_shop(spawn, shop, "-Xjitthreshold:1000")
    wait_until(lambda: dwprof("stack", "-p", pid).stdout.count("Shop.main") == 2,
               "main is replaced")
    record(spawn, 500, "-p", pid)
    for flags in ([], ["--java-only"]):
        folded = dwprof("report", "--format", "folded", *flags).stdout
        assert "Shop.main;com.example.Shop.serve;" in folded
        assert not re.search(r"(com\.example\.Shop\.\w+);\1\b", folded)


def test_raw_recording_gives_the_same_methods(spawn, shop):
    record(spawn, 3000, "--raw-stacks", "-p", start_shop(spawn, shop, "-Xjitthreshold:1000"))
    assert_true_shares(".*")


@pytest.mark.parametrize("backend", BACKENDS)
def test_collected_methods_never_lend_their_names(spawn, churn, backend):
    record(spawn, 12000, "--backend", backend,
           *art(churn, "Churn", "-Xjitthreshold:500", "-Xjitinitialsize:64K", "-Xjitmaxsize:128K"))
    calls, names, unnamed = collections.Counter(), collections.defaultdict(set), 0
    for sample in samples():
        numbers = re.findall(r"Churn\.(?:drive|work)(\d+)", sample.folded)
        calls[len(set(numbers))] += 1
        for frame in sample.frames:
            if frame.module.startswith("/tmp/perf-"):
                names[frame.address // 64].add(frame.symbol)
        unnamed += "[perf-" in sample.folded
    reused = [each for each in names.values() if len(each - {"[unknown]"}) > 1]
    assert len(reused) > 20, "the code cache was not collected"
    assert set(calls) == {0, 1}, "a worker was seen under another's driver"
    assert unnamed < 0.2 * calls[1]


def test_method_is_one_row_however_it_runs(spawn, churn):
    record(spawn, 6000, *art(churn, "Churn", "-Xjitthreshold:5000"))
    modules = collections.defaultdict(set)
    for frame in (frame for sample in samples() for frame in sample.frames):
        modules[frame.symbol].add(frame.module)
    both = {name for name, found in modules.items() if name.startswith("Churn.") and len(found) > 1}
    rows = collections.Counter(re.findall(r"Churn\.\w+", dwprof(
        "report", "--stdio", "--java-only", "-g", "none", "--percent-limit", 0).stdout))
    assert both and {rows[name] for name in both} == {1}
