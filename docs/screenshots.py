"""Takes the manual's pictures, from a demo's folder: `python docs/screenshots.py trocar-demo`.

It needs Chromium, and changes that demo. The video is rendered, and the workers are simulated.
"""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

import trocar
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.web.server import serving

PICTURES = Path(__file__).with_name("pictures")
PUPIL = 0.165
"""Its radius, as a share of the frame's height."""


def take(page, name):
    page.wait_for_timeout(1500)
    page.screenshot(path=PICTURES / f"{name}.jpg", quality=70)


@contextmanager
def visiting(page, folder, role):
    with open_study(folder) as study, serving(study) as address:
        page.goto(trocar.invite(study, role, role=role, address=address)[role])
        yield study, address


def new_study(demo, preset, more="\n[clearing]\nrequired = false\n"):
    shutil.rmtree(folder := demo / f"pictured-{preset}", ignore_errors=True)
    protocol = trocar.init_study(folder, preset=preset) / "study.toml"
    protocol.write_text(protocol.read_text() + more)
    return folder


def of_the_demo(page, demo):
    with visiting(page, demo / "study", "owner") as (study, address):
        take(page, "home")
        marked = next(
            f for f in list_frames(study) if f.use == "training" and f.phase == "main incision"
        )
        page.goto(f"{address}/staff/frames/{marked.id}")
        page.get_by_role("button", name="Show the reference").click()
        take(page, "keypoints")
        page.goto(f"{address}/owner/results")
        page.get_by_role("button", name="Release version").click()
        page.get_by_role("link", name="Go on").click()
        take(page, "publishing")
    page.goto(next(demo.glob("instructions/*.html")).as_uri())
    page.evaluate("document.querySelector('video').currentTime = 2.5")
    take(page, "instructions")


def of_a_panel(page, demo, preset, sample, **settings):
    sample(folder := new_study(demo, preset), demo / "videos/phantom-1.mp4", **settings)
    with visiting(page, folder, "panelist") as (_, address):
        page.goto(f"{address}/panel/{preset}")
        take(page, preset)


def of_a_mask(page, demo):
    pupil = '\n[[structures]]\nid = "pupil"\nname = "Pupil"\n'
    folder = new_study(demo, "blank", more=pupil)
    trocar.sample_frames(folder, demo / "videos/phantom-1.mp4", per_phase=1)
    with visiting(page, folder, "expert") as (_, address):
        page.goto(f"{address}/staff/frames/1")
        page.locator("[data-instrument=pupil]").click()
        box = page.locator("#stage > image").bounding_box()
        for turn in (*range(14), 0):
            corner = 0.5 + 0.5j + PUPIL * 1j ** (turn / 3.5)
            across = 0.5 + (corner.real - 0.5) * box["height"] / box["width"]
            page.mouse.click(
                box["x"] + across * box["width"], box["y"] + corner.imag * box["height"]
            )
        take(page, "masks")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1100, "height": 620})
        of_the_demo(tab, folder)
        of_a_panel(tab, folder, "cvs", trocar.sample_frames, per_phase=3)
        of_a_panel(tab, folder, "skill", trocar.sample_clips, clips_per_phase=2, clip_seconds=2)
        of_a_mask(tab, folder)
