"""From an empty folder to a trained model, by clicks alone, on three real videos.

The key points are at two fixed places in every frame, and mean nothing.
"""

import zipfile

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from tests.support.browsers import Chromium
from tests.support.runs import write_backbone
from tests.support.starting import Started

POINTS = {"tip": (0.5, 0.4), "hinge": (0.6, 0.6)}
MOST_CLICKS = 110


@pytest.fixture
def tiny_backbone(tmp_path, monkeypatch):
    """It stands in the model cache under the name of the default one."""
    model = tmp_path / "hub/models--facebook--dinov2-small"
    write_backbone(model / "snapshots" / (commit := "0" * 40))
    (model / "refs").mkdir()
    (model / "refs/main").write_text(commit)
    monkeypatch.setenv("HF_HUB_CACHE", str(model.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(params=["chromium", "firefox"])
def browser_in_use(request):
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return Chromium(request.getfixturevalue("open_page")("about:blank"))


def next_step(browser, title):
    browser.wait_for(".next h2", title)
    browser.click("#next")


def await_job(browser, says=""):
    browser.wait_for("#job:not([data-live])")
    assert browser.read("#job", "data-state") == "done", browser.run(
        "return document.body.innerText"
    )
    browser.wait_for("#job", says)
    browser.press("Go on")


def design(browser, photo):
    next_step(browser, "Choose what to ask")
    browser.press("Start from blank")
    next_step(browser, "Make the protocol your own")
    browser.fill("#consent textarea", "You will see surgery. You may stop at any time.")
    browser.press("Instruments")
    browser.press("Add an instrument")
    browser.fill("#instruments [name=name]", "Needle driver")
    browser.choose_files("#instruments [type=file]", [photo])
    browser.wait_for(".photo img")
    for name, place in POINTS.items():
        browser.click_at(".photo", *place)
        browser.fill("#instruments .entry .entry:last-child [name=description]", name.title())
    for section, entry in (("Questions", "Is there smoke"), ("Tasks", "view")):
        browser.press(section)
        browser.press(entry)
        browser.press(f"Remove this {section.lower()[:-1]}")
    for section, settings in {
        "Rules": {"workers_per_frame": 2},
        "Pay": {"assignment_cents": 100, "budget_cents": 1000},
        "Qualification": {"empty_frames": 0},
    }.items():
        browser.click(f"#{section.lower()} > summary")
        for name, value in settings.items():
            browser.fill(f"#{section.lower()} [name={name}]", str(value))
    browser.press("Review and apply")
    browser.wait_for("#review", "Each 100 items cost 6.90 USD")
    browser.click("#review [value=apply]")


def prepare(browser, videos):
    next_step(browser, "Add videos")
    browser.choose_files("#upload", videos)
    browser.press("Add to the study")
    await_job(browser, "Added 3 operations")
    next_step(browser, "Hide patient details")
    browser.wait_for("#picture")
    browser.drag("#boxes", (0.02, 0.02), (0.4, 0.3))
    browser.press("Review and apply")
    browser.click("#review [value=apply]")
    next_step(browser, "Sample")
    browser.fill("[name=per_phase]", "4")
    browser.click("main button")
    await_job(browser, "12 items")
    next_step(browser, "Clear the pictures")
    browser.click("#save")
    browser.wait_for("main", "Waiting (0)")
    browser.press("Home")
    next_step(browser, "Write references")
    browser.click(".frames a")
    for number, use in enumerate(("training", "qualification", "gold"), start=1):
        browser.wait_for("header", f"Frame {number}")
        browser.click(f"[name=use][value={use}]")
        mark(browser)
    browser.wait_for("header", "Frame 4")
    browser.press("All frames")
    browser.press("Home")


def mark(browser):
    browser.click("[data-instrument=needle_driver]")
    for place in POINTS.values():
        browser.click_at("#stage > image", *place)
    browser.click("#save")


def work(browser, link):
    browser.go(link)
    browser.press("I agree")
    browser.press("Go to the qualification")
    browser.wait_for("#position", "frame 1 of 1")
    mark(browser)
    browser.press("Take an assignment")
    for number in range(1, 11):
        browser.wait_for("#position", f"frame {number} of 10")
        mark(browser)
    browser.wait_for("main", "You earned")


@pytest.mark.usefixtures("tiny_backbone")
def test_the_whole_job(browser_in_use, data, tmp_path, record_property):
    browser = browser_in_use
    with Started(tmp_path / "study") as server:
        browser.go(server.link)
        design(browser, data / "cataract/frames/case5014_11.jpg")
        prepare(browser, sorted(data.glob("video/*.mp4")))
        next_step(browser, "Invite workers")
        browser.fill("[name=names]", "first\nsecond")
        browser.press("Make their links")
        browser.wait_for("#links", "second")
        links = [browser.read(f"[aria-label='Link for {n}']", "value") for n in ("first", "second")]
        clicks = browser.clicks + len(links)
        for link in links:
            work(browser, link)
        browser.clicks = clicks

        browser.go(server.address)
        next_step(browser, "Pay")
        browser.press("Pay 0.68 USD")
        browser.agree()
        await_job(browser)
        browser.wait_for("main", "There is nothing to pay now")
        browser.press("Home")
        next_step(browser, "Read the report")
        browser.press("Write the report")
        await_job(browser)
        browser.press("Open the report")
        browser.wait_for("body", "Needle driver")
        browser.run("history.back()")
        browser.click("form[data-api$=export] button")
        await_job(browser, "Exported 10 items")
        archive = browser.download("a[href$='.zip']")
        browser.press("Results")
        browser.press("Models")
        browser.click("[name=trial]")
        browser.click("form[data-api$=train] button")
        await_job(browser, "is trained")
        browser.press("Open its report")
        browser.wait_for("body", "validation")
    record_property("clicks", browser.clicks)
    assert browser.clicks <= MOST_CLICKS

    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path / "export")
    [labels] = (tmp_path / "export").glob("*/annotations.json")
    coco = COCO(labels)
    assert [(c["name"], c["keypoints"][:2]) for c in coco.cats.values()] == [
        ("needle_driver", [*POINTS])
    ]
    assert len(coco.imgs) == len(coco.anns) == 10
    for annotation in coco.anns.values():
        image = Image.open(labels.parent / coco.imgs[annotation["image_id"]]["file_name"])
        clicked = np.reshape(annotation["keypoints"], (-1, 3))[:2, :2] / image.size
        assert clicked == pytest.approx(np.array([*POINTS.values()]), abs=0.01)
        under_mask = np.multiply((0.04, 0.04, 0.38, 0.28), image.size * 2).round()
        assert np.max(image.crop(tuple(under_mask))) < 12
