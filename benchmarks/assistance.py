"""From a click in Chromium to its mask on screen, and the time to encode, beside plain use."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
import transformers
from playwright.sync_api import expect, sync_playwright

import trocar
from benchmarks.data import DATA
from tests.support.pages import on_screen, photograph
from tests.support.shapes import shapes_study
from trocar.formats.images import read_image
from trocar.models.pretrained import to_pixels
from trocar.models.segment.sam import DEVIATION, MEAN, Prompt, Sam, load_network
from trocar.protocol.sections import SAM
from trocar.study import jobs
from trocar.study.enums import Role
from trocar.study.people import links
from trocar.web.server import serving
from trocar.workflows.assistant import assisting

IMAGE = DATA / "endoscapes/images/100_27925.jpg"
CLICKS = [(600 + 5 * at, 260) for at in range(20)]
TIME_THE_NEXT_CLICK = """() => {
  window.took = new Promise((resolve) => addEventListener("pointerup", ({ timeStamp }) => {
    const shapes = document.querySelector("#shapes");
    const painted = () => setTimeout(() => resolve(performance.now() - timeStamp));
    new MutationObserver(() => shapes.firstChild && requestAnimationFrame(painted))
      .observe(shapes, { childList: true });
  }, { once: true }));
}"""


def median_s(work, repeats):
    times_s = []
    for _ in range(repeats + 1):
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return median(times_s[1:])


@torch.inference_mode()
def models_alone():
    image, sam, plain = read_image(IMAGE), Sam(SAM), load_network(transformers.Sam2Model, SAM)
    pixels = to_pixels([image], sam.side_px, MEAN, DEVIATION).contiguous()
    ours, theirs = sam.embed(image), plain.get_image_embeddings(pixels)
    click = {
        "input_points": torch.tensor([[[[720.0, 550]]]]),
        "input_labels": torch.tensor([[[1]]]),
    }
    return {
        "encode": median_s(lambda: sam.embed(image), 3),
        "encode, plain fp32": median_s(lambda: plain.get_image_embeddings(pixels), 3),
        "decode": median_s(lambda: sam.decode(ours, Prompt(CLICKS[:1]), several=True), 20),
        "decode, plain fp32": median_s(lambda: plain(image_embeddings=theirs, **click), 20),
    }


def click_to_screen_s(study, address):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{address}/join/{links.personal_token(study, Role.EXPERT, 'staff')}")
        while not any(job.is_over for job in jobs.list_jobs(study)):
            time.sleep(1)
        page.goto(f"{address}/staff/frames/1")
        expect(page.locator("#annotator")).to_be_visible()
        times_ms = []
        for place in CLICKS:
            for key in "x1":
                page.keyboard.press(key)
            page.evaluate(TIME_THE_NEXT_CLICK)
            page.wait_for_timeout(500)
            page.mouse.click(*on_screen(page, *place))
            times_ms.append(page.evaluate("took"))
        photograph(page, "assistance")
    return median(times_ms) / 1000


def main():
    times_s = models_alone()
    with (
        tempfile.TemporaryDirectory() as folder,
        shapes_study(Path(folder, "study"), more="assistance = { enabled = true }") as study,
    ):
        trocar.import_frames(study, IMAGE)
        with assisting(study), serving(study) as address:
            times_s["click to screen"] = click_to_screen_s(study, address)
    for name, took_s in times_s.items():
        print(f"{name}: {took_s:.3f} s")
    for name in ("decode", "decode, plain fp32"):
        print(f"click to screen over {name}: {times_s['click to screen'] / times_s[name]:.2f}")


if __name__ == "__main__":
    main()
