"""Working through an assignment: saving each answer, then grading all of them at the end.

Nothing is graded on saving, so no reply can tell a gold frame from another.
"""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.crowd.grading import passes
from trocar.dataset import Marks
from trocar.errors import InputError, NotAllowedError, NotFoundError
from trocar.protocol import Protocol
from trocar.study import ledger, quotas
from trocar.study.answers import check_instruction, check_marks
from trocar.study.claims import renew
from trocar.study.folder import Study
from trocar.study.schema.base import now
from trocar.study.schema.people import Standing
from trocar.study.schema.work import Annotation, Assignment, Slot, State, Task
from trocar.study.workers import Step, admit, attempts_left


@dataclass(frozen=True)
class Outcome:
    passed: bool
    earned_cents: int


def frame_image(study: Study, worker_id: int, assignment_id: int, position: int) -> Path:
    with study.db.reading() as session:
        assignment = _unfinished(study, session, worker_id, assignment_id)
        return study.image_path(_slot(session, assignment, position).frame)


def save_answer(
    study: Study,
    worker_id: int,
    assignment_id: int,
    position: int,
    marks: Marks | None = None,
    instruction: str | None = None,
) -> None:
    """Store the answer for one frame, in place of any earlier one."""
    with study.db.writing() as session:
        assignment = _unfinished(study, session, worker_id, assignment_id)
        slot = _slot(session, assignment, position)
        answer = slot.annotation or Annotation(frame_id=slot.frame_id, worker_id=worker_id)
        if assignment.task is Task.INSTRUCTIONS:
            answer.instruction = check_instruction(instruction or "")
        elif marks is None:
            raise InputError("The answer needs marks. An empty list means no instrument.")
        else:
            answer.marks = check_marks(marks, study.protocol, slot.frame.size)
        answer.saved_at = now()
        slot.annotation = answer
        renew(session, assignment, study.protocol)


def finish(study: Study, worker_id: int, assignment_id: int) -> Outcome:
    """Grade and pay. Finishing again gives the same outcome and changes nothing."""
    with study.db.writing() as session:
        assignment = _own(session, worker_id, assignment_id)
        if assignment.state not in (State.PASSED, State.FAILED):
            renew(session, _unfinished(study, session, worker_id, assignment_id), study.protocol)
            _grade(assignment, study.protocol)
            _settle(study, session, assignment)
        earned_cents = ledger.earned_cents(session, worker_id, assignment.id)
        return Outcome(assignment.state is State.PASSED, earned_cents)


def _grade(assignment: Assignment, protocol: Protocol) -> None:
    if unanswered := sum(slot.annotation is None for slot in assignment.slots):
        raise InputError(f"{unanswered} of the frames still need an answer.")
    tips_only = assignment.task is Task.MARKS and protocol.rules.gold_keypoints == "tips"
    for slot in assignment.slots:
        if slot.graded and slot.annotation:
            marks, reference = slot.annotation.marks or (), slot.frame.reference or ()
            slot.passed = passes(marks, reference, protocol, slot.frame.size, tips_only=tips_only)
    passed = all(slot.passed for slot in assignment.slots if slot.graded)
    assignment.state = State.PASSED if passed else State.FAILED
    assignment.finished_at = now()


def _settle(study: Study, session: Session, assignment: Assignment) -> None:
    worker, passed = assignment.worker, assignment.state is State.PASSED
    if assignment.task is Task.QUALIFICATION:
        if passed:
            worker.standing = Standing.QUALIFIED
        elif not attempts_left(study, session, worker.id):
            worker.standing = Standing.FAILED
    elif passed:
        for slot in assignment.slots:
            if slot.in_quota and slot.annotation:
                slot.annotation.counted_at = assignment.finished_at
                quotas.review(session, study.protocol, slot.frame)
    else:
        worker.standing = Standing.REVOKED
        quotas.release(session, assignment)
    ledger.credit(session, assignment, study.protocol)


def _own(session: Session, worker_id: int, assignment_id: int) -> Assignment:
    assignment = session.get(Assignment, assignment_id)
    if assignment is None or assignment.worker_id != worker_id:
        raise NotFoundError("You have no such assignment.")
    return assignment


def _unfinished(study: Study, session: Session, worker_id: int, assignment_id: int) -> Assignment:
    assignment = _own(session, worker_id, assignment_id)
    admit(study, session, worker_id, Step.QUALIFICATION, Step.WORK)
    overdue_test = assignment.task is Task.QUALIFICATION and assignment.expires_at < now()
    if assignment.finished_at or overdue_test:
        raise NotAllowedError("This sitting is over. Reload the page to go on.")
    return assignment


def _slot(session: Session, assignment: Assignment, position: int) -> Slot:
    slot = session.scalar(select(Slot).filter_by(assignment_id=assignment.id, position=position))
    if slot is None:
        raise NotFoundError("That frame is no longer in your assignment. Reload the page to go on.")
    return slot
