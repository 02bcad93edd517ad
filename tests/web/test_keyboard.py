"""Going through the pages with no mouse, while axe-core checks each one.

The other pages are checked in the tests that already show them, by `check_accessible`.
"""

from playwright.sync_api import expect

from tests.support.pages import check_accessible, press
from tests.support.studies import Worker
from trocar.study.enums import Role
from trocar.study.people import links
from trocar.study.review import gold

MOST_TABS = 40


def follow(page, words):
    """Reach the control that says this with Tab, and go to the next page with Enter."""
    for _ in range(MOST_TABS):
        press(page, "Tab")
        if page.evaluate("document.activeElement.innerText").split() == words.split():
            with page.expect_navigation():
                return press(page, "Enter")
    raise AssertionError(f"Tab does not reach '{words}' on {page.url}")


def test_from_consent_to_withdrawal_with_keys_alone(study, address, open_page):
    link = f"{address}/join/{links.personal_token(study, Role.WORKER, 'no mouse')}"
    page = open_page(link, viewport={"width": 1366, "height": 500})
    for words in ("I agree to take part", "Go to the qualification"):
        check_accessible(page)
        follow(page, words)
    expect(page.locator("#position")).to_have_text("Qualification: frame 1 of 7")
    press(page, "1", "p", "h")
    check_accessible(page)
    page.evaluate("sheets.scrollTop = 0")
    page.get_by_role("group", name="Guide").focus()
    press(page, "ArrowDown")
    page.wait_for_function("() => sheets.scrollTop > 0")
    press(page, "?")
    check_accessible(page)
    press(page, "Escape", "x")
    for number in range(1, 8):
        expect(page.locator("#position")).to_contain_text(f"frame {number} of 7")
        press(page, "0", "Enter")
    expect(page.get_by_role("heading")).to_have_text("Not quite")
    check_accessible(page)
    follow(page, "Withdraw")
    check_accessible(page)
    follow(page, "Withdraw and erase my answers")
    expect(page.get_by_role("heading")).to_contain_text("You have withdrawn")


def test_a_worker_fails_gold_and_an_expert_looks_into_it(study, address, open_page, page_of):
    (worker := Worker(study)).sit(lambda _: ())
    check_accessible(page_of(worker, address))
    [frame_id] = gold.failed_frames(study)[worker.id]
    page = open_page(f"{address}/join/{links.personal_token(study, Role.EXPERT, 'second')}")
    page.goto(f"{address}/expert/opinions")
    expect(page.locator("#annotator")).to_be_visible()
    check_accessible(page)
    page.goto(f"{address}/expert/gold/{frame_id}")
    check_accessible(page)
    follow(page, "E Edit the reference")
    expect(page.locator("#guide")).to_be_visible()
