"""The process of one job: `python -m trocar.workflows.job_process STUDY JOB`.

The workflow runs in the main thread. A second thread reports its progress, and passes a request to
cancel on to it as Ctrl-C. Every workflow leaves the study consistent after Ctrl-C.
"""

import _thread
import logging
import os
import pkgutil
import re
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from trocar.errors import TrocarError, UnavailableError, explain_os_error
from trocar.memory import collect_seldom
from trocar.progress import Progress, reporting_to
from trocar.study import jobs
from trocar.study.enums import JobState
from trocar.study.folder import Study
from trocar.study.jobs import Failure, JobStatus
from trocar.workflows.jobs import WORKFLOWS

REPORT_EVERY_S = 0.5
NICENESS = 10
"""The server gets the processor first, so that no worker waits for a job."""
TIME_TO_STOP_S = 20
"""After this, a job that was asked to cancel is ended wherever it is."""

log = logging.getLogger(__name__)


class _PageFormatter(logging.Formatter):
    """Formats the log for a web page, which has no use for file paths or advice about arguments."""

    def format(self, record: logging.LogRecord) -> str:
        if not isinstance(error := record.msg, TrocarError):
            return re.sub(r" ?\bSee .*\.(html|jpg)$", "", super().format(record))
        remedy = error.remedy
        return f"{error.cause} {remedy.advice}." if remedy and not remedy.argument else error.cause


class Reporter(threading.Thread):
    """Keeps the job's row up to date with `state` and `progress`, until it is `done`."""

    def __init__(self, study: Study, job_id: int) -> None:
        super().__init__(daemon=True)
        self._study, self._job_id = study, job_id
        self.state, self.done = JobState.WAITING, threading.Event()
        self.progress: Progress | None = None

    def note(self, progress: Progress) -> None:
        self.progress = progress

    def may_go_on(self) -> bool:
        return jobs.report(self._study, self._job_id, self.state, self.progress)

    def run(self) -> None:
        while not self.done.wait(REPORT_EVERY_S):
            with suppress(UnavailableError):
                if not self.may_go_on():
                    self._cancel()

    def _cancel(self) -> None:
        _thread.interrupt_main()
        if not self.done.wait(TIME_TO_STOP_S):
            jobs.end(self._study, self._job_id, JobState.CANCELLED)
            os._exit(1)


def run_job(study: Study, job_id: int) -> None:
    reporter = Reporter(study, job_id)

    def interrupt(*_: object) -> None:
        if not reporter.done.is_set():
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    with jobs.lock(study, job_id):
        try:
            try:
                _call(study, jobs.get_job(study, job_id), reporter)
            finally:
                reporter.done.set()
        except KeyboardInterrupt:
            jobs.end(study, job_id, JobState.CANCELLED)
        except Exception as error:
            jobs.end(study, job_id, JobState.FAILED, _failure(error))
        else:
            jobs.end(study, job_id, JobState.DONE)


def _call(study: Study, job: JobStatus, reporter: Reporter) -> None:
    if not reporter.may_go_on():
        raise KeyboardInterrupt
    reporter.start()
    with jobs.lock(study, job.workflow), reporting_to(reporter.note):
        reporter.state = JobState.RUNNING
        if not reporter.may_go_on():
            raise KeyboardInterrupt
        function = pkgutil.resolve_name(f"trocar.workflows.{WORKFLOWS[job.workflow].function}")
        function(study, **job.arguments)


def _failure(error: Exception) -> Failure:
    if isinstance(error, TrocarError):
        log.error(error)
        return Failure(error.cause, error.remedy)
    log.error("The job has failed.", exc_info=error)
    if isinstance(error, OSError):
        return Failure(explain_os_error(error))
    return Failure(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    collect_seldom()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    (handler := logging.StreamHandler()).setFormatter(_PageFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("trocar").setLevel(logging.INFO)
    with Study(Path(sys.argv[1])) as opened:
        run_job(opened, int(sys.argv[2]))
