"""The capabilities of the systemd unit, under Debian's kernels as they come."""
import re

import pytest

from tests.support import CFLAGS, PROGRAMS, ROOT, Batch, Case, assert_stacks, run, samples

pytestmark = pytest.mark.guest


def unit_capabilities(setting):
    unit = (ROOT / "packaging/dwprof-serve.service").read_text()
    return set(" ".join(re.findall(rf"^{setting}=(.*)", unit, re.MULTILINE)).split())


def record_with(capabilities):
    """The static build cannot serve, but `record -a` samples as `serve` does."""
    words = ",".join("+" + name.removeprefix("CAP_").lower() for name in sorted(capabilities))
    return (f"/usr/bin/setpriv --reuid 1000 --inh-caps {words} --ambient-caps {words} "
            "dwprof record -a -o - -- plain >dwprof.data")


@pytest.fixture(scope="module")
def jobs(guest, tmp_path_factory):
    batch = Batch(guest, tmp_path_factory.mktemp("batch"))
    batch.install("util-linux", "libcap-ng0")
    run(batch.compiler(), *CFLAGS, PROGRAMS / "plain.c", "-o", batch.root / "bin/plain")
    granted = unit_capabilities("AmbientCapabilities") & unit_capabilities("CapabilityBoundingSet")
    batch.add("unit", record_with(granted))
    batch.add("fewer", record_with(granted - {"CAP_SYS_ADMIN"}))
    return batch.run()


def test_units_capabilities_are_enough(jobs):
    [expected] = Case(PROGRAMS / "plain.c").lines["expect"]
    found = samples(jobs["unit"].file("dwprof.data"), "--no-inline")
    assert_stacks([sample for sample in found if sample.comm == "plain"], expected)


def test_debian_demands_cap_sys_admin(jobs):
    assert jobs["fewer"].status and "kernel.perf_event_paranoid is 3" in jobs["fewer"].stderr
