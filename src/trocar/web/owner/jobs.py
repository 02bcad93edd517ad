"""The pages that list, cancel and restart jobs."""

import math

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from trocar.errors import NotAllowedError
from trocar.study import jobs
from trocar.study.monitoring import alerts
from trocar.web.access import Number, TheStudy
from trocar.web.owner.forms import job, owner_router
from trocar.web.owner.steps import steps_of
from trocar.web.staff.menu import ROWS_A_PAGE, PageNumber, render_staff
from trocar.workflows.jobs import WORKFLOWS

router = owner_router()

LINES_SHOWN = 15
_PAGES_AFTER = {
    "prepare_video": "/staff/videos",
    "unpack": "/owner/add",
    "transcript": "/expert/instructions",
    "report": "/owner/results",
    "export": "/owner/results",
    "release": "/owner/results",
    "check": "/owner/upkeep",
    "backup": "/owner/upkeep",
    "prolific": "/owner/people",
    "sync": "/owner/people",
    "pay": "/owner/pay",
    "train": "/owner/models",
    "evaluate": "/owner/models",
    "release_model": "/owner/results",
    "propose": "/staff",
    "segment": "/expert/masks",
    "transcribe": "/expert/instructions",
    "judge": "/owner/people",
    "instruct": "/owner/models",
    "track": "/owner/models",
}
"""The page that shows each job's results. Any other job leads to the home page."""


@router.get("/owner/jobs")
def list_jobs(request: Request, study: TheStudy, page: PageNumber = 1) -> Response:
    return render_staff(
        request,
        "owner/jobs.html",
        jobs=jobs.list_jobs(study, ROWS_A_PAGE, (page - 1) * ROWS_A_PAGE),
        workflows=WORKFLOWS,
        withheld=alerts.privacy_alert(study),
        page=page,
        pages=math.ceil(jobs.count_jobs(study) / ROWS_A_PAGE),
    )


@router.post("/owner/jobs/recut")
def recut(request: Request) -> Response:
    job(request, "recut")
    return RedirectResponse("/owner/jobs", 303)


@router.get("/owner/jobs/{job_id}")
def job_page(request: Request, study: TheStudy, job_id: Number) -> Response:
    found = jobs.get_job(study, job_id)
    said = [] if found.failure else jobs.read_log(study, job_id).splitlines()[-LINES_SHOWN:]
    after = _PAGES_AFTER.get(found.workflow, "/owner/home")
    if found.workflow == "unpack" and not (first := steps_of(study)[0]).is_done:
        after = first.url
    return render_staff(
        request, "owner/job.html", job=found, workflows=WORKFLOWS, said=said, after=after
    )


@router.post("/owner/jobs/{job_id}/cancel")
def cancel(study: TheStudy, job_id: Number) -> Response:
    jobs.ask_to_cancel(study, job_id)
    return RedirectResponse(f"/owner/jobs/{job_id}", 303)


@router.post("/owner/jobs/{job_id}/again")
def again(request: Request, study: TheStudy, job_id: Number) -> Response:
    """Start a job again, from where it stopped. A payment must be confirmed anew on its page."""
    if (first := jobs.get_job(study, job_id)).workflow == "pay":
        raise NotAllowedError("See what is still owed, on the page Pay.")
    return RedirectResponse(job(request, first.workflow, **first.arguments).url, 303)


@router.get("/owner/jobs/{job_id}/log")
def read_log(study: TheStudy, job_id: Number) -> Response:
    return PlainTextResponse(jobs.read_log(study, jobs.get_job(study, job_id).id) or "It is empty.")
