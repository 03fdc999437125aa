"""What holds for every end-to-end test: a folder of its own, privileges, and no skips in CI."""
import os

import pytest

# So that a failed assertion there shows its values, as one in a test does.
pytest.register_assert_rewrite("tests.support")

from tests import support  # noqa: E402
from tests.support.terminal import Terminal  # noqa: E402

# A developer's own servers would add names, and no test may use the network.
os.environ.pop("DEBUGINFOD_URLS", None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("privileged"):
        support.need_privileges()


@pytest.fixture(scope="module", params=os.environ.get("GUESTS", "arm64-6.1").split())
def guest(request):
    """A test that takes this, itself or through a fixture, runs once for each of $GUESTS."""
    return support.GUESTS[request.param]


def fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_skip_in_ci((yield).get_result())


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so that it can use relative paths."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spawn():
    """Starts a process as support.start() does, and ends its whole group after the test."""
    started = []

    def start(*words, **options):
        started.append(support.start(*words, **options))
        return started[-1]

    yield start
    for process in started:
        support.stop(process)


@pytest.fixture
def terminal(own_folder):
    terminal = Terminal()
    yield terminal
    terminal.close()
