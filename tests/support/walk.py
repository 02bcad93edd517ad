"""A worker's whole path, from the open link to their pay, in any browser."""

import re

from sqlalchemy import select

from tests.support.studies import marks_of
from trocar.study.db.schema.work import Slot
from trocar.study.media.frames import get_frame
from trocar.study.results.records import read_records


def walk(browser, study, link):
    browser.go(link)
    browser.fill("#payee", "worker@example.org")
    browser.click("[data-post]")
    browser.wait_for("h1", "Training")
    browser.click("a[href='/practice']")
    browser.wait_for("#position", "Practice: frame 1")
    _mark(browser, study)
    browser.wait_for("#feedback", "That would pass")
    browser.go(re.sub(r"/join/.*", "/training", link))
    browser.click("[data-post]")
    for title, count, then in (("Qualification", 7, "You are qualified"), ("USD)", 4, "finished")):
        for number in range(1, count + 1):
            browser.wait_for("#position", f"{title}: frame {number} of {count}")
            if number == 2:
                browser.wait_for("#saved", "All your answers are saved")
                browser.reload()
                browser.wait_for("#position", f"frame {number} of {count}")
            _mark(browser, study)
        browser.wait_for("h1", then)
        if title == "Qualification":
            browser.click("main a[href='/work']")
    browser.wait_for("main", "You earned 1.10 USD")
    assert sum(len(record.annotations) for record in read_records(study)) == 3


def _mark(browser, study):
    numbers = [*map(int, re.findall(r"/(\d+)", browser.image_address()))]
    with study.db.reading() as session:
        place = dict(zip(("assignment_id", "position"), numbers, strict=False))
        frame_id = (
            session.scalar(select(Slot.item_id).filter_by(**place)) if numbers[1:] else numbers[0]
        )
    marks = marks_of(get_frame(study, frame_id))
    browser.click(f"[data-instrument={marks[0].instrument}]" if marks else "#no-instrument")
    for point in marks[0].points.values() if marks else ():
        browser.click_frame(*point)
    browser.click("#save")
