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
    """`function`, under `trocar.workflows`, takes the study and JSON arguments.

    Only the job's process imports it.
    """

    title: str
    function: str


WORKFLOWS = {
    "prepare_video": Workflow("Prepare a video", "videos:prepare_video"),
    "unpack": Workflow("Unpack an archive", "page_jobs.media:unpack"),
    "classes": Workflow("Read a data set's classes", "page_jobs.media:classes"),
    "add_videos": Workflow("Add videos", "page_jobs.media:videos"),
    "sample": Workflow("Sample", "page_jobs.media:sample"),
    "cut_clips": Workflow("Cut clips", "clips:cut_clips"),
    "recut": Workflow("Cut frames again", "recutting:recut_frames"),
    "import": Workflow("Import", "page_jobs.media:labels"),
    "transcript": Workflow("Read a transcript", "page_jobs.media:transcript"),
    "embed": Workflow("Prepare frames for assistance", "segmenting:embed_frames"),
    "propagate": Workflow("Follow marks", "proposing:propagate_reference"),
    "report": Workflow("Write the report", "reports:write_report"),
    "export": Workflow("Export", "page_jobs.results:export"),
    "release": Workflow("Release the data set", "page_jobs.results:release"),
    "check": Workflow("Check the study", "page_jobs.results:check"),
    "backup": Workflow("Back up", "page_jobs.results:backup"),
    "prolific": Workflow("Set up Prolific", "page_jobs.results:prolific"),
    "sync": Workflow("Catch up with Prolific", "page_jobs.results:sync"),
    "pay": Workflow("Pay", "paying:pay_confirmed"),
    "train": Workflow("Train a model", "page_jobs.models:train"),
    "evaluate": Workflow("Score a model", "page_jobs.models:evaluate"),
    "release_model": Workflow("Release a model", "page_jobs.models:release"),
    "propose": Workflow("Propose marks", "page_jobs.models:propose"),
    "segment": Workflow("Derive masks", "page_jobs.models:segment"),
    "transcribe": Workflow("Transcribe the narration", "page_jobs.models:transcribe"),
    "judge": Workflow("Put instructions to the panel", "page_jobs.models:judge"),
    "instruct": Workflow("Write instructions for a video", "page_jobs.models:instruct"),
    "track": Workflow("Track instruments in a video", "page_jobs.models:track"),
}


def start_job(
    study: Study, workflow: str, started_by: int | None = None, **arguments: Any
) -> JobStatus:
    """Start a job, or give the same one if it is under way. Jobs of one workflow take turns."""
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
    """Record a process's death, or one that dies before taking its lock would seem to wait."""
    if process.wait():
        with suppress(UnavailableError):
            jobs.end(study, job_id, JobState.INTERRUPTED)
