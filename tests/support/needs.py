"""Skips a test that this machine cannot run, and says why."""
import os
import shutil

import pytest


def need_privileges():
    if os.geteuid() != 0:
        pytest.skip("needs root, to load BPF programs and open perf events")
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        pytest.skip("needs a kernel with BTF")


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            pytest.skip(f"needs {name}: `scripts/install-packages test` installs it")
