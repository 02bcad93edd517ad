"""A worker's pages. Anybody without a worker's pass gets 403."""

from fastapi import APIRouter, Request, Response

from trocar.study import readiness, workers
from trocar.study.folder import Study
from trocar.study.workers import Step
from trocar.web.access import TheStudy, WorkerId
from trocar.web.pages import Figure, catalogue_figures, frame_response, lesson_figure, render

router = APIRouter()


@router.get("/work")
def current_step(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """The page for wherever this worker stands."""
    progress = workers.progress(study, worker_id)
    match progress.step:
        case Step.FAILED | Step.REVOKED:
            return render(request, "ended.html", progress=progress)
        case Step.CONSENT if readiness.missing(study):
            return render(request, "message.html", 403, message=readiness.NOT_OPEN)
        case Step.CONSENT:
            return render(request, "consent.html")
        case Step.TRAINING:
            return training(request, study, worker_id)
    guides = _lessons(study, worker_id) | catalogue_figures(study.protocol)
    return render(request, "work.html", progress=progress, guides=guides)


@router.get("/training")
def training(request: Request, study: TheStudy, worker_id: WorkerId) -> Response:
    """Open from consent on, until the worker is out."""
    return render(
        request,
        "training.html",
        lessons=_lessons(study, worker_id),
        drawings=catalogue_figures(study.protocol),
        first_time=workers.progress(study, worker_id).step is Step.TRAINING,
    )


@router.get("/training/{instrument_id}")
def training_image(study: TheStudy, worker_id: WorkerId, instrument_id: str) -> Response:
    return frame_response(workers.lesson_image(study, worker_id, instrument_id))


def _lessons(study: Study, worker_id: int) -> dict[str, Figure]:
    return {
        name: lesson_figure(study.protocol.instrument(name), frame)
        for name, frame in workers.lessons(study, worker_id).items()
    }
