"""Kills, full disks, read-only studies and moved ones: each names its cause, and loses nothing."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import trocar
from tests.support.accidents import die, fingerprint, in_child, room_for
from tests.support.studies import Worker, client_for, edit_protocol
from trocar.errors import InputError, ReadOnlyError, TrocarError, explain_os_error
from trocar.formats.outputs import Output
from trocar.formats.scratch import scratch_folder
from trocar.study import backups
from trocar.study.enums import Role
from trocar.study.media.frames import list_frames
from trocar.workflows.studies import list_links, revoke_links

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch, study):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def export(folder, then=lambda: None):
    with Output(folder / "a.json").replacing() as draft:
        draft.write_text("labels")
        draft.with_name("frame.jpg").write_bytes(bytes(5000))
        then()


def names_under(folder):
    return {path.name for path in folder.rglob("*")}


def test_a_killed_export_leaves_nothing_in_its_folder(tmp_path, temporary):
    (out := tmp_path / "out").mkdir()
    in_child(lambda: export(out, then=die))
    assert (names_under(out), "frame.jpg" in names_under(temporary)) == (set(), True)
    export(out)
    assert "frame.jpg" not in names_under(temporary)


def test_the_next_export_clears_up_but_leaves_a_running_one_alone(tmp_path, monkeypatch):
    out = tmp_path / "out"
    in_child(lambda: (monkeypatch.setattr(shutil, "move", die), export(out)))
    assert [name for name in names_under(out) if name.startswith("trocar-unfinished-")]
    for earlier in (".draft-a1b2c3d4/images", ".draft-chapter1/mine"):
        (out / earlier).mkdir(parents=True)
    with scratch_folder(out) as running:
        (running / "kept").touch()
        in_child(lambda: export(out))
        assert (running / "kept").exists()
    assert names_under(out) == {"a.json", "frame.jpg", ".trocar-exports", ".draft-chapter1", "mine"}


def test_a_killed_backup_hides_nothing_and_the_next_clears_up(study, tmp_path, monkeypatch):
    study.close()
    copy = tmp_path / "backups/copy"
    in_child(lambda: (monkeypatch.setattr(backups, "check_files", die), trocar.backup(study, copy)))
    [left] = copy.parent.iterdir()
    assert left.name.startswith("trocar-unfinished-")
    assert [trocar.backup(study, copy)] == list(copy.parent.iterdir())


@pytest.mark.parametrize("size", [100, 50_000])
def test_init_on_a_full_disk_can_be_tried_again(tmp_path, size):
    (folder := tmp_path / "new").mkdir()
    (folder / "mine").touch()
    with pytest.raises((TrocarError, OSError), match=r"disk|too large") as caught, room_for(size):
        trocar.init_study(folder)
    assert (len(str(caught.value)) < 400, names_under(folder)) == (True, {"mine"})
    assert trocar.init_study(folder) == folder


def test_a_backup_or_an_export_on_a_full_disk_says_so_and_leaves_nothing(study, tmp_path):
    (study.folder / "notes.pdf").write_bytes(bytes(3_000_000))
    (out := tmp_path / "out").mkdir()
    with pytest.raises(OSError, match="too large") as caught, room_for(2_000_000):
        trocar.backup(study, out / "copy")
    assert explain_os_error(caught.value).startswith(f"There is no room on the disk for {out}:")
    with pytest.raises(OSError, match="too large") as caught, room_for(1000):
        export(out)
    assert "TMPDIR" in explain_os_error(caught.value)
    assert names_under(out) == set()


@pytest.fixture
def read_only(monkeypatch):
    """Root may write anywhere, so the system's answer is stood in for, and the files compared."""

    def make(folder):
        def access(path, mode, usual=os.access):
            return not (mode & os.W_OK and Path(path).is_relative_to(folder)) and usual(path, mode)

        monkeypatch.setattr(os, "access", access)

    return make


