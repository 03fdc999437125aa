"""The heap and timed calls, whose probes and preloaded library depend on the architecture."""
import pytest

from tests.support import CFLAGS, PROGRAMS, Batch, info, run
from tests.support.heap import TIMED, assert_every_block_is_right, assert_every_call_is_timed

pytestmark = pytest.mark.guest

HEAPS = {"preloaded": "heap", "probed": "--heap-probes heap", "musl": "heap-musl"}


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    batch = Batch(guest, tmp_path_factory.mktemp("heap"))
    run(batch.compiler(), *CFLAGS, PROGRAMS / "targets/heap.c", "-o", batch.root / "bin/heap")
    [musl] = batch.root.glob("lib/*-musl")  # without it, the linker finds only the static one
    run(batch.compiler("musl-gcc"), *CFLAGS, PROGRAMS / "targets/heap.c", "-L", musl, "-o",
        batch.root / "bin/heap-musl")
    run(batch.compiler(), *CFLAGS, "-foptimize-sibling-calls", PROGRAMS / "targets/calls.c", "-o",
        batch.root / "bin/calls")
    for name, words in HEAPS.items():
        batch.add(name, f"dwprof record --no-debug-info --heap --heap-interval 1 {words} all")
    events = ",".join(f"duration:calls:{name}" for name in TIMED)
    batch.add("calls", f"dwprof record --no-debug-info -e {events} calls")
    return batch.run()


@pytest.mark.parametrize("name", HEAPS)
def test_every_block_is_right(jobs, name):
    recording = jobs[name].file("dwprof.data")
    assert_every_block_is_right(recording)
    assert info(recording)["unseen_returns"] == 0


def test_every_call_is_timed(jobs):
    assert_every_call_is_timed(jobs["calls"].file("dwprof.data"))
