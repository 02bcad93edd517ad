"""Using the annotation page with a mouse, as a person does."""

import os
from pathlib import Path

from playwright.sync_api import expect


def on_screen(page, x, y):
    """Where a pixel of the frame is, going by the box that the browser drew the image in."""
    image = page.locator("#stage image")
    box = image.evaluate("image => image.getBoundingClientRect().toJSON()")
    scale = box["width"] / float(image.get_attribute("width"))
    return box["x"] + x * scale, box["y"] + y * scale


def click_marks(page, protocol, marks):
    expect(page.locator("#bench")).to_be_visible()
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


def photograph(page, name):
    """Keep a screenshot where TROCAR_SCREENSHOTS names a folder."""
    if folder := os.environ.get("TROCAR_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
