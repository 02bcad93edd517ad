"""An expert, then a worker, from the first page to an export, on frames of Cataract-1K."""

import io
import math
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urljoin

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect
from pycocotools.coco import COCO

from tests.support.pages import click_marks, photograph
from tests.support.studies import edit_protocol
from trocar.dataset import Mark

# These key points are model-labelled. None is a point that can't be seen.
SEEN = {
    "case_53153_04": {"keratome": [(641, 532), (685, 653), (751, 608), (798, 746), (814, 714)]},
    "case5014_11": {"cystotome": [(583, 488), (638, 576), (700, 767)]},
    "case5316_08": {"utrata": [(497, 372), (520, 352), (732, 767), (838, 767)]},
    "case5013_60": {
        "ia_cannula": [(478, 310), (477, 326), (464, 388), (500, 380), (598, 767), (743, 767)]
    },
    "case5316_06": {"ac_cannula": [(583, 463), (638, 560), (767, 767)]},
    "case5014_20": {
        "phaco": [(610, 404), (637, 401), None, None, (726, 767), (757, 767)],
        "unlisted": [],
    },
}
TURNS = {
    "plain": (lambda image: image, lambda x, y: (x, y)),
    "mirrored": (ImageOps.mirror, lambda x, y: (1024 - x, y)),
    "flipped": (ImageOps.flip, lambda x, y: (x, 768 - y)),
}


@pytest.fixture
def frames(data, protocol, tmp_path):
    """Write the frames to import. Gives each file's true marks, and what to set it aside for."""
    (folder := tmp_path / "frames").mkdir()
    found = {}
    for name, tools in SEEN.items():
        last = "Gold" if name == "case5316_06" else None
        for turn, use in {
            "plain": "Training",
            "mirrored": "Qualification",
            "flipped": last,
        }.items():
            turn_image, turn_point = TURNS[turn]
            path = folder / f"{name}-{turn}.png"
            turn_image(Image.open(data / "cataract/frames" / f"{name}.jpg")).save(
                path, compress_level=0
            )
            marks = [
                Mark(
                    tool,
                    {
                        k.id: p and turn_point(*p)
                        for k, p in zip(protocol.instrument(tool).keypoints, points, strict=True)
                    },
                )
                for tool, points in tools.items()
            ]
            found[path] = marks, use
    for name, use in {"frame_009660": "Qualification", "frame_011925": None}.items():
        Image.open(data / "cataract/empty" / f"{name}.jpg").save(folder / f"{name}.png")
        found[folder / f"{name}.png"] = [], use
    return found


@pytest.fixture
def served(cli, frames, tmp_path):
    """The study's folder, the owner's link and the open one."""
    cli("init", study := tmp_path / "study")
    edit_protocol(study, workers_per_frame=1, frames_per_assignment=7, written_by='"experts"')
    edit_protocol(study, practice_frames=1, required="false")
    cli("import", study, tmp_path / "frames")
    command = [Path(sys.executable).with_name("trocar"), "serve", study, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            at = "--address", re.search(r"http://[\d.:]*\d", server.stderr.readline())[0]
            whom = ["staff", "--role", "owner"], ["--open"]
            yield study, *(cli("invite", study, *each, *at).stdout.split()[1] for each in whom)
        finally:
            server.terminate()


@cache
def small(source):
    return np.asarray(Image.open(source).resize((32, 24)), dtype=int)


def recognise(content, frames):
    shown = small(io.BytesIO(content))
    return min(frames, key=lambda path: abs(small(path) - shown).sum())


def write_references(page, protocol, frames):
    page.get_by_alt_text("Frame 1", exact=True).click()
    for path, (marks, use) in sorted(frames.items()):
        expect(page.locator("header")).to_contain_text(path.name)
        if use is None:
            page.get_by_role("link", name="Skip").click()
            continue
        click_marks(page, protocol, marks)
        page.get_by_role("radio", name=use).check()
        page.get_by_label("what should the surgeon do").fill("Keep the eye steady.")
        photograph(page, "reference" if marks else "reference-empty")
        page.get_by_role("button", name="Save and next").click()


def shown(page, frames):
    address = urljoin(page.url, page.locator("#stage > image").get_attribute("href"))
    return recognise(page.request.get(address).body(), frames)


def practise(page, protocol, frames):
    expect(page.get_by_role("status")).to_contain_text("Practice")
    click_marks(page, protocol, frames[shown(page, frames)][0])
    page.get_by_role("button", name="Check my answer").click()
    expect(page.locator("#feedback")).to_contain_text("would pass")
    photograph(page, "practice")
    page.get_by_role("button", name="Next", exact=True).click()


def sit(page, protocol, frames):
    for number in range(1, 8):
        expect(page.get_by_role("status")).to_contain_text(f"frame {number} of 7")
        path = shown(page, frames)
        click_marks(page, protocol, frames[path][0])
        photograph(page, f"work-{path.stem}")
        page.get_by_role("button", name="Save and").click()


def test_from_the_first_page_to_the_export(cli, protocol, frames, served, open_page, tmp_path):
    study, expert_link, worker_link = served
    worker = open_page(worker_link)
    expect(worker.get_by_role("heading")).to_contain_text("not open yet")

    (expert := open_page(expert_link)).get_by_role("link", name="Frames", exact=True).click()
    expect(expert.locator(".missing li")).to_have_count(14)
    photograph(expert, "overview-closed")
    write_references(expert, protocol, frames)
    expect(expert.get_by_role("heading", level=1)).to_have_text("The study is open")
    photograph(expert, "overview")

    worker.reload()
    photograph(worker, "consent")
    worker.get_by_label("How should we pay you?").fill("worker@example.org")
    worker.get_by_role("button", name="I agree").click()
    expect(worker.locator(".lesson img")).to_have_count(7 + 6)
    photograph(worker, "training")
    worker.get_by_role("link", name="Practise first").click()
    practise(worker, protocol, frames)
    worker.get_by_role("button", name="Go to the qualification").click()
    sit(worker, protocol, frames)
    expect(worker.get_by_role("heading")).to_have_text("You are qualified")
    worker.get_by_role("link", name="Take an assignment").click()
    sit(worker, protocol, frames)
    expect(worker.get_by_role("main")).to_contain_text("You earned 1.10 USD")
    expect(worker.locator("header")).to_contain_text("earned 1.10 USD")
    photograph(worker, "finished")

    cli("export", study, "--format", "coco", "--labels", "consensus", "-o", tmp_path / "out")
    coco = COCO(tmp_path / "out/annotations.json")
    assert len(coco.imgs) == 6
    for image in coco.imgs.values():
        marks, _ = frames[recognise((tmp_path / "out" / image["file_name"]).read_bytes(), frames)]
        exported = {
            coco.cats[a["category_id"]]["name"]: a["keypoints"] for a in coco.imgToAnns[image["id"]]
        }
        assert exported.keys() == {mark.instrument for mark in marks}
        for mark in marks:
            points = [
                (x, y) for x, y, seen in np.reshape(exported[mark.instrument], (-1, 3)) if seen
            ]
            clicked = [point for point in mark.points.values() if point]
            assert len(points) == len(clicked)
            assert all(min(math.dist(point, other) for other in points) < 1 for point in clicked)
