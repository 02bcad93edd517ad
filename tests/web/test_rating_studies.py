"""Two whole studies in a browser, each from a short protocol to its report."""

import pytest
from playwright.sync_api import expect

import trocar
from tests.support.pages import check_accessible, photograph, press
from tests.support.studies import client_for
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study
from trocar.study.people import links
from trocar.web.server import serving

SKILL = """\
format = 1
title = "Smooth hands"
consent.text = "I agree to watch videos of surgery."
clearing.required = false
pay = { assignment_cents = 50, budget_cents = 500 }

[[tasks]]
id = "smooth"
item_type = "clip"
workers_per_item = 1
items_per_assignment = 3

[[questions]]
id = "smooth"
kind = "scale"
prompt = "How smoothly do the instruments move?"
steps = ["In jerks", "Haltingly", "Fairly smoothly", "Smoothly", "In one flow"]
must_watch = true
"""
CVS = """\
format = 1
title = "The critical view of safety"
consent.text = "Only a panel rates."
tasks = [{ id = "cvs", workers_per_item = 0 }]

[[questions]]
id = "two_structures"
task = "cvs"
kind = "choice"
prompt = "Do two tubes, and no more, enter the gallbladder?"
options = ["yes", "no"]

[[questions]]
id = "triangle"
task = "cvs"
kind = "choice"
prompt = "Is the hepatocystic triangle cleared?"
options = ["yes", "no"]

[[questions]]
id = "cystic_plate"
task = "cvs"
kind = "choice"
prompt = "Is the cystic plate in view?"
options = ["yes", "no"]
"""


@pytest.fixture
def folder(tmp_path):
    return trocar.init_study(tmp_path / "study", preset="blank", seed=1)


def join(open_page, study, address, role, name):
    return open_page(f"{address}/join/{links.personal_token(study, role, name)}")


def rate_each_clip(page, study, count):
    """As its reference has it, or else 3."""
    clips = {clip.video.read_bytes(): clip for clip in list_frames(study)}
    for number in range(1, count + 1):
        expect(page.locator("#position")).to_contain_text(f"clip {number} of {count}")
        press(page, "Enter")
        expect(page.locator("#problem")).to_contain_text("Answer this first")
        page.wait_for_function("() => document.querySelector('video').readyState >= 2")
        video = page.locator("video").first
        clip = clips[page.request.get(video.evaluate("video => video.currentSrc")).body()]
        press(page, str(clip.in_force.get("smooth", 3)))
        if video.evaluate("video => video.paused && !video.ended"):
            press(page, " ")
        page.wait_for_function("() => document.querySelector('video').ended")
        photograph(page, "rating-a-clip")
        if number == 3:
            check_accessible(page)
        press(page, "Enter")


def test_a_worker_rates_clips_of_real_video(folder, data, open_page):
    (folder / "study.toml").write_text(SKILL)
    videos = [data / "video/laparoscopy.mp4", data / "video/microscope.mp4"]
    trocar.sample_clips(folder, videos[0], clips_per_phase=5, clip_seconds=1)
    trocar.sample_clips(folder, videos[1], clips_per_phase=2)
    with open_study(folder) as study, serving(study) as address:
        expert = client_for(study, Role.EXPERT)
        uses = [(use, step) for use in ("training", "qualification") for step in (1, 5)]
        for at, (use, step) in enumerate([*uses, ("gold", 5)], start=1):
            reference = {"smooth": step, "use": use, "about": "Watch the tips."}
            expert.put(f"/api/references/{at}", json=reference).raise_for_status()
        page = join(open_page, study, address, Role.WORKER, "simulated")
        page.get_by_role("button", name="I agree").click()
        expect(page.get_by_text("Watch the tips.").first).to_be_visible()
        photograph(page, "training-on-clips")
        check_accessible(page)
        page.set_viewport_size({"width": 390, "height": 664})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.set_viewport_size({"width": 1366, "height": 768})
        page.get_by_role("button", name="Go to the qualification").click()
        rate_each_clip(page, study, 2)
        page.get_by_role("link", name="Take an assignment").click()
        rate_each_clip(page, study, 3)
        expect(page.get_by_text("You earned 0.60 USD")).to_be_visible()
        report = trocar.write_report(study)
    assert report.tables["items-smooth"]["crowd"].tolist() == [3, 3]
    assert len(SKILL.splitlines()) < 30


def test_a_panel_judges_the_critical_view_and_settles(folder, data, open_page):
    (folder / "study.toml").write_text(CVS)
    for image in sorted((data / "endoscapes/images").iterdir())[:2]:
        trocar.import_frames(folder, image, approved=True)
    with open_study(folder) as study, serving(study) as address:
        for name, first in (("one", "111"), ("two", "111"), ("three", "112")):
            page = join(open_page, study, address, Role.PANELIST, f"simulated {name}")
            photograph(page, "panel-home")
            page.locator("main a.button").first.click()
            for number, keys in enumerate((first, "222"), start=1):
                expect(page.locator("#position")).to_contain_text(f"Frame {number} of 2")
                expect(page.locator("#annotator")).to_be_visible()
                press(page, *keys)
                photograph(page, "panel-rating")
                press(page, "Enter")
            page.wait_for_url("**/panel")
        photograph(page, "panel-home-done")
        check_accessible(page)
        page.get_by_role("link", name="Settle").click()
        expect(page.locator("#annotator")).to_be_visible()
        photograph(page, "panel-settling")
        check_accessible(page)
        page.locator("[data-question=cystic_plate]").get_by_role("radio", name="yes").click()
        press(page, "Enter")
        page.wait_for_url("**/panel")
        report = trocar.write_report(study)
        owner = join(open_page, study, address, Role.OWNER, "owner")
        owner.goto(f"{address}/owner")
        photograph(owner, "panel-progress")
    page.goto(report.path.as_uri())
    expect(page.get_by_text("1 decided after a dispute")).to_be_visible()
    photograph(page, "panel-report")
    kappa = report.tables["questions"].query("figure == 'fleiss_kappa'")["value"]
    assert kappa.tolist() == pytest.approx([1, 1, 0.25])
    assert len(CVS.splitlines()) < 30
