"""Debian's Ruby under other kernels, and on arm64."""
import shutil

import pytest

from tests.runtimes.cruby import AT_POINTS, HERE, assert_points, functions, recorded_points
from tests.support import Batch, info, samples

pytestmark = pytest.mark.guest

RUBY = "/usr/bin/ruby3.1 --disable-gems"
NAP = """
def nap = sleep
Thread.new { nap }
sleep 0.1
puts
$stdout.flush
nap
"""


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    batch = Batch(guest, tmp_path_factory.mktemp("ruby"))
    batch.install("ruby3.1", "libruby3.1", "libgmp10", "libcrypt1", "zlib1g", "libgcc-s1")
    shutil.copy(HERE / "points.rb", batch.root)
    (batch.root / "nap.rb").write_text(NAP)
    batch.add("points", f"dwprof record --no-debug-info {' '.join(AT_POINTS)} -- "
              f"{RUBY} /points.rb dwprof")
    batch.add("sleepers", f"{RUBY} /nap.rb >ready &\n"
              "until [ -s ready ]; do sleep 0.1; done\n"
              "dwprof record --no-debug-info --off-cpu --duration 1 -p $!\nkill $!")
    return batch.run()


def test_calls_and_lines_are_those_of_caller_locations(jobs):
    recording = jobs["points"].file("dwprof.data")
    assert_points(recorded_points(recording), jobs["points"].stdout, (3, 1))
    assert {end for end, count in info(recording)["stack_ends"].items() if count} == {"root"}


def test_threads_that_slept_before_the_recording_have_their_frames(jobs):
    found = samples(jobs["sleepers"].file("dwprof.data"))
    last = {sample.tid: functions(sample) for sample in found}
    assert sorted(last.values()) == [(root, "Object#nap", "Kernel#sleep")
                                     for root in ("<main>", "block in <main>")]
