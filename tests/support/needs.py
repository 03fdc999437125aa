"""Skips a test that this machine cannot run, and says why."""
import functools
import os
import pathlib
import re
import shutil

import pytest

from .processes import dwprof

CAP_SYS_ADMIN = 21


@functools.cache
def can_record():
    return dwprof("check", status=None).returncode == 0


def need_privileges():
    # Root in a container may well lack the capability.
    capabilities = re.search(r"CapEff:\s*(\w+)", pathlib.Path("/proc/self/status").read_text())[1]
    if not int(capabilities, 16) >> CAP_SYS_ADMIN & 1:
        pytest.skip("needs root with CAP_SYS_ADMIN, to load BPF programs and open perf events")
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        pytest.skip("needs a kernel with BTF")
    if not can_record():
        pytest.skip("this kernel allows no profiling: `dwprof check` says why")


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            pytest.skip(f"needs {name}: `scripts/install-packages test` installs it")
