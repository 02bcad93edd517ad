"""A worker's pages. Anybody without a worker's pass gets 403."""

from fastapi import APIRouter, Request, Response

from trocar.questions import asks_screened
from trocar.study.folder import Study
from trocar.study.people import workers
from trocar.study.people.workers import Step
from trocar.study.work import assignments, grading, practice, readiness
from trocar.web.access import Number, TheStudy, WorkerId
from trocar.web.bodies import to_answer
from trocar.web.files import WhichSide, file_response, part_asked
from trocar.web.pages import render

router = APIRouter()


@router.get("/work")
def current_step(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """The page for the step that this worker has reached."""
    progress = workers.progress(study, worker_id)
    match progress.step:
        case step if step in workers.ENDED:
            return _ended(request, study, worker_id, progress)
        case _ if reason := workers.why_closed(study, worker_id):
            return _closed(request, progress, reason)
        case Step.CONSENT:
            pro_rata = workers.is_paid_pro_rata(study, worker_id)
            return render(
                request,
                "worker/consent.html",
                progress=progress,
                pro_rata=pro_rata,
                is_screened=asks_screened(study.protocol),
            )
        case Step.TRAINING:
            return training(request, study, worker_id)
    return render(
        request,
        "worker/work.html",
        progress=progress,
        lessons=practice.lessons(study, worker_id),
        advice=_advice(study, worker_id, progress),
    )


@router.get("/work/{assignment_id}")
def finished(
    request: Request, study: TheStudy, worker_id: WorkerId, assignment_id: Number
) -> Response:
    """The result of an assignment. Unlike /work, it claims no new work when it is reloaded."""
    progress = workers.progress(study, worker_id)
    if progress.step in workers.ENDED:
        return _ended(request, study, worker_id, progress)
    return render(
        request,
        "worker/finished.html",
        progress=progress,
        receipt=assignments.receipt(study, worker_id, assignment_id),
        advice=_advice(study, worker_id, progress),
    )


@router.get("/payee")
def payee_page(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """For a worker who came by the open link before the work was paid."""
    return render(request, "worker/payee.html", progress=workers.progress(study, worker_id))


@router.get("/practice")
def practice_page(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """For a worker who has consented, and has not failed or been revoked."""
    progress = workers.progress(study, worker_id)
    return render(
        request,
        "worker/practice.html",
        progress=progress,
        lessons=practice.lessons(study, worker_id),
    )


@router.get("/training")
def training(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """For a worker who has consented, and has not failed or been revoked."""
    examples = practice.examples(study, worker_id)
    return render(
        request,
        "worker/training.html",
        lessons=practice.lessons(study, worker_id),
        examples=[(e, to_answer(f"/training/{e.id}", e.view, questions=[])) for e in examples],
        test_frames=readiness.qualification_length(study),
        progress=workers.progress(study, worker_id),
    )


@router.get("/training/{frame_id}")
@router.get("/training/{frame_id}/video")
def training_file(
    request: Request, study: TheStudy, worker_id: WorkerId, frame_id: Number, side: WhichSide = 0
) -> Response:
    path = practice.training_file(study, worker_id, frame_id, part_asked(request), side)
    return file_response(request, path)


def _advice(study: Study, worker_id: int, progress: workers.Progress) -> list[str]:
    unqualified = progress.step in (Step.QUALIFICATION, Step.FAILED)
    return grading.advice(study, worker_id) if unqualified else []


def _ended(request: Request, study: Study, worker_id: int, progress: workers.Progress) -> Response:
    advice = _advice(study, worker_id, progress)
    return render(request, "worker/ended.html", progress=progress, advice=advice)


def _closed(request: Request, progress: workers.Progress, reason: str) -> Response:
    return render(request, "worker/closed.html", 403, progress=progress, reason=reason)
