"""A panel rates blind, and then settles."""

import re

import pytest

from tests.support.questions import BLUR, BRIGHTER, SMOKE, Panelist, add_grey, asking
from tests.support.studies import clear, client_for
from trocar.study.enums import Origin, Role
from trocar.study.media.frames import get_frame
from trocar.study.panel.ballots import read_ballots
from trocar.study.work import readiness

NO_CROWD = {"workers_per_item": 0}
USUAL = {"smoke": "no", "blur": 2}


@pytest.fixture
def study(tmp_path):
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=3, task=NO_CROWD) as opened:
        yield opened


@pytest.fixture
def panel(study):
    """They differ on frame 1 about smoke, and are a step apart about blur."""
    ada, ben, cy = (Panelist(study, name) for name in ("Ada", "Ben", "Cy"))
    ada.rate_all(lambda at: USUAL)
    ben.rate_all(lambda at: USUAL | {"blur": 3})
    cy.rate_all(lambda at: USUAL | {"smoke": "yes" if at == 1 else "no"})
    return ada, ben, cy


def settle(panelist, page, answers):
    url = re.search(r'data-save="(.*?)"', page.text)[1]
    return panelist.client.put(url, json=answers)


def ballots(study):
    with study.db.reading() as session:
        return read_ballots(session, session.tasks["view"])


def test_a_panel_needs_no_gold_and_no_budget_and_gets_no_crowd(study):
    assert (readiness.missing(study), study.protocol.is_paid) == ([], False)
    assert "no work for a crowd" in client_for(study, Role.WORKER).get("/work").text


def test_every_page_is_the_same_whatever_the_others_have_said(study):
    late = Panelist(study, "Di")
    first = int(late.client.get("/panel/view").url.path.rpartition("/")[2])
    late.client.put(f"/api/panel/view/{first}", json=USUAL).raise_for_status()
    pages = ["/panel", "/panel/view/differences"]
    pages += [f"/panel/view/{part}{at}" for part in ("", "differences/") for at in (1, 2, 3)]
    before = [late.client.get(page).text for page in pages]
    for name, smoke in (("Ada", "yes"), ("Ben", "no"), ("Cy", "yes")):
        Panelist(study, name).rate_all(lambda _, smoke=smoke: USUAL | {"smoke": smoke})
    client_for(study, Role.EXPERT).put("/api/references/2", json=USUAL).raise_for_status()
    assert [late.client.get(page).text for page in pages] == before
    assert not re.search("operation-|patient-name", "".join(before))


def test_a_difference_is_settled_and_agreement_needs_no_meeting(database, study, panel):
    ada, ben, _ = panel
    assert "differs on 1" in ada.client.get("/panel").text
    page = ada.client.get("/panel/view/differences")
    assert page.url.path == "/panel/view/differences/1"
    assert re.findall("<td>(yes|no)</td>", page.text) == ["no", "no", "yes"]
    assert ada.client.get("/panel/view/differences/2").status_code == 404
    stale = ben.client.get("/panel/view/differences/1")

    for _ in range(2):
        assert settle(ada, page, USUAL | {"smoke": "yes"}).status_code == 204
    assert settle(ben, stale, USUAL).status_code == 409
    (reference,) = get_frame(study, 1).references
    assert (reference.value, reference.origin, len(reference.sources)) == ("yes", Origin.PANEL, 3)
    found = ballots(study)
    assert (found[1].to_settle, found[2].agreed) == ([], {"smoke": "no", "blur": 7 / 3})

    assert settle(ben, ben.client.get("/panel/view/differences/1"), USUAL).status_code == 204
    assert get_frame(study, 1).in_force == {"smoke": "no"}


def test_an_answer_can_be_changed_until_the_panel_has_seen_it(study, panel):
    ada, _, cy = panel
    assert cy.client.put("/api/panel/view/1", json={"smoke": "yes", "blur": 3}).status_code == 204
    ada.client.get("/panel/view/differences/1")
    assert cy.client.put("/api/panel/view/1", json=USUAL).status_code == 403
    assert cy.client.put("/api/panel/view/2", json=USUAL | {"blur": 3}).status_code == 204


def test_nothing_is_settled_before_the_whole_panel_has_answered(study):
    ada, ben = Panelist(study, "Ada"), Panelist(study, "Ben")
    assert ada.rate_all(lambda _: USUAL) == ben.rate_all(lambda _: USUAL | {"smoke": "yes"})
    assert "3 still wait for others" in ada.client.get("/panel").text
    assert ada.client.get("/panel/view/differences/1").status_code == 404


def test_a_panel_sees_only_what_is_cleared_and_keeps_to_its_items(tmp_path):
    settings = {"task": NO_CROWD, "clearing.required": True, "panel.items": 2}
    with asking(tmp_path / "study", [SMOKE, BLUR], frames=3, **settings) as study:
        ada = Panelist(study, "Ada")
        assert ada.client.get("/api/panel/view/1").status_code == 404
        clear(study, [get_frame(study, at) for at in (1, 2)])
        assert sorted(ada.rate_all(lambda _: USUAL)) == [1, 2]
        clear(study, [get_frame(study, 3), *(add_grey(study) for _ in range(5))])
        assert sorted(Panelist(study, "Ben").rate_all(lambda _: USUAL)) == [1, 2]


def test_a_panel_alone_draws_its_own_rounds_of_pairs(tmp_path):
    task = NO_CROWD | {"pairs_per_item": 4, "items_per_assignment": 3}
    with asking(tmp_path / "study", [BRIGHTER], frames=6, task=task) as study:
        rated = Panelist(study, "Ada").rate_all(lambda _: {"brighter": "left"})
        assert len(rated) == 12
        assert set(Panelist(study, "Ben").rate_all(lambda _: {"brighter": "left"})) == set(rated)
