"""The oracle single-steps arm64 programs, and holds the stack at each instruction to the truth."""
import json
import shutil

import pytest

from tests.support import BUILD, GUESTS, PROGRAMS, ROOT, Batch, run

pytestmark = pytest.mark.guest

# The same targets as bench/oracle/run has for the host.
LEAST_WHOLE = 0.995
MOST_WRONG = 0.0001

PROTECTED = "-mbranch-protection=standard"
BUILDS = {
    "gcc": ["gcc", "-O2", "-fomit-frame-pointer"],
    "gcc-O0": ["gcc", "-O0"],
    "gcc-hardened": ["gcc", "-O2", PROTECTED, "-fno-plt", "-fstack-protector-all",
                     "-fstack-clash-protection"],
    "gcc-static": ["gcc", "-Os", "-static"],
    "clang": ["clang", "-O2", PROTECTED],
    "clang-no-fp": ["clang", "-O2", "-fomit-frame-pointer"],
}

# A step breaks a pair of exclusive load and store, which then repeats for ever. So musl is not
# among the builds, and a static glibc is told from its start that the CPU has atomic instructions.
HAS_ATOMICS = "_Bool __aarch64_have_lse_atomics = 1;\n"


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    batch = Batch(GUESTS["arm64-6.1"], tmp_path_factory.mktemp("oracle"))
    shutil.copy(BUILD / "arm64/bench/oracle", batch.root / "bin")
    atomics = batch.folder / "atomics.c"
    atomics.write_text(HAS_ATOMICS)
    for name, words in BUILDS.items():
        run(batch.compiler(*words), f"-I{ROOT}", "-D_GNU_SOURCE",
            ROOT / "bench/oracle/subjects/shapes.c", *([atomics] if "-static" in words else []),
            "-pthread", "-lm", "-o", batch.root / "bin" / name)
        batch.add(name, f"oracle -v {name}")
    run(batch.compiler(), "-O2", "-fexceptions", "-static-libgcc", f"-I{PROGRAMS}",
        PROGRAMS / "targets/cleanups.c", atomics, "-Wl,-z,now", "-o", batch.root / "bin/cleanups")
    batch.add("cleanups", "oracle cleanups")
    return batch.run()


def count_wrong(outcome):
    return outcome["ordinary"]["wrong"] + outcome["escaping"]["wrong"]


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("mode", ["with_cfi", "cfi_hidden"])
def test_nearly_every_step_is_whole_and_true(jobs, name, mode):
    outcome = json.loads(jobs[name].file("stdout").read_text())[mode]
    counts = outcome["ordinary"]
    steps = sum(counts.values())
    assert steps > 10000
    assert counts["whole"] >= LEAST_WHOLE * steps, outcome
    allowed = MOST_WRONG * steps if mode == "cfi_hidden" else 0
    assert count_wrong(outcome) <= allowed, jobs[name].stderr


def test_landing_exception_has_no_wrong_step(jobs):
    outcome = json.loads(jobs["cleanups"].file("stdout").read_text())["with_cfi"]
    assert outcome["ordinary"]["whole"] > 5000
    assert not count_wrong(outcome), outcome
