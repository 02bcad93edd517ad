"""Chromium and Firefox behind one set of verbs, so that one test can go through both.

A selector is CSS, or XPath if it begins with //. Each browser counts its `clicks`: a field that is
filled in counts as one, and so do a drag, the choice of files, and a yes to a question.
"""

from playwright.sync_api import expect
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    NoSuchElementException,
    StaleElementReferenceException,
)
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_S = 90
_BOX = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"


class Browser:
    clicks = 0

    def press(self, words):
        """Click the button, link or fold that begins with these words."""
        is_control = "self::button or self::a or self::summary"
        self.click(f'//*[{is_control}][starts-with(normalize-space(), "{words}")]')

    def click_frame(self, x, y):
        box = self.run(_BOX, "#stage > image")
        self.click_at("#stage > image", x / 640, y * box["width"] / 640 / box["height"])

    def click_at(self, selector, across, down):
        self.drag(selector, (across, down), (across, down))

    def drag(self, selector, *shares):
        """Between two places, given as shares of the element's width and height."""
        self.clicks += 1
        self.run("document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", selector)
        box = self.run(_BOX, selector)
        self._drag(
            *((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares)
        )

    def image_address(self):
        return self.read("#stage > image", "href")

    def read(self, selector, attribute):
        script = "return document.querySelector(arguments[0]).getAttribute(arguments[1])"
        return self.run(script, selector, attribute)


class Chromium(Browser):
    def __init__(self, page):
        self.page, self.go, self.reload = page, page.goto, page.reload
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("dialog", lambda dialog: dialog.accept())

    def run(self, script, *arguments):
        return self.page.evaluate(f"given => (function () {{ {script} }})(...given)", [*arguments])

    def click(self, selector):
        self.clicks += 1
        self.page.wait_for_load_state()
        self._shown(selector).click()

    def agree(self):
        self.clicks += 1

    def fill(self, selector, text):
        self.clicks += 1
        self._shown(selector).fill(text)

    def choose_files(self, selector, paths):
        self.clicks += 1
        self._shown(selector).wait_for()
        self.page.wait_for_load_state()
        self._shown(selector).set_input_files(paths)

    def wait_for(self, selector, text=""):
        found = self.page.locator(selector).filter(has_text=text, visible=True)
        expect(found.first).to_be_visible(timeout=1000 * PATIENCE_S)
        self.page.wait_for_load_state()

    def download(self, selector):
        with self.page.expect_download() as started:
            self.click(selector)
        return started.value.path()

    def _shown(self, selector):
        return self.page.locator(selector).filter(visible=True).first

    def _drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()


class Firefox(Browser):
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.go, self.reload, self.run = driver.get, driver.refresh, driver.execute_script
        passing = (
            ElementClickInterceptedException,
            NoSuchElementException,
            StaleElementReferenceException,
        )
        self.until = WebDriverWait(driver, PATIENCE_S, 0.05, passing).until

    def shown(self, selector, text=""):
        by = "xpath" if selector.startswith("//") else "css selector"
        found = self.driver.find_elements(by, selector)
        return next((each for each in found if each.is_displayed() and text in each.text), None)

    def click(self, selector):
        def click(_):
            if found := self._ready(selector):
                self.run("arguments[0].scrollIntoView({block: 'center'})", found)
                found.click()
            return found

        self.clicks += 1
        self.until(click, selector)

    def agree(self):
        self.clicks += 1
        self.driver.switch_to.alert.accept()

    def fill(self, selector, text):
        self.clicks += 1
        field = self.until(lambda _: self._ready(selector), selector)
        field.clear()
        field.send_keys(text)

    def choose_files(self, selector, paths):
        self.clicks += 1
        self.until(lambda _: self._ready(selector)).send_keys("\n".join(map(str, paths)))

    def wait_for(self, selector, text=""):
        self.until(lambda _: self._ready(selector, text), f"{selector}: {text}")

    def download(self, selector):
        self.click(selector)

        def finished(_):
            files = [*self.downloads.iterdir()]
            return len(files) == 1 and files[0].stat().st_size and files[0]

        return self.until(finished)

    def _ready(self, selector, text=""):
        found = self.shown(selector, text)
        is_loaded = self.run("return document.readyState") == "complete"
        return found if found and is_loaded and found.is_enabled() else None

    def _drag(self, start, end):
        mouse = ActionBuilder(self.driver, duration=0)
        mouse.pointer_action.move_to_location(*start).pointer_down()
        mouse.pointer_action.move_to_location(*end).pointer_up()
        mouse.perform()
