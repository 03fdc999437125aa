import contextlib
import os
import pathlib
import tempfile

import pytest

from tests.support import DWPROF

from .machines import Phone, Server


@contextlib.contextmanager
def connected(kind, monkeypatch):
    """The far machine is this one, so the dwprof under test serves as the static one."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with contextlib.closing(kind(pathlib.Path(folder).resolve())) as machine:
            monkeypatch.setenv("PATH", str(machine.near), prepend=os.pathsep)
            monkeypatch.setenv("DWPROF_REMOTE_BINARY", str(DWPROF))
            yield machine


@pytest.fixture(params=[Server, Phone], ids=["ssh", "adb"])
def machine(request, monkeypatch):
    with connected(request.param, monkeypatch) as found:
        yield found


@pytest.fixture
def server(monkeypatch):
    with connected(Server, monkeypatch) as found:
        yield found


@pytest.fixture
def phone(monkeypatch):
    with connected(Phone, monkeypatch) as found:
        yield found
