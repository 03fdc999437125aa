"""--switch-events, judged by the kernel's own count of a thread's switches, and by perf."""
import re

import pytest

from tests.support import dwprof, need_programs, run

pytestmark = pytest.mark.privileged

# A nap may be over before the thread has left its CPU, so it naps until it has left 50 times.
NAPS = ("import resource, time\n"
        "def count(): return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw\n"
        "enough = count() + 50\n"
        "while count() < enough: time.sleep(0.001)\n"
        "print(count())")


def switches(text):
    return re.findall(r"(\d+\.\d+): PERF_RECORD_SWITCH (IN|OUT preempt|OUT)", text)


def test_every_switch_of_the_target_is_kept_and_converted(record):
    need_programs("perf")
    voluntary = int(dwprof(*record, "--switch-events", "/usr/bin/python3", "-c", NAPS).stdout)
    text = dwprof("script", "--show-switch-events").stdout
    kinds = [kind for _, kind in switches(text)]
    assert 50 <= kinds.count("OUT") <= voluntary + 5
    assert kinds[1::2] == ["IN"] * (len(kinds) // 2)
    assert all(line.split()[0] == "python3" for line in text.splitlines() if "SWITCH" in line)
    assert "SWITCH" not in dwprof("script").stdout

    dwprof("convert", "--to", "perf", "-o", "perf.data")
    assert switches(run("perf", "script", "--show-switch-events").stdout) == switches(text)
    assert switches(dwprof("script", "-i", "perf.data", "--show-switch-events").stdout) == \
        switches(text)
