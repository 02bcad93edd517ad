"""Starting a workflow as a job: a stored call that runs in a process of its own.

A job outlives the page and the server that started it. None is ever started again by itself, since
one that pays may have sent money before it ended.
"""

import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from trocar.errors import InputError, UnavailableError
from trocar.study import jobs
from trocar.study.enums import JobState
from trocar.study.folder import Study
from trocar.study.jobs import Failure, JobStatus


@dataclass(frozen=True)
class Workflow:
    """`function` is imported by the job's process alone. It takes the study and JSON arguments."""

    title: str
    function: str


WORKFLOWS = {
    "prepare_video": Workflow("Prepare a video", "trocar.workflows.videos:prepare_video"),
    "sample": Workflow("Sample frames", "trocar.workflows.sampling:sample_frames"),
    "cut_clips": Workflow("Cut clips", "trocar.workflows.clips:cut_clips"),
    "recut": Workflow("Cut frames again", "trocar.workflows.recutting:recut_frames"),
    "import": Workflow("Import", "trocar.workflows.importing:import_frames"),
    "embed": Workflow("Prepare frames for assistance", "trocar.workflows.segmenting:embed_frames"),
    "segment": Workflow("Derive masks", "trocar.workflows.segmenting:segment_marks"),
    "propagate": Workflow("Follow marks", "trocar.workflows.proposing:propagate_reference"),
    "report": Workflow("Write the report", "trocar.workflows.reports:write_report"),
    "export": Workflow("Export", "trocar.workflows.exporting:export_dataset"),
    "backup": Workflow("Back up", "trocar.workflows.backups:backup"),
    "pay": Workflow("Pay", "trocar.workflows.paying:pay_confirmed"),
}


def start_job(
    study: Study, workflow: str, started_by: int | None = None, **arguments: Any
) -> JobStatus:
    """Asking again for what is under way gives that job. Jobs of one workflow take turns."""
    if workflow not in WORKFLOWS:
        raise InputError(f"There is no workflow '{workflow}'. Choose from: {', '.join(WORKFLOWS)}.")
    job, is_new = jobs.add(study, workflow, arguments, started_by)
    if is_new:
        try:
            process = _spawn(study, job.id)
        except OSError as error:
            jobs.end(
                study, job.id, JobState.FAILED, Failure(f"It could not start: {error.strerror}.")
            )
            return jobs.get_job(study, job.id)
        threading.Thread(target=_await_exit, args=(study, job.id, process), daemon=True).start()
    return job


def _spawn(study: Study, job_id: int) -> "subprocess.Popen[bytes]":
    (log := jobs.log_path(study, job_id)).parent.mkdir(exist_ok=True)
    module = "trocar.workflows.job_process"
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", module, str(study.folder), str(job_id)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def _await_exit(study: Study, job_id: int, process: "subprocess.Popen[bytes]") -> None:
    """One that dies before it has taken its lock would otherwise seem to wait for a minute."""
    if process.wait():
        with suppress(UnavailableError):
            jobs.end(study, job_id, JobState.INTERRUPTED)
