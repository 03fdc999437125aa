"""Starts a headless browser that keeps off the network. The benchmark of the page uses it too."""
import os
import shutil
from typing import Any

# By the value of $PAGE_BROWSER: the browser and its driver.
PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
CHOSEN = os.environ.get("PAGE_BROWSER", "chromium")
WIDTH, HEIGHT = 1280, 900

CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-dev-shm-usage", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", f"--window-size={WIDTH},{HEIGHT}"]

FIREFOX_PREFERENCES = {
    "network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False, "dom.push.connection.enabled": False,
    "extensions.update.enabled": False, "extensions.getAddons.cache.enabled": False,
    "media.gmp-manager.updateEnabled": False, "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False, "browser.safebrowsing.phishing.enabled": False,
    "browser.newtabpage.enabled": False, "datareporting.policy.dataSubmissionEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1"}


def start(webdriver: Any, keeps_logs: bool = False) -> Any:
    """`webdriver` is Selenium's module. Only Chromium can keep logs."""
    browser, driver = map(shutil.which, PROGRAMS[CHOSEN])
    if CHOSEN == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = browser
        for flag in "--headless", f"--width={WIDTH}", f"--height={HEIGHT}":
            options.add_argument(flag)
        for name, value in FIREFOX_PREFERENCES.items():
            options.set_preference(name, value)
        service = webdriver.firefox.service.Service(driver, log_path=os.devnull)
        return webdriver.Firefox(service=service, options=options)
    options = webdriver.ChromeOptions()
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    if keeps_logs:
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
    return webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options)
