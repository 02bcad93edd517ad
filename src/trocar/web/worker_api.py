"""The JSON API of a worker's pages.

Anybody without a worker's pass gets 403, as does a worker who is not at the right step. Another
worker's assignment is 404.
"""

from fastapi import APIRouter, Response

from trocar.study import assignments, claims, workers
from trocar.study.schema.work import Slot
from trocar.web.access import Number, TheStudy, WorkerId
from trocar.web.bodies import Agreed, Answer, AssignmentToDo, FrameToAnswer
from trocar.web.pages import frame_response

router = APIRouter(prefix="/api")


@router.get("/progress")
def progress(study: TheStudy, worker_id: WorkerId) -> workers.Progress:
    return workers.progress(study, worker_id)


@router.post("/consent", status_code=204)
def give_consent(study: TheStudy, worker_id: WorkerId, agreed: Agreed) -> None:
    workers.give_consent(study, worker_id, agreed.version)


@router.post("/training", status_code=204)
def finish_training(study: TheStudy, worker_id: WorkerId) -> None:
    workers.finish_training(study, worker_id)


@router.post("/assignments")
def claim(study: TheStudy, worker_id: WorkerId) -> AssignmentToDo | None:
    """The assignment in hand, or a new one. Null says that there is no work."""
    if (assignment := claims.claim(study, worker_id)) is None:
        return None
    url = f"/api/assignments/{assignment.id}"
    return AssignmentToDo(
        url=url,
        task=assignment.task,
        pays_cents=assignment.pays_cents,
        frames=[_frame_to_answer(url, slot) for slot in assignment.slots],
    )


@router.get("/assignments/{assignment_id}/frames/{position}")
def frame_image(
    study: TheStudy, worker_id: WorkerId, assignment_id: Number, position: Number
) -> Response:
    return frame_response(assignments.frame_image(study, worker_id, assignment_id, position))


@router.put("/assignments/{assignment_id}/frames/{position}", status_code=204)
def save_answer(
    study: TheStudy, worker_id: WorkerId, assignment_id: Number, position: Number, answer: Answer
) -> None:
    assignments.save_answer(
        study, worker_id, assignment_id, position, answer.marks, answer.instruction
    )


@router.post("/assignments/{assignment_id}/finish")
def finish(study: TheStudy, worker_id: WorkerId, assignment_id: Number) -> assignments.Outcome:
    return assignments.finish(study, worker_id, assignment_id)


def _frame_to_answer(assignment_url: str, slot: Slot) -> FrameToAnswer:
    return FrameToAnswer(
        url=f"{assignment_url}/frames/{slot.position}",
        width=slot.frame.width,
        height=slot.frame.height,
        marks=slot.annotation.marks if slot.annotation else None,
        instruction=slot.annotation.instruction if slot.annotation else None,
    )
