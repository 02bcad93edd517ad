import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from selenium import webdriver

from tests.support.browsers import Firefox
from trocar.web.server import serving


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("TROCAR_CHROMIUM") or shutil.which("chromium")
    if program is None:
        pytest.skip("needs Chromium: put it on PATH, or set TROCAR_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (program and driver):
        pytest.skip("needs Firefox and geckodriver: put them on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference(
        "browser.download.dir", str(downloads := tmp_path_factory.mktemp("downloads"))
    )
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as started:
        started.set_window_size(1366, 735)  # The page then has 650 px, as on a small laptop.
        yield Firefox(started, downloads)


@pytest.fixture
def open_page(browser):
    """Open a link in a new browser profile. A script error or a blocked resource fails the test."""
    contexts, faults = [], []

    def open_link(link, **settings):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | settings)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(link)
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def address(study):
    with serving(study) as served:
        yield served


@pytest.fixture
def page_of(open_page):
    """Open a page as a worker who has so far used the API."""

    def open_as(worker, address, path="/work"):
        page = open_page(address)
        cookies = worker.client.cookies.items()
        page.context.add_cookies(
            [{"name": name, "value": value, "url": address} for name, value in cookies]
        )
        page.goto(address + path)
        return page

    return open_as
