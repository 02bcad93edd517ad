"""The worker's path and the player, in Firefox."""

from collections import deque
from pathlib import Path

from selenium.webdriver.common.keys import Keys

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
