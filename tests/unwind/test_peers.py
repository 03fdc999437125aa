"""libdwfl and libunwind unwind the same snapshots to the same stacks."""
import pytest

from tests.support import BUILD, compile_c, dwprof, info, run

pytestmark = pytest.mark.privileged


def test_peers_agree_on_recorded_snapshots():
    dwprof("record", "--raw-stacks", compile_c("plain.c"))
    _, _, *peers = map(str.split, run(BUILD / "bench/unwind", "dwprof.data").stdout.splitlines())
    assert [row[1] for row in peers] == ["libdwfl", "libunwind"]
    for *_, same, _, _, _, different in peers:
        assert int(same) >= 0.9 * info("dwprof.data")["samples"] and different == "0"
