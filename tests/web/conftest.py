import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from trocar.web.server import serving


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("TROCAR_CHROMIUM") or shutil.which("chromium")
    if program is None:
        pytest.skip("needs Chromium: put it on PATH, or set TROCAR_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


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
