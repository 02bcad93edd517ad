"""Using the annotation page with a mouse or fingers, as a person does."""

import io
import json
import os
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
_SERIOUS_FAULTS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
  .filter(({impact}) => ["serious", "critical"].includes(impact))
  .map(({id, nodes}) => `${id}: ${nodes[0].html}`)"""


def on_screen(page, x, y):
    """Where a pixel of the frame is, going by the box that the browser drew the image in."""
    image = page.locator("#stage > image")
    box = image.evaluate("image => image.getBoundingClientRect().toJSON()")
    scale = box["width"] / float(image.get_attribute("width"))
    return box["x"] + x * scale, box["y"] + y * scale


def click_marks(page, protocol, marks):
    expect(page.locator("#annotator")).to_be_visible()
    if not marks:
        page.get_by_role("button", name="No instrument").click()
    for mark in marks:
        page.locator("#palette").get_by_role(
            "button", name=protocol.instrument(mark.instrument).name
        ).click()
        for point in mark.points.values():
            if point is None:
                page.keyboard.press("h")
            else:
                page.mouse.click(*on_screen(page, *point))


def kept_answers(page):
    """What the browser has in IndexedDB, by key."""
    script = """async () => {
      const { createStore, entries } = await import("/static/vendor/idb-keyval/index.js");
      return entries(createStore("trocar", "answers"));
    }"""
    return {key: json.loads(text) for key, text in page.evaluate(script)}


def photograph(page, name):
    """Keep a screenshot where TROCAR_SCREENSHOTS names a folder."""
    if folder := os.environ.get("TROCAR_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def accessibility_faults(page):
    """The serious and critical faults that axe-core finds on the page as it is now."""
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {AXE.read_text()} }}")
    return page.evaluate(_SERIOUS_FAULTS)


def check_accessible(page):
    """Without axe-core this checks nothing. `test_owner_pages` then skips, and says why."""
    if AXE.is_file():
        faults = accessibility_faults(page)
        assert not faults, "\n".join([page.url, *faults])


def colour_at(page, selector):
    """The colour painted halfway between an element's left edge and its centre."""
    shot = Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB")
    return shot.getpixel((shot.width // 4, shot.height // 2))


def touch(page, *steps):
    """Put fingers on the screen, move them through these lists of places, and lift them."""
    screen = page.context.new_cdp_session(page)
    kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
    for kind, places in zip(kinds, [*steps, []], strict=True):
        fingers = [{"x": x, "y": y, "id": at} for at, (x, y) in enumerate(places)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def open_timeline(page, procedure):
    page.get_by_role("link", name="Videos").click()
    page.get_by_role("link", name=procedure).click()
    expect(page.locator("#timeline")).to_be_visible(timeout=60_000)
    page.wait_for_function("() => document.querySelector('video').readyState >= 2")


def seek(page, seconds):
    press(page, "Home", *["Shift+ArrowRight"] * seconds)


def settle_screenful(page):
    """Press Enter once every picture is there, and wait for the next screenful."""
    expect(page.locator("#save")).to_be_enabled(timeout=30_000)
    with page.expect_navigation():
        press(page, "Enter")
