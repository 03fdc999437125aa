"""Debian's Node.js under other kernels, and on arm64."""
import shutil

import pytest

from tests.runtimes.node import (AT_POINTS, HERE, STILL_HEAP, assert_points, printed_points,
                                 recorded_points)
from tests.support import Batch

pytestmark = pytest.mark.guest

PACKAGES = """nodejs libnode108 libbrotli1 libc-ares2 libgcc-s1 libicu72 libnghttp2-14 libssl3
              libstdc++6 libuv1 zlib1g node-acorn node-cjs-module-lexer node-undici""".split()

POINTS = f"""
node --allow-natives-syntax {' '.join(STILL_HEAP)} /javascript/points.js >ready &
until [ -s ready ]; do sleep 0.1; done
dwprof record --no-debug-info {' '.join(AT_POINTS)} -p $! &
until dwprof script 2>/dev/null | grep -q sys_enter; do sleep 0.5; done
touch go
until [ -e done ]; do sleep 0.1; done
sleep 5
touch stop
wait
"""


def test_calls_and_lines_are_those_of_the_stack_trace(guest, tmp_path):
    batch = Batch(guest, tmp_path)
    batch.install(*PACKAGES)
    shutil.copytree(HERE, batch.root / "javascript")
    batch.add("points", f"export PATH=$PATH:/usr/bin\n{POINTS}")
    job = batch.run()["points"]
    assert_points(recorded_points(job.file("dwprof.data")), printed_points(job.file("points")))
