"""The viewers: a browser, and the programs that `make test-viewers` has npm install."""
import shutil

import pytest

from tests.support import BUILD, need_programs


@pytest.fixture(scope="session")
def node_modules():
    if not (BUILD / "viewers" / "node_modules").is_dir():
        pytest.skip("needs the viewers from npm: run `make test-viewers`")
    return BUILD / "viewers" / "node_modules"


@pytest.fixture(scope="session")
def browser():
    need_programs("chromium", "chromedriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,800",
                 "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver
