from contextlib import suppress

import pandas as pd
import pytest

from tests.support.reports import Report
from tests.support.studies import Worker, mark_of, marks_of
from trocar.errors import InputError
from trocar.workflows.reports import write_ethics_sheet, write_report
from trocar.workflows.studies import init_study


def test_a_study_from_its_workers_to_its_report(study):
    for dx in (0, 6):
        seen = (mark_of(study.protocol, "cystotome", dx),)
        Worker(study).sit(lambda frame, seen=seen: marks_of(frame) or seen)
    Worker(study).sit(lambda frame: ())  # fails the gold frame, and so counts for nothing
    written = write_report(study.folder)

    assert written.path == study.folder / "report" / "index.html"
    assert (written.figures.labels, written.figures.percent_agreement) == (6, 1)
    assert (written.tip_error_px, written.tip_error_against) == (pytest.approx(6), "others")
    assert list(written.tables["workers"]["annotations"]) == [3, 3, 0]
    for name, table in written.tables.items():
        assert pd.read_csv(written.path.with_name(f"{name}.csv")).shape == table.shape
    page = Report(written.path)
    assert "Workers have earned 3.30 USD in all" in page.text
    assert "nan" not in page.text.casefold()

    first = written.path.read_bytes()
    assert write_report(study.folder).path.read_bytes() == first


def test_prolific_is_asked_about_both_studies_of_a_comparison(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "trocar.workflows.reports.follow_prolific_if_possible",
        lambda study: asked.append(study.folder),
    )
    first, second = init_study(tmp_path / "first"), init_study(tmp_path / "second")
    with suppress(InputError):  # Neither has an annotation to compare.
        write_report(first, compare=second)
    assert asked == [first, second]


def test_an_empty_study_has_a_report_wherever_it_is_wanted(tmp_path):
    study = init_study(tmp_path / "study")
    written = write_report(study, tmp_path / "pilot.html")
    assert "No annotation counts yet" in Report(written.path).text
    assert written.tip_error_px is None
    assert (tmp_path / "pilot-workers.csv").is_file()
    assert write_report(study, tmp_path / "folder").path == tmp_path / "folder" / "index.html"


@pytest.mark.parametrize(
    ("write", "name"), [(write_report, "workers.csv"), (write_ethics_sheet, "index.html")]
)
def test_a_users_file_in_the_folder_is_not_replaced(tmp_path, write, name):
    (tmp_path / "out").mkdir()
    (own := tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write(init_study(tmp_path / "study"), tmp_path / "out")
    assert [(file, file.read_text()) for file in own.parent.iterdir()] == [(own, "mine")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "study/study.toml"}, "A report is HTML"),
        ({"path": "report.pdf"}, "A report is HTML"),
        ({"compare": "nowhere"}, "nowhere is not a study"),
        ({"method": "vote"}, "no method 'vote'"),
    ],
)
def test_bad_input_is_refused(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        write_report(init_study("study"), **options)
