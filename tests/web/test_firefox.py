"""The worker's path and the player, in Firefox."""

import shutil
from collections import deque
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.clips import NTSC, STEP_THROUGH, THERE_AND_BACK, add_clip, init_clip_study
from tests.support.videos import picture, write_video
from tests.support.walk import walk
from trocar.formats.instructions import Instruction
from trocar.protocol.sections import Privacy
from trocar.report.player import write_player
from trocar.study.enums import Role
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.video.proxy import write_silent_copy
from trocar.video.reader import Video
from trocar.video.recording import Recording
from trocar.web.server import serving


class Firefox:
    def __init__(self, driver):
        self.driver, self.go, self.reload, self.run = (
            driver,
            driver.get,
            driver.refresh,
            driver.execute_script,
        )
        passing = NoSuchElementException, StaleElementReferenceException
        self.until = WebDriverWait(driver, 30, 0.05, passing).until

    def shown(self, selector):
        found = self.driver.find_elements("css selector", selector)
        return next((each for each in found if each.is_displayed()), None)

    def click(self, selector):
        self.until(lambda _: self.run("return document.readyState") == "complete")
        self.until(lambda _: self.shown(selector)).click()

    def fill(self, selector, text):
        self.until(lambda _: self.shown(selector)).send_keys(text)

    def wait_for(self, selector, text):
        self.until(lambda _: (found := self.shown(selector)) and text in found.text, text)

    def click_frame(self, x, y):
        box = self.run("return document.querySelector('#stage > image').getBoundingClientRect()")
        scale, mouse = box["width"] / 640, ActionBuilder(self.driver, duration=0)
        mouse.pointer_action.move_to_location(box["x"] + x * scale, box["y"] + y * scale).click()
        mouse.perform()

    def image_address(self):
        return self.run("return document.querySelector('#stage > image').getAttribute('href')")


@pytest.fixture(scope="module")
def firefox():
    program, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (program and driver):
        pytest.skip("needs Firefox and geckodriver: put them on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as started:
        started.set_window_size(1366, 735)  # The page then has 650 px, as on a small laptop.
        yield Firefox(started)


def test_a_worker_does_it_all(firefox, study, address):
    walk(firefox, study, f"{address}/join/{links.open_token(study)}")


def test_the_player_shows_the_instruction_on_a_small_screen_and_its_list_follows(firefox, tmp_path):
    video = write_video(tmp_path / "case.mp4", [picture(n) for n in range(120)], rate=2)
    deque(write_silent_copy(Recording([Video(video)], Privacy()), copy := tmp_path / "copy.mp4"))
    moments = [
        Instruction(Path("case.mp4"), f"Do step {n} <now>", 0.5, float(n)) for n in range(60)
    ]
    firefox.go(
        write_player(
            tmp_path / "case.html", copy, moments, (192, 144), 60, "Rendered video."
        ).as_uri()
    )
    firefox.until(lambda _: firefox.run("return document.querySelector('video').duration") == 60)
    firefox.run("document.querySelector('video').currentTime = 50.2")
    firefox.wait_for("#instruction", "Do step 50")
    for selector in ("#instruction", "#cues [aria-current=true]"):
        assert firefox.run(
            "const {x, y, height} = arguments[0].getBoundingClientRect();"
            "return arguments[0].contains(document.elementFromPoint(x + 9, y + height - 2))",
            firefox.shown(selector),
        )
    firefox.run(
        "const video = document.querySelector('video');"
        "document.querySelector('h1').onclick = () => video.requestFullscreen()"
    )
    firefox.click("h1")
    subtitle = (
        "const [track] = document.querySelector('video').textTracks;"
        "return track.mode === 'showing' && track.activeCues[0]?.getCueAsHTML().textContent"
    )
    assert firefox.until(lambda _: firefox.run(subtitle)) == "Do step 50 <now>"


def test_every_step_in_a_clip_shows_the_very_next_frame(firefox, tmp_path):
    with open_study(init_clip_study(tmp_path / "study")) as study, serving(study) as address:
        add_clip(study, frames=300, rate=NTSC)
        firefox.go(f"{address}/join/{links.personal_token(study, Role.STUDENT)}")
        firefox.go(f"{address}/staff/clearing")
        firefox.until(
            lambda _: firefox.run("return document.querySelector('video')?.currentTime > 0.1")
        )
        firefox.click("#play")
        firefox.driver.set_script_timeout(180)
        firefox.fill(".clip-track input", Keys.HOME)
        seen = firefox.run(f"return ({STEP_THROUGH})(arguments[0])", THERE_AND_BACK)
    assert seen == [*range(1, 101), *range(99, -1, -1)]
