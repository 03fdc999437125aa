"""The oracle single-steps 32-bit ARM programs, under an arm64 kernel."""
import json
import shutil

import pytest

from tests.support import BUILD, GUESTS, ROOT, Batch, run
from tests.support.arm import arm_compiler, install_arm_libraries

pytestmark = pytest.mark.guest

LEAST_WHOLE = 0.995

# Without -g, the index is a program's only table. With it there is also .debug_frame.
INDEX = "-funwind-tables"
BUILDS = {
    "gcc-thumb": ["gcc", "-mthumb", "-O2", INDEX],
    "gcc-thumb-static": ["gcc", "-mthumb", "-Os", INDEX, "-static", "-s"],
    "gcc-arm": ["gcc", "-marm", "-O2", INDEX, "-s"],
    "gcc-arm-fp-debug": ["gcc", "-marm", "-O2", "-fno-omit-frame-pointer", INDEX, "-g"],
    "clang-thumb": ["clang", "-mthumb", "-O2", INDEX, "-fomit-frame-pointer", "-s"],
    "clang-thumb-fp-debug": ["clang", "-mthumb", "-O2", "-fno-omit-frame-pointer", INDEX, "-g"],
    "clang-arm-fp": ["clang", "-marm", "-O2", "-fno-omit-frame-pointer", INDEX],
}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    batch = Batch(GUESTS["arm64-6.1"], tmp_path_factory.mktemp("oracle-arm"))
    install_arm_libraries(batch.root)
    shutil.copy(BUILD / "arm64/bench/oracle", batch.root / "bin")
    for name, words in BUILDS.items():
        run(arm_compiler(batch.folder, *words), f"-I{ROOT}", "-D_GNU_SOURCE",
            ROOT / "bench/oracle/subjects/shapes.c", "-pthread", "-lm",
            "-o", batch.root / "bin" / name)
        batch.add(name, f"oracle -v {name}")
    return batch.run()


@pytest.mark.parametrize("name", BUILDS)
@pytest.mark.parametrize("mode", ["with_cfi", "cfi_hidden"])
def test_nearly_every_step_is_whole_and_none_is_wrong(jobs, name, mode):
    outcome = json.loads(jobs[name].file("stdout").read_text())[mode]
    counts = outcome["ordinary"]
    steps = sum(counts.values())
    assert steps > 10000
    assert counts["whole"] >= LEAST_WHOLE * steps, outcome
    assert not counts["wrong"] + outcome["escaping"]["wrong"], jobs[name].stderr
