"""Saving one answer. A study does this most of all, so the usual case is three ready statements.

Nothing is graded on saving, so no reply can tell a gold frame from another.
"""

from datetime import timedelta

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from trocar.dataset import Marks
from trocar.errors import InputError, NotFoundError
from trocar.study.answers import check_instruction, check_marks
from trocar.study.assignments import unfinished
from trocar.study.claims import renew
from trocar.study.folder import Study
from trocar.study.schema.base import now
from trocar.study.schema.frames import Frame
from trocar.study.schema.people import Consent, Person, Standing
from trocar.study.schema.work import Annotation, Assignment, Slot, State, Task

_RENEW = (
    update(Assignment)
    .where(Assignment.id == bindparam("assignment"), Assignment.worker_id == bindparam("worker"))
    .where(Assignment.state == State.OPEN, Assignment.expires_at > bindparam("now"))
    .where(
        select(Person.id)
        .join(Consent)
        .where(Person.id == bindparam("worker"), Consent.version == bindparam("consent"))
        .where((Person.standing == Standing.TRAINED) | (Person.standing == Standing.QUALIFIED))
        .exists()
    )
    .values(expires_at=bindparam("until"))
)
_PLACE = (
    select(Slot.id, Assignment.task, Frame.id, Frame.width, Frame.height, Annotation.id)
    .join_from(Slot, Assignment)
    .join_from(Slot, Frame)
    .outerjoin_from(Slot, Annotation)
    .where(Slot.assignment_id == bindparam("assignment"), Slot.position == bindparam("position"))
)
_ADD = insert(Annotation)
_REPLACE = update(Annotation).where(Annotation.id == bindparam("earlier"))


def save_answer(
    study: Study,
    worker_id: int,
    assignment_id: int,
    position: int,
    marks: Marks | None = None,
    instruction: str | None = None,
) -> None:
    """Store the answer for one frame, in place of any earlier one. It is on disk on return."""
    moment = now()
    lease = {
        "assignment": assignment_id,
        "worker": worker_id,
        "consent": study.protocol.consent.version,
        "now": moment,
        "until": moment + timedelta(minutes=study.protocol.rules.lease_minutes),
    }
    answer = (worker_id, assignment_id, position, marks, instruction)
    with study.db.writing(shared=True) as session:
        # Renewing locks the assignment's row, so a worker's repeated requests take turns.
        if session.connection().execute(_RENEW, lease).rowcount:
            _store(study, session, *answer)
            return
    # The lease ran out, and resuming touches the pool; or the worker must be told why not.
    with study.db.writing() as session:
        assignment = unfinished(study, session, worker_id, assignment_id)
        _store(study, session, *answer)
        renew(session, assignment, study.protocol)


def _store(
    study: Study,
    session: Session,
    worker_id: int,
    assignment_id: int,
    position: int,
    marks: Marks | None,
    instruction: str | None,
) -> None:
    connection = session.connection()
    place = connection.execute(_PLACE, {"assignment": assignment_id, "position": position}).first()
    if place is None:
        raise NotFoundError("That frame is no longer in your assignment. Reload the page to go on.")
    slot_id, task, frame_id, width, height, earlier = place
    values: dict[str, object] = {"saved_at": now()}
    if task is Task.INSTRUCTIONS:
        values["instruction"] = check_instruction(instruction or "")
    elif marks is None:
        raise InputError("The answer needs marks. An empty list means no instrument.")
    else:
        values["marks"] = check_marks(marks, study.protocol, (width, height))
    if earlier is None:
        connection.execute(
            _ADD, values | {"slot_id": slot_id, "frame_id": frame_id, "worker_id": worker_id}
        )
    else:
        connection.execute(_REPLACE, values | {"earlier": earlier})
