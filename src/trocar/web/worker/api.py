"""The JSON API of a worker's pages.

Anybody without a worker's pass gets 403, as does a worker who is not at the right step. Another
worker's assignment is 404.
"""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response

from trocar.money import format_money
from trocar.protocol import Protocol
from trocar.protocol.questions import QUALIFICATION
from trocar.study.people import workers
from trocar.study.work import assignments, claims, practice, saving
from trocar.web.access import Number, TheStudy, WorkerId
from trocar.web.bodies import (
    Agreed,
    Answered,
    AssignmentToDo,
    FrameToAnswer,
    Payee,
    proposing,
    to_answer,
)
from trocar.web.files import WhichSide, file_response, part_asked

router = APIRouter(prefix="/api")


@router.get("/progress")
def progress(study: TheStudy, worker_id: WorkerId) -> workers.Progress:
    return workers.progress(study, worker_id)


@router.post("/consent", status_code=204)
def give_consent(study: TheStudy, worker_id: WorkerId, agreed: Agreed) -> None:
    if agreed.payee is not None:
        workers.give_payee(study, worker_id, agreed.payee)
    workers.give_consent(study, worker_id, agreed.version)


@router.post("/payee", status_code=204)
def give_payee(study: TheStudy, worker_id: WorkerId, given: Payee) -> None:
    workers.give_payee(study, worker_id, given.payee)


@router.post("/training", status_code=204)
def finish_training(study: TheStudy, worker_id: WorkerId) -> None:
    workers.finish_training(study, worker_id)


@router.get("/practice")
def practice_frames(study: TheStudy, worker_id: WorkerId) -> list[FrameToAnswer]:
    """Practice is optional, and no answer to it is stored."""
    unanswered = _unanswered(study.protocol)
    return [
        to_answer(f"/api/practice/{f.id}", f.view, questions=f.questions, **unanswered)
        for f in practice.practice_frames(study, worker_id)
    ]


@router.get("/practice/{frame_id}")
@router.get("/practice/{frame_id}/clip")
@router.get("/practice/{frame_id}/video")
def practice_file(
    request: Request, study: TheStudy, worker_id: WorkerId, frame_id: Number, side: WhichSide = 0
) -> Response:
    path = practice.practice_file(study, worker_id, frame_id, part_asked(request), side)
    return file_response(request, path)


@router.post("/practice/{frame_id}")
def check_practice(
    study: TheStudy, worker_id: WorkerId, frame_id: Number, body: Answered
) -> dict[str, Any]:
    return practice.check(study, worker_id, frame_id, body.answers)


@router.post("/assignments")
def claim(study: TheStudy, worker_id: WorkerId) -> AssignmentToDo | None:
    """The worker's unfinished assignment, or else a new one. It is null if there is no work."""
    if (assignment := claims.claim(study, worker_id)) is None:
        return None
    url, unanswered = f"/api/assignments/{assignment.id}", _unanswered(assignment.protocol)
    frames = [
        to_answer(
            f"{url}/frames/{place.position}",
            place.view,
            about=place.about,
            questions=place.questions,
            **{**unanswered, **place.answers, **proposing(place.proposal)},
        )
        for place in assignment.places
    ]
    return AssignmentToDo(
        url=url,
        task=assignment.task or QUALIFICATION,
        pays_cents=assignment.pays_cents,
        pays=format_money(assignment.pays_cents, assignment.protocol.pay.currency),
        frames=frames,
    )


@router.get("/assignments/{assignment_id}/frames/{position}")
@router.get("/assignments/{assignment_id}/frames/{position}/clip")
@router.get("/assignments/{assignment_id}/frames/{position}/video")
def assignment_file(
    request: Request,
    study: TheStudy,
    worker_id: WorkerId,
    assignment_id: Number,
    position: Number,
    side: WhichSide = 0,
) -> Response:
    path = assignments.file_at(study, worker_id, assignment_id, position, part_asked(request), side)
    return file_response(request, path)


@router.put("/assignments/{assignment_id}/frames/{position}", status_code=204)
async def save_answer(
    request: Request, worker_id: WorkerId, assignment_id: Number, position: Number, body: Answered
) -> None:
    save = saving.Save(worker_id, assignment_id, position, body.answers)
    await asyncio.wrap_future(request.app.state.saver.submit(save))
    request.app.state.arrivals.note_save(worker_id)


@router.post("/assignments/{assignment_id}/finish")
def finish(study: TheStudy, worker_id: WorkerId, assignment_id: Number) -> assignments.Outcome:
    return assignments.finish(study, worker_id, assignment_id)


def _unanswered(protocol: Protocol) -> dict[str, Any]:
    return dict.fromkeys(question.id for question in protocol.all_questions)