@pytest.mark.parametrize("kind", ["edited", "of the first release"])
def test_a_read_only_study_is_read_and_never_written(study, tmp_path, read_only, temporary, kind):
    if kind == "edited":
        Worker(study).sit()
        study.close()
        edit_protocol(folder := study.folder, workers_per_frame=1)
    else:
        stored = Path(__file__).parents[1] / "fixtures/study-1/study"
        folder = shutil.copytree(stored, tmp_path / "stored")
    before, twin = fingerprint(folder), shutil.copytree(folder, tmp_path / "twin")
    read_only(folder)
    assert trocar.study_status(folder) == trocar.study_status(twin)
    exported = [
        trocar.export_dataset(each, tmp_path / f"{each.name}-out") for each in (folder, twin)
    ]
    assert exported[0].path.read_bytes() == exported[1].path.read_bytes()
    assert trocar.check_study(folder).ok
    assert trocar.invite(trocar.backup(folder, tmp_path / "copy"), "alice")
    if kind == "edited":
        assert trocar.write_report(folder, tmp_path / "report").path.is_file()
    for write in (
        lambda: trocar.invite(folder, "alice"),
        lambda: trocar.apply_protocol(folder),
        lambda: trocar.check_study(folder, repair=True),
        lambda: trocar.serve(folder, port=0),
    ):
        with pytest.raises(ReadOnlyError, match="is read-only for this user"):
            write()
    with pytest.raises(InputError, match="is read-only for this user"):
        trocar.write_ethics_sheet(folder)
    assert fingerprint(folder) == before
    assert not list(temporary.glob("trocar-unfinished-*"))


def test_a_reader_sees_the_latest_answers_of_a_study_that_is_being_served(study, read_only):
    Worker(study).sit()
    read_only(study.folder)
    assert trocar.study_status(study.folder).work["marks"].counted == 3


def test_a_served_study_that_is_moved_says_so_until_it_is_back(study, tmp_path):
    worker, owner = Worker(study), client_for(study, Role.OWNER)
    shown = worker.claim()["frames"][0]
    study.folder.rename(tmp_path / "away")
    for reply in (owner.get("/owner"), worker.client.get(shown["url"]), worker.answer(shown, ())):
        assert (reply.status_code, "has been moved" in reply.text) == (503, True)
        assert str(tmp_path) not in reply.text
    shutil.copytree(tmp_path / "away", study.folder)
    assert owner.get("/owner").status_code == 503
    shutil.rmtree(study.folder)
    (tmp_path / "away").rename(study.folder)
    assert worker.answer(shown, ()).is_success
    for frame in list_frames(study):
        frame.image.unlink()
    assert "is missing" in worker.client.get(shown["url"]).json()["detail"]


def test_forgetting_the_report_leaves_a_page_of_the_users_own(study):
    (page := study.folder / "report/index.html").parent.mkdir()
    page.write_bytes('<a download="mine.csv">Résumé</a>'.encode("cp1252"))
    study.forget_report()
    assert page.exists()


def test_one_name_or_number_is_one_item(study):
    assert trocar.invite(study, "alice").keys() == {"alice"}
    [link] = [link for link in list_links(study) if link.role == "worker"]
    revoke_links(study, link.number)
    assert [each.name for each in list_links(study) if each.revoked_at] == ["alice"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda at: trocar.invite(at, "alice", role="admin"), "'admin' is none of: worker"),
        (lambda at: trocar.invite(at, [7]), "7 is no name"),
        (lambda at: trocar.init_study(at / "new", preset="knee"), "no preset 'knee'"),
        (lambda at: trocar.serve(at, port=70_000), "port must be"),
        (lambda at: trocar.serve(at, workers=0), "must be 1 or more"),
    ],
)
def test_a_bad_choice_raises_trocars_own_error(study, call, cause):
    with pytest.raises(TrocarError, match=cause):
        call(study.folder)
