"""Withdrawn means gone: from references, exports, files and the database's own pages."""

import time
from dataclasses import asdict
from pathlib import Path

import pytest
from sqlalchemy import select, text, update

import trocar
from tests.support.studies import Worker, client_for, make_study, mark_of, marks_of
from trocar.errors import InputError
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Reference
from trocar.study.db.storage import URL_VARIABLE
from trocar.study.enums import Origin, Role
from trocar.study.media.frames import get_frame
from trocar.study.opening import open_study
from trocar.study.people import erasure
from trocar.study.review import disputes

NAME = "Zenobia Quill"


def work(study, instrument, dx=0, name=None):
    worker = Worker(study, name=name)
    worker.sit(lambda frame: marks_of(frame) or (mark_of(study.protocol, instrument, dx),))
    return worker


def files_with(folder, words):
    return [
        path for path in folder.rglob("*") if path.is_file() and words.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize("origin_is_known", [True, False])
def test_a_reference_is_made_again_without_them_and_with_nobody_left_is_disputed(
    database, tmp_path, origin_is_known
):
    with make_study(tmp_path / "study", frames=1, workers_per_frame=4) as study:
        first, second = work(study, "keratome"), work(study, "keratome", dx=4)
        work(study, "phaco"), work(study, "phaco")
        frame_id, _ = disputes.following(study, 0)
        camps = disputes.get_dispute(study, frame_id, "marks").camps
        chosen = {
            "marks": [
                asdict(camp.answer[0]) for camp in camps if camp.answer[0].instrument == "keratome"
            ]
        }
        client_for(study, Role.EXPERT).put(
            f"/api/disputes/{frame_id}", json=chosen
        ).raise_for_status()

        first.client.post("/withdraw")
        assert marks_of(get_frame(study, frame_id)) == (mark_of(study.protocol, "keratome", dx=4),)
        if not origin_is_known:
            with study.db.writing() as session:
                session.execute(update(Reference).values(origin=Origin.UNKNOWN, sources=[]))
        client_for(study, Role.OWNER).post(
            f"/owner/workers/{second.id}/withdraw"
        ).raise_for_status()
        assert marks_of(get_frame(study, frame_id)) is None
        assert trocar.study_status(study).disputed == 1


def test_an_export_that_cannot_be_made_again_is_removed_and_nothing_else(study, tmp_path):
    (out := tmp_path / "out").mkdir()
    worker = work(study, "phaco")
    (out / "notes.txt").write_text("mine")
    kept = trocar.export_dataset(study, out, labels="references")
    before = {*out.rglob("*.*")}
    trocar.export_dataset(study, out / "own.csv", format="csv", labels="annotations")
    worker.client.post("/withdraw")
    with pytest.raises(InputError, match="earlier export of that name is removed"):
        trocar.export_dataset(study, out / "own.csv", format="csv", labels="annotations")
    assert ({*out.rglob("*.*")}, kept.path.exists()) == (before, True)


def test_after_a_move_to_postgresql_no_file_and_no_page_holds_the_name(study, cluster, monkeypatch):
    worker_id = work(study, "phaco", name=NAME).id
    assert NAME in trocar.pay(study, trocar.plan_payments(study)).sheet.read_text()
    study.close()
    monkeypatch.setenv(URL_VARIABLE, cluster.new_database())
    with open_study(study.folder) as moved:

        def pages():
            with moved.db.engine.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT").execute(
                    text("CHECKPOINT")
                )
                where = "SELECT current_setting('data_directory'), pg_relation_filepath('people')"
                return Path(*connection.execute(text(where)).one()).read_bytes()

        assert NAME.encode() in pages()
        erasure.withdraw(moved, worker_id)
        assert NAME.encode() not in pages()
    assert files_with(study.folder, NAME) == []


def test_a_name_is_erased_from_a_sheet_that_excel_saved_again(study):
    worker = Worker(study, name="Zoë Müller")
    (sheet := study.folder / "payouts/sheet.csv").parent.mkdir()
    sheet.write_text(f"1;worker-{worker.id};Zoë Müller;1,10\n", encoding="cp1252")
    erasure.withdraw(study, worker.id)
    assert sheet.read_text() == f"1;worker-{worker.id};erased;1,10\n"


def test_a_withdrawal_waits_for_no_reader_and_is_wiped_once_that_has_finished(study, monkeypatch):
    monkeypatch.setattr("trocar.study.db.database.WAIT_S", 10**5)  # Waiting would never end.
    with open_study(study.folder) as busy:
        leaving, staying = work(busy, "phaco", name=NAME), Worker(busy)
        with busy.db.reading() as long_report:
            long_report.scalars(select(Person)).all()
            leaving.client.post("/withdraw").raise_for_status()
            assert staying.sit()["passed"]
        deadline = time.monotonic() + 60
        while files_with(study.folder, NAME) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert files_with(study.folder, NAME) == []


def test_pressing_withdraw_twice_shows_the_receipt_both_times(study):
    worker = Worker(study)
    code = worker.progress()["pseudonym"]
    assert all(f"Your code was {code}" in worker.client.post("/withdraw").text for _ in range(2))
