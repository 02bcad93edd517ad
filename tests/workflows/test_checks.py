import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from tests.support.archives import make_archive, switch_context_on, take
from tests.support.clips import add_clip, init_clip_study
from tests.support.studies import Worker, clear, client_for, make_study
from trocar import apply_protocol, backup, check_study
from trocar.cli import app
from trocar.errors import DamagedError
from trocar.study.checks.files import check_files
from trocar.study.checks.problem import REPAIR, RESTORE
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.study.opening import open_study


def run(study, *statements):
    with study.db.writing() as session:
        for statement in statements:
            session.execute(text(statement))


def run_unguarded(study, *statements):
    """Past the foreign keys, as in a program that browses the database."""
    study.close()
    with closing(sqlite3.connect(study.folder / "study.db")) as connection:
        connection.executescript(";".join(statements))


def rows(study, table):
    with study.db.reading() as session:
        return session.execute(text(f"SELECT * FROM {table} ORDER BY 1, 2")).all()


def found(checked):
    return {problem.subjects: problem.remedy for problem in checked.problems}


@pytest.mark.parametrize("stored", sorted(Path(__file__).parents[1].glob("fixtures/study-*")))
def test_a_study_of_any_release_is_in_order(stored, tmp_path):
    assert check_study(shutil.copytree(stored / "study", tmp_path / "study")).problems == []


def test_quotas_are_counted_again_and_the_ledger_is_verified(database, tmp_path):
    paid = {"assignment_cents": 100, "budget_cents": 1000}
    with make_study(tmp_path / "study", frames=3, **paid) as study:
        Worker(study).sit()
        assert check_study(study).ok
        right, (a, b, c) = rows(study, "quotas"), [f.id for f in list_frames(study)[-3:]]
        run(
            study,
            f"UPDATE quotas SET taken = 7 WHERE item_id = {a}",
            f"UPDATE quotas SET wanted = 0 WHERE item_id = {b}",
            f"DELETE FROM quotas WHERE item_id = {c}",
            "DROP TRIGGER ledger_no_update"
            if database == "sqlite"
            else "ALTER TABLE ledger DISABLE TRIGGER ledger_append_only",
            "UPDATE ledger SET cents = 99 WHERE reason = 'assignment'",
            "INSERT INTO payments (worker_id, method, cents, currency, created_at) "
            "SELECT worker_id, 'sheet', 999, currency, created_at FROM ledger LIMIT 1",
        )
        wrong, ledger = rows(study, "quotas"), rows(study, "ledger")
        frames = tuple(f"frame {number}" for number in (a, b, c))
        lasting = {("assignment 2",), ("worker-2",)}
        assert found(check_study(study)).keys() == {frames, ("ledger",), *lasting}
        assert rows(study, "quotas") == wrong

        checked = check_study(study, repair=True)
        assert found(checked).keys() == lasting
        assert {problem.subjects for problem in checked.repaired} == {frames, ("ledger",)}
        assert (rows(study, "quotas"), rows(study, "ledger")) == (right, ledger)


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        ("DELETE FROM items WHERE id = 1", "reference_answers.item_id (1)"),
        ("DROP TABLE opinions", "opinions.value"),
        ("UPDATE items SET clearance = 'maybe'", "items"),
        ("UPDATE reference_answers SET value = '{' WHERE item_id = 1", "reference_answers"),
        ("UPDATE reference_answers SET value = '[1]'", "the reference of frame 1"),
    ],
)
def test_damaged_rows_are_named_and_left_alone(study, statement, subject):
    run_unguarded(study, statement)
    [problem] = check_study(study.folder, repair=True).problems
    assert subject in problem.subjects
    assert problem.remedy == RESTORE


def test_a_damaged_index_is_built_again(study):
    other_column = "sql = replace(sql, '(use)', '(width)') WHERE name = 'ix_items_use'"
    run_unguarded(study, "PRAGMA writable_schema = ON", f"UPDATE sqlite_master SET {other_column}")
    assert list(found(check_study(study.folder)).values()) == [REPAIR]
    assert check_study(study.folder, repair=True).ok


@pytest.mark.parametrize(
    "damage",
    [lambda db: b"", lambda db: db[: len(db) // 2], lambda db: db[:-8192] + b"x" * 8192],
    ids=["emptied", "cut", "overwritten"],
)
def test_a_damaged_database_file_is_a_finding(study, damage):
    study.close()
    (file := study.folder / "study.db").write_bytes(damaged := damage(file.read_bytes()))
    [problem] = check_study(study.folder, repair=True).problems
    assert (problem.part, file.read_bytes()) == ("database", damaged)


def test_lost_files_stop_a_backup_and_are_made_again(tmp_path):
    with make_archive(tmp_path) as study:
        switch_context_on(study.folder)
        apply_protocol(study.folder)
        take(client_for(study, Role.EXPERT, "expert"), 30, 50, 70)
        first, second, third = list_frames(study)
    picture = study.folder / "instruments/phaco.svg"
    whole = {file: file.read_bytes() for file in (first.image, second.image, third.strip, picture)}
    first.image.unlink()
    picture.unlink()
    second.image.write_bytes(whole[second.image][:-1] + b"x")
    third.strip.write_bytes(whole[third.strip][:900])
    (part := first.image.with_name(f".{'a' * 32}.part")).touch()

    done = CliRunner().invoke(app, ["check", str(study.folder), "--json"])
    named = {name for each in json.loads(done.stdout)["problems"] for name in each["subjects"]}
    assert (done.exit_code, {study.folder / name for name in named}) == (1, whole.keys())
    with pytest.raises(DamagedError, match="not whole"):
        backup(study.folder, tmp_path / "copy")
    assert [path.name for path in tmp_path.glob("copy*")] == ["copy-incomplete-1"]

    (tmp_path / "case.mp4").rename(tmp_path / "away.mp4")
    left = check_study(study.folder, repair=True).problems
    assert "case.mp4" in left[-1].text
    assert REPAIR not in [problem.remedy for problem in left]
    (tmp_path / "away.mp4").rename(tmp_path / "case.mp4")
    assert CliRunner().invoke(app, ["check", str(study.folder), "--repair"]).exit_code == 0
    assert {file: file.read_bytes() for file in whole} == whole
    assert not part.exists()
    assert check_study(backup(study.folder, tmp_path / "copy")).ok


def test_an_imported_frame_that_is_gone_for_good_can_be_refused(study):
    (frame := list_frames(study)[-1]).image.unlink()
    [problem] = check_study(study, repair=True).problems
    assert "Import them again" in problem.remedy.advice
    clear(study, [frame], cleared=False)
    assert check_study(study).ok


def test_a_clip_that_is_cut_short_is_found(tmp_path):
    with open_study(init_clip_study(tmp_path / "study")) as study:
        clip = add_clip(study)
        assert check_files(study) == []
        clip.video.write_bytes(clip.video.read_bytes()[:-100])
        [problem] = check_files(study)
    assert problem.subjects == (f"video-clips/{clip.video.name} from patient-name-0.mp4",)


def test_a_lost_protocol_file_is_written_again(study):
    (study.folder / "study.toml").unlink()
    with pytest.raises(DamagedError, match="has lost its"):
        open_study(study.folder)
    assert not check_study(study.folder).ok
    protocol = study.protocol
    assert check_study(study.folder, repair=True).ok
    assert (apply_protocol(study.folder).changes, study.protocol) == ([], protocol)
