from dataclasses import replace
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support.crowds import frame, with_rules
from tests.support.reports import Report
from trocar.crowd.analysis import analyse
from trocar.crowd.analysis.comparison import compare
from trocar.dataset import independent
from trocar.report.questions.findings import Findings
from trocar.report.study import write_study_report
from trocar.study.monitoring.proposal_effects import Effect
from trocar.study.monitoring.summary import Summary

NOBODY = Summary({}, [], [], None)


@pytest.fixture
def report(tmp_path):
    def write(records, protocol, others=None, **options):
        analysis, compared = analyse(records, protocol, **options), None
        if others is not None:
            other = analyse(others, protocol)
            compared = other, compare(analysis, other)
        write_study_report(tmp_path / "index.html", Findings(analysis, compared), NOBODY)
        return Report(tmp_path / "index.html")

    return write


def pictured(record, folder):
    Image.new("RGB", record.size, "red").save(folder / record.image)
    return replace(record, image=folder / record.image)


def test_one_worker_and_no_reference_are_explained(report, protocol):
    page = report([frame(protocol, "a", "phaco"), frame(protocol, "b", "none")], protocol, [])
    assert "Frames with one annotation only: 2." in page.text
    assert "No annotated frame has a reference" in page.text
    assert "It needs frames with two workers" in page.text
    assert "nan" not in page.text.casefold()


def test_an_interval_from_one_procedure_says_what_it_holds_for(report, protocol):
    answers = ["phaco phaco", "none none", "phaco none"] * 2
    page = report([frame(protocol, n, a, procedure="a") for n, a in enumerate(answers)], protocol)
    assert "%, for these procedures" in page.text


def test_the_way_of_drawing_and_the_yardstick_are_named(report, protocol):
    records = [frame(protocol, "a", "cystotome cystotome:4 cystotome none")]
    page = report(records, protocol, with_replacement=True)
    assert "with replacement, as Kim et al. did" in page.text
    assert "measured against the consensus of the other workers" in page.text


def test_a_tied_frame_is_flagged_and_shows_every_click_where_it_fell(report, protocol, tmp_path):
    tied = pictured(frame(protocol, "a", "cystotome:7 phaco:30"), tmp_path)
    page = report([tied, frame(protocol, "moved", "none none phaco")], protocol)
    places = [attrs["transform"].split(" scale")[0] for tag, attrs in page.tags if tag == "g"]
    assert len(places) == 3 + 6
    assert {f"translate(100.0 {y}.0)" for y in (107, 130)} <= set(places)
    assert len(page.files("image/jpeg")) == 1
    assert ["a.jpg", "Cystotome: 1; Phaco probe: 1"] in [row[:2] for row in page.rows]
    assert "The vote is tied on 1 frame." in page.text


def test_the_matrix_names_an_answer_that_was_never_expected(report, protocol):
    page = report([frame(protocol, "a", "none none none unlisted")], protocol)
    texts = set(ElementTree.fromstring(page.files("image/svg+xml")[1]).itertext())
    assert {"No instrument", "Unlisted instrument", "75%", "25%"} <= texts


def test_stopping_early_is_explained_with_what_it_saved(report, protocol):
    adaptive = with_rules(protocol, adaptive={"enabled": True}, pay={"assignment_cents": 290})
    page = report([frame(protocol, "a", "none none none")], adaptive)
    assert "only the first 3 annotations" in page.text
    assert "saved about 0.60 USD" in page.text


def test_users_text_stays_text_and_nothing_is_fetched(report, protocol, tmp_path):
    text = "<b>$\\x$ & 眼</b>"
    instruments = [i.model_copy(update={"name": text + "\x07"}) for i in protocol.instruments]
    odd = protocol.model_copy(update={"title": text, "notice": text, "instruments": instruments})
    record = pictured(frame(odd, "a", "phaco utrata", "phaco", procedure="=1+1"), tmp_path)
    page = report([record], odd)
    assert page.text.startswith(f"{text} {text} {text}")  # the tab's title, the notice, the heading
    for plot in page.files("image/svg+xml"):
        assert text in ElementTree.fromstring(plot).itertext()
    links = [attrs[key] for _, attrs in page.tags for key in ("src", "href") if key in attrs]
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "'=1+1" in (tmp_path / "frames.csv").read_text()


def with_proposals(protocol, tmp_path, effects=()):
    record = frame(protocol, "a", "phaco phaco")
    begun = tuple(replace(each, from_proposal=True) for each in record.annotations)
    record = replace(record, annotations=begun)
    analysis = analyse([independent(record)], protocol)
    findings = Findings(analysis, records=[record], proposals=effects)
    write_study_report(tmp_path / "index.html", findings, NOBODY)
    return Report(tmp_path / "index.html")


def test_a_study_in_which_all_began_from_proposals_is_not_called_empty(protocol, tmp_path):
    page = with_proposals(protocol, tmp_path)
    assert "No annotation counts yet" not in page.text
    assert "Every annotation so far began from a proposal" in page.text


def test_workers_who_accept_every_proposal_are_noticed(protocol, tmp_path):
    effects = [Effect(True, 40, 2.0, [1.0] * 40), Effect(False, 10, 9.0, [0.0, 1.0] * 5)]
    page = with_proposals(protocol, tmp_path, effects)
    assert ["Answers that match the proposal", "100%", "50%"] in page.rows
    assert "by +50 percentage points" in page.text
    assert "copy their mistakes" in page.text
