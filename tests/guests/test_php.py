"""Debian's PHP under other kernels, and on arm64."""
import shutil

import pytest

from tests.runtimes.zend import (AT_POINTS, HERE, assert_points, flags, printed_points,
                                 recorded_points)
from tests.support import Batch, info

pytestmark = pytest.mark.guest

MODES = "interpreter", "tracing-jit"

# The program ends its points with an empty line.
RECORD = """
mkfifo printed
/usr/bin/php8.2 {flags} /php/points.php >printed &
target=$!
exec 3<printed
read -r ready <&3
dwprof record --no-debug-info {points} -p $target -- \\
    sh -c "touch go; awk '!NF {{ exit }} 1' <&3 >points"
kill $target
echo $target
"""


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    batch = Batch(guest, tmp_path_factory.mktemp("php"))
    batch.install("php8.2-cli", "php8.2-opcache", "libargon2-1", "libedit2", "libbsd0", "libmd0",
                  "libtinfo6", "libpcre2-8-0", "libsodium23", "libssl3", "libxml2", "libicu72",
                  "liblzma5", "libstdc++6", "libgcc-s1", "zlib1g", "tzdata")
    shutil.copytree(HERE, batch.root / "php")
    for mode in MODES:
        batch.add(mode, RECORD.format(flags=" ".join(flags(mode)), points=" ".join(AT_POINTS)))
    return batch.run()


@pytest.mark.parametrize("mode", MODES)
def test_calls_and_lines_are_those_of_debug_backtrace(jobs, mode):
    job = jobs[mode]
    true = printed_points(job.file("points").read_text().splitlines())
    assert_points(recorded_points(job.file("dwprof.data")), int(job.stdout), true, mode)
    summary = info(job.file("dwprof.data"))
    assert summary["stack_ends"]["root"] == summary["samples"]
