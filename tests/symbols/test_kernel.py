"""The running kernel's names."""
import bisect
import collections
import pathlib
import re
import signal
import subprocess

import pytest

from tests.support import (DWPROF, compile_c, dwprof, finish, samples, wait_for_recording,
                           wait_for_samples)

pytestmark = pytest.mark.privileged


def listed_symbols():
    names = collections.defaultdict(list)
    for line in pathlib.Path("/proc/kallsyms").read_text().splitlines():
        address, _, name, *_ = line.split()
        names[int(address, 16)].append(name)
    return names


@pytest.mark.parametrize("may_use_bpf", [True, False])
def test_the_kernel_and_a_later_bpf_program_are_named_as_kallsyms_lists_them(spawn, may_use_bpf):
    target = spawn(compile_c("names/filter.c"), stdin=subprocess.PIPE)
    target.stdout.readline()
    launcher = [] if may_use_bpf else ["setpriv", "--bounding-set=-bpf,-sys_admin"]
    recorder = spawn(*launcher, DWPROF, "record", "-p", target.pid)
    wait_for_samples(recorder, 100)
    print(file=target.stdin, flush=True)
    wait_for_recording(lambda: "_multiply" in dwprof("script", status=None).stdout,
                       "the program is named")
    names = listed_symbols()
    recorder.send_signal(signal.SIGINT)
    finish(recorder)

    starts = sorted(names)
    frames = {frame for sample in samples() for frame in sample.frames if frame.in_kernel}
    assert any(re.fullmatch(r"bpf_prog_\w{16}_multiply", frame.symbol) and frame.module == "[bpf]"
               for frame in frames)
    assert any(re.fullmatch(r"__(x64|arm64|do)_sys_getppid", frame.symbol) for frame in frames)
    # Other tools' BPF programs run in the target too, and may be gone before they are listed.
    start, end = (address for address in starts if {"_stext", "_etext"} & set(names[address]))
    for frame in (each for each in frames if start <= each.address < end):
        # A return address can be the start of the next function.
        ranks = {bisect.bisect(starts, address) for address in (frame.address, frame.address - 1)}
        assert any(frame.symbol in names[starts[rank - 1]] for rank in ranks), frame
