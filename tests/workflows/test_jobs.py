"""Jobs are real processes. One is held still by a file that it must read, or by its turn."""

import pkgutil
import socket
from datetime import timedelta

import pytest

import trocar.workflows.jobs
import trocar.workflows.paying
from tests.support.archives import make_archive, take
from tests.support.jobs import wait_for
from tests.support.studies import Worker, client_for, edit_protocol
from trocar.errors import Action
from trocar.study import jobs
from trocar.study.enums import JobState, Role
from trocar.study.folder import Study
from trocar.study.media.frames import get_frame
from trocar.study.opening import StudyLike
from trocar.workflows.jobs import WORKFLOWS, start_job


@pytest.fixture
def spawned(monkeypatch):
    """The processes that this test starts. None outlives it."""
    processes, spawn = [], trocar.workflows.jobs._spawn
    monkeypatch.setattr(
        "trocar.workflows.jobs._spawn",
        lambda *given: processes.append(spawn(*given)) or processes[-1],
    )
    yield processes
    for process in processes:
        process.kill()


def start_long_import(study, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for number in range(20_000):
        (folder / f"{number}.jpg").symlink_to(
            get_frame(study, 1).image if not number else folder / "0.jpg"
        )
    job = start_job(study, "import", file=str(folder), allowed=[str(tmp_path)])
    return wait_for(study, job, lambda job: job.progress and job.progress.done)


def test_a_job_does_its_work_by_the_protocol_in_force_and_applies_no_edit(database, study):
    edit_protocol(study.folder, title='"Edited"')
    job = wait_for(study, start_job(study, "report"))
    assert (job.state, job.failure) == (JobState.DONE, None)
    assert "Edited" not in (study.folder / "report/index.html").read_text()
    assert study.protocol.title != "Edited"


def test_every_workflow_takes_an_open_study():
    for workflow in WORKFLOWS.values():
        first, *_ = pkgutil.resolve_name(
            f"trocar.workflows.{workflow.function}"
        ).__annotations__.values()
        assert first in (Study, StudyLike)


@pytest.mark.slow
def test_it_shows_progress_and_can_be_cancelled(study, tmp_path, spawned):
    job, owner = start_long_import(study, tmp_path), client_for(study, Role.OWNER)
    assert (job.state, job.progress.total) == (JobState.RUNNING, 20_000)
    assert "<progress" in owner.get("/owner/jobs").text
    for _ in range(2):
        owner.post(f"/owner/jobs/{job.id}/cancel").raise_for_status()
    assert wait_for(study, job).state is JobState.CANCELLED
    assert spawned[0].wait() == 0


@pytest.mark.slow
def test_a_killed_job_is_seen_to_be_dead_with_no_server_left_to_watch_it(
    study, tmp_path, spawned, monkeypatch
):
    monkeypatch.setattr("trocar.workflows.jobs._await_exit", lambda *_: None)
    job = start_long_import(study, tmp_path)
    spawned[0].kill(), spawned[0].wait()
    with Study(study.folder) as restarted:
        assert jobs.get_job(restarted, job.id).state is JobState.INTERRUPTED
    assert len(spawned) == 1


def test_a_job_of_another_machine_is_dead_after_a_long_silence(study, monkeypatch):
    job, _ = jobs.add(study, "backup", {}, None)
    jobs.report(study, job.id, JobState.RUNNING, None)
    monkeypatch.setattr(socket, "gethostname", lambda: "another machine")
    assert jobs.get_job(study, job.id).state is JobState.RUNNING
    monkeypatch.setattr(jobs, "LONGEST_SILENCE", timedelta(0))
    assert jobs.get_job(study, job.id).state is JobState.INTERRUPTED
    assert not jobs.report(study, job.id, JobState.RUNNING, None)


def test_asking_twice_starts_one_job_which_can_be_cancelled_while_it_waits(
    study, tmp_path, spawned
):
    with jobs.lock(study, "backup"):
        first, again = (start_job(study, "backup", with_uploads=False) for _ in range(2))
        assert (first.id, first.state, len(spawned)) == (again.id, JobState.WAITING, 1)
        jobs.ask_to_cancel(study, first.id)
        assert wait_for(study, first).state is JobState.CANCELLED
    assert not [*tmp_path.glob("*backup*")]


def test_a_failure_gives_its_cause_its_remedy_and_a_log(tmp_path):
    with make_archive(tmp_path) as study:
        take(owner := client_for(study, Role.OWNER), 50)
        edit_protocol(study.folder, masks="[[0, 0, 0.4, 0.1]]")
        trocar.apply_protocol(study.folder)
        (tmp_path / "case.mp4").rename(tmp_path / "moved.mp4")
        owner.post("/owner/jobs/recut").raise_for_status()
        job = wait_for(study, *jobs.list_jobs(study))
        assert (job.state, job.failure.remedy.action) == (JobState.FAILED, Action.ADD_VIDEOS)
        assert '<a href="/owner/add">Add it again' in owner.get("/owner/jobs").text
        assert "is no longer at" in owner.get(f"/owner/jobs/{job.id}/log").text


def test_a_fault_in_a_workflow_is_a_failure_with_its_traceback_in_the_log(study):
    job = wait_for(study, start_job(study, "backup", unknown=1))
    assert (job.state, job.failure.cause[:9]) == (JobState.FAILED, "TypeError")
    assert "Traceback" in jobs.read_log(study, job.id)


@pytest.mark.slow
def test_paying_pays_only_what_was_confirmed(study):
    Worker(study).sit()
    stale, confirmed = (
        wait_for(study, start_job(study, "pay", totals_cents={"USD": cents}))
        for cents in (100, 110)
    )
    assert (stale.state, confirmed.state) == (JobState.FAILED, JobState.DONE)
    assert [payment.cents for payment in trocar.workflows.paying.history(study)] == [110]


def test_a_long_write_gives_the_lock_up_between_its_turns(study, monkeypatch):
    monkeypatch.setattr("trocar.study.db.database.TURN_S", 0)
    sessions = []
    study.db.write_each(range(3), lambda session, _: sessions.append(session))
    assert len(set(sessions)) == 3
