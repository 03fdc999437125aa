import contextlib
import os
import pathlib
import tempfile

import pytest

from tests.support import DWPROF

from .machines import Server
from .phone import Phone, build_parts


@contextlib.contextmanager
def connected(kind, monkeypatch, *parts):
    """The far machine is this one, so the dwprof under test serves as the static one."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with contextlib.closing(kind(pathlib.Path(folder).resolve(), *parts)) as machine:
            monkeypatch.setenv("PATH", str(machine.near), prepend=os.pathsep)
            monkeypatch.setenv("DWPROF_REMOTE_BINARY", str(DWPROF))
            for name, value in machine.environment.items():
                monkeypatch.setenv(name, value)
            yield machine


@pytest.fixture(scope="session")
def phone_parts(tmp_path_factory):
    return build_parts(tmp_path_factory.mktemp("phone"))


@pytest.fixture(params=["server", "phone"], ids=["ssh", "adb"])
def machine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def server(monkeypatch):
    with connected(Server, monkeypatch) as found:
        yield found


@pytest.fixture
def phone(monkeypatch, phone_parts):
    with connected(Phone, monkeypatch, phone_parts) as found:
        yield found
