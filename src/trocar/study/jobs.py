"""The record of jobs: what each is to do, how far it is, and how it ended.

A job's process holds a file lock while it lives, and the system frees that lock however the process
dies. So on the same machine a dead job is noticed at once. From another machine it is noticed only
after LONGEST_SILENCE.
"""

import hashlib
import socket
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.errors import NotFoundError, Remedy
from trocar.progress import Progress
from trocar.study.db.schema.base import now
from trocar.study.db.schema.jobs import Job
from trocar.study.enums import JobState
from trocar.study.folder import Study

JOBS_FOLDER = "jobs"
LONGEST_SILENCE = timedelta(minutes=1)
"""After this, a job that has not started, or runs on another machine, counts as interrupted."""
LOG_TAIL_BYTES = 20_000
UNFINISHED = JobState.WAITING, JobState.RUNNING


@dataclass(frozen=True)
class Failure:
    cause: str
    remedy: Remedy | None = None


_FAILURE = TypeAdapter(Failure)


@dataclass(frozen=True)
class JobStatus:
    id: int
    workflow: str
    arguments: Mapping[str, Any]
    state: JobState
    cancel_asked: bool
    progress: Progress | None
    failure: Failure | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def is_over(self) -> bool:
        return self.state not in UNFINISHED


def add(
    study: Study, workflow: str, arguments: dict[str, Any], started_by: int | None
) -> tuple[JobStatus, bool]:
    """Store the call, and say whether it is new. One that is under way is not made twice."""
    _notice_deaths(study)
    with study.db.writing() as session:
        under_way = select(Job).where(
            Job.workflow == workflow, Job.state.in_(UNFINISHED), ~Job.cancel_asked
        )
        if same := next((j for j in session.scalars(under_way) if j.arguments == arguments), None):
            return _status(same), False
        job = Job(
            workflow=workflow, arguments=arguments, started_by=started_by, place=_place(study)
        )
        session.add(job)
        session.flush()
        return _status(job), True


def get_job(study: Study, job_id: int) -> JobStatus:
    _notice_deaths(study)
    with study.db.reading() as session:
        return _status(_find(session, job_id))


def count_jobs(study: Study, *, unfinished: bool = False) -> int:
    _notice_deaths(study)
    with study.db.reading() as session:
        return session.count(
            select(Job.id).where(Job.state.in_(UNFINISHED if unfinished else JobState))
        )


def list_jobs(study: Study, most: int = 50, skip: int = 0) -> list[JobStatus]:
    """A page of jobs, the latest first."""
    _notice_deaths(study)
    with study.db.reading() as session:
        return [
            *map(
                _status,
                session.scalars(select(Job).order_by(Job.id.desc()).offset(skip).limit(most)),
            )
        ]


def ask_to_cancel(study: Study, job_id: int) -> None:
    """Flag the job. Its process sees the flag at its next report, and stops as after Ctrl-C."""
    with study.db.writing() as session:
        job = _find(session, job_id)
        job.cancel_asked |= job.state in UNFINISHED


def log_path(study: Study, job_id: int) -> Path:
    return study.folder / JOBS_FOLDER / f"{job_id}.log"


def read_log(study: Study, job_id: int) -> str:
    """The end of the job's log. It is empty if the job ran in another copy of the folder."""
    if not (path := log_path(study, job_id)).is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - LOG_TAIL_BYTES))
        return file.read().decode(errors="replace")


def lock(study: Study, name: int | str) -> FileLock:
    """A file lock.

    A live job holds the one named by its id. Jobs of one workflow take turns with the lock that is
    named after the workflow.
    """
    return FileLock(study.folder / JOBS_FOLDER / f"{name}.lock")


def report(study: Study, job_id: int, state: JobState, progress: Progress | None) -> bool:
    """Store a sign of life from the job's process. Returns False if the job must stop."""
    with study.db.writing() as session:
        if (job := _find(session, job_id)).state not in UNFINISHED:
            return False
        job.state, job.heard_at = state, now()
        job.progress = asdict(progress) if progress else None
        return not job.cancel_asked


def end(study: Study, job_id: int, state: JobState, failure: Failure | None = None) -> None:
    """Record how a job ended. Only INTERRUPTED, which is a guess, can be overwritten later."""
    with study.db.writing() as session:
        job = _find(session, job_id)
        if job.state in (*UNFINISHED, JobState.INTERRUPTED):
            job.state, job.finished_at = state, now()
            job.failure = asdict(failure) if failure else None


def _notice_deaths(study: Study) -> None:
    with study.db.reading() as session:
        unfinished = session.scalars(select(Job).where(Job.state.in_(UNFINISHED))).all()
    for job in unfinished:
        if _has_died(study, job):
            end(study, job.id, JobState.INTERRUPTED)


def _has_died(study: Study, job: Job) -> bool:
    if job.heard_at is None or job.place != _place(study):
        return now() - (job.heard_at or job.created_at) > LONGEST_SILENCE
    try:
        with lock(study, job.id).acquire(timeout=0):
            return True
    except Timeout:
        return False


def _place(study: Study) -> str:
    return hashlib.sha256(repr((socket.gethostname(), str(study.folder))).encode()).hexdigest()[:16]


def _find(session: Session, job_id: int) -> Job:
    if (job := session.get(Job, job_id)) is None:
        raise NotFoundError("There is no such job.")
    return job


def _status(job: Job) -> JobStatus:
    return JobStatus(
        id=job.id,
        workflow=job.workflow,
        arguments=job.arguments,
        state=job.state,
        cancel_asked=job.cancel_asked,
        progress=Progress(**job.progress) if job.progress else None,
        failure=_FAILURE.validate_python(job.failure) if job.failure else None,
        created_at=job.created_at,
        finished_at=job.finished_at,
    )
