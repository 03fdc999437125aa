"""The viewers: a browser, and the programs that `make test-viewers` has npm install."""
import pytest

from tests.report.viewers.page import Page
from tests.support import BUILD, browsers, need_programs


@pytest.fixture(scope="session")
def node_modules():
    if not (BUILD / "viewers" / "node_modules").is_dir():
        pytest.skip("needs the viewers from npm: run `make test-viewers`")
    return BUILD / "viewers" / "node_modules"


@pytest.fixture(scope="session")
def browser():
    """Chromium, or with PAGE_BROWSER=firefox that."""
    need_programs(*browsers.PROGRAMS[browsers.CHOSEN])
    with browsers.start(pytest.importorskip("selenium.webdriver"), keeps_logs=True) as driver:
        yield driver


@pytest.fixture
def blank(browser):
    """A test that opens a page also demands no error, no console message and no request."""
    browser.get("about:blank")
    page = Page(browser)
    page.complaints()
    yield page
    assert page.complaints() == []
