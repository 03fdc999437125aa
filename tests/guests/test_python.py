"""Debian's CPython under other kernels, and on arm64."""
import shutil

import pytest

from tests.runtimes.cpython import AT_POINTS, HERE, assert_points, functions, recorded_points
from tests.support import Batch, samples

pytestmark = pytest.mark.guest

NAP = """
import threading, time
def nap(): time.sleep(1000)
threading.Thread(target=nap, daemon=True).start()
time.sleep(0.1)
print(flush=True)
nap()
"""


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    batch = Batch(guest, tmp_path_factory.mktemp("python"))
    batch.install("python3.11-minimal", "libpython3.11-minimal", "libpython3.11-stdlib", "zlib1g",
                  "libexpat1")
    shutil.copy(HERE / "points.py", batch.root)
    (batch.root / "nap.py").write_text(NAP)
    batch.add("points", f"dwprof record --no-debug-info {' '.join(AT_POINTS)} -- "
              "/usr/bin/python3.11 /points.py dwprof")
    batch.add("sleepers", "/usr/bin/python3.11 /nap.py >ready &\n"
              "until [ -s ready ]; do sleep 0.1; done\n"
              "dwprof record --no-debug-info --off-cpu --duration 1 -p $!\nkill $!")
    return batch.run()


def test_calls_and_lines_are_those_of_traceback(jobs):
    assert_points(recorded_points(jobs["points"].file("dwprof.data")), jobs["points"].stdout)


def test_threads_that_slept_before_the_recording_have_their_frames(jobs):
    found = samples(jobs["sleepers"].file("dwprof.data"))
    last = {sample.tid: functions(sample)[-2:] for sample in found}
    assert sorted(last.values()) == [("<module>", "nap"), ("Thread.run", "nap")]
