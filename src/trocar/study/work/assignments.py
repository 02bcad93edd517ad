"""An assignment in hand: showing its items, and grading and paying it at the end."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session
from sqlalchemy.orm.interfaces import ORMOption

from trocar.errors import InputError, NotAllowedError, NotFoundError
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Consent, Person
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.media.views import Part, file_of, side_of
from trocar.study.media.visibility import Audience, may_show
from trocar.study.pay import ledger, reviewed_pay
from trocar.study.people import submissions
from trocar.study.people.workers import Step, admit, attempts_left
from trocar.study.results import splits
from trocar.study.work import claims, grading, quotas, watching

FRAME_GONE = "That frame is no longer in your assignment. Reload the page to go on."

IS_UNDER_WAY = (
    (Assignment.state == State.OPEN)
    & (Assignment.expires_at > bindparam("now"))
    & select(Person.id)
    .join(Consent)
    .where(Person.id == Assignment.worker_id, Consent.version == bindparam("consent"))
    .where((Person.standing == Standing.TRAINED) | (Person.standing == Standing.QUALIFIED))
    .exists()
)
"""A condition on `Assignment`: its lease holds, and its worker may work."""

_PICTURE = (
    select(Item.digest, Item.clearance, Item.withheld)
    .join_from(Slot, Item)
    .join_from(Slot, Assignment)
    .where(Assignment.id == bindparam("assignment"), Assignment.worker_id == bindparam("worker"))
    .where(Slot.position == bindparam("position"), Item.left_id.is_(None), IS_UNDER_WAY)
)
_COUNT = (
    update(Annotation)
    .where(Annotation.slot_id.in_(bindparam("slots")))
    .values(counted_at=bindparam("at"))
)


@dataclass(frozen=True)
class Outcome:
    passed: bool
    earned_cents: int


@dataclass(frozen=True)
class Receipt:
    stage: Stage
    outcome: Outcome
    pay_waits: bool


def file_at(
    study: Study, worker_id: int, assignment_id: int, position: int, part: Part, side: int
) -> Path:
    with study.db.reading() as session:
        if (
            part is Part.IMAGE
            and not side
            and (digest := _in_hand(session, worker_id, assignment_id, position))
        ):
            return study.image_path(digest)
        assignment = unfinished(session, worker_id, assignment_id)
        slot = _slot_at(session, assignment, position)
        shown = side_of(slot.item, side, slot.swapped)
        context = part is Part.STRIP and claims.offers_context(session, assignment)
        path, shown_id = file_of(study, shown, part, context=context), shown.id
    if part is Part.VIDEO:
        watching.note_viewing(study, worker_id, shown_id)
    return path


def finish(study: Study, worker_id: int, assignment_id: int) -> Outcome:
    """Grade and pay. Finishing again gives the same outcome and changes nothing."""
    with study.db.writing() as session:
        assignment = _own(session, worker_id, assignment_id, claims.WHOLE)
        if assignment.state not in (State.PASSED, State.FAILED):
            claims.renew(session, unfinished(session, worker_id, assignment_id))
            _require_complete(session, assignment)
            grading.grade(session, assignment)
            _settle(session, assignment)
        if not assignment.pay_waits:
            return _outcome(session, assignment)
    reviewed_pay.settle(study, worker_id)
    return receipt(study, worker_id, assignment_id).outcome


def receipt(study: Study, worker_id: int, assignment_id: int) -> Receipt:
    """How an assignment that has been graded came out."""
    with study.db.reading() as session:
        assignment = _own(session, worker_id, assignment_id)
        if assignment.state not in (State.PASSED, State.FAILED):
            raise NotFoundError("That assignment has not been finished.")
        return Receipt(assignment.stage, _outcome(session, assignment), assignment.pay_waits)


def unfinished(session: StudySession, worker_id: int, assignment_id: int) -> Assignment:
    """The worker's own assignment, if they may still work on it."""
    assignment = _own(session, worker_id, assignment_id)
    admit(session, worker_id, Step.QUALIFICATION, Step.WORK)
    overdue_test = assignment.stage is Stage.QUALIFICATION and assignment.expires_at < now()
    if assignment.finished_at or overdue_test:
        raise NotAllowedError("This assignment is over. Reload the page to go on.")
    return assignment


def count_answers(session: StudySession, assignment: Assignment) -> None:
    """Count a passed assignment's annotations, wherever they hold a place in a quota."""
    slots = [slot for slot in assignment.slots if slot.in_quota]
    session.connection().execute(
        _COUNT, {"slots": [slot.id for slot in slots], "at": assignment.finished_at}
    )
    quotas.review(session, *(slot.item for slot in slots), only=assignment.task)
    splits.give_parts(session, (slot.item for slot in slots))


def _in_hand(
    session: StudySession, worker_id: int, assignment_id: int, position: int
) -> str | None:
    """The picture's digest in one query. None for a pair, or if anything needs a closer check."""
    asked = {"worker": worker_id, "assignment": assignment_id, "position": position}
    asked_now = {"now": now(), "consent": session.protocol.consent.version}
    item = session.connection().execute(_PICTURE, asked | asked_now).first()
    return item.digest if item and may_show(item, Audience.WORKERS, session.protocol) else None


def _outcome(session: Session, assignment: Assignment) -> Outcome:
    earned_cents = ledger.earned_cents(session, assignment.worker_id, assignment.id)
    return Outcome(assignment.state is State.PASSED, earned_cents)


def _require_complete(session: StudySession, assignment: Assignment) -> None:
    if assignment.stage is Stage.MAIN:
        claims.drop_withheld(session, assignment)
        if not claims.has_work(assignment):
            raise NotFoundError("No frame is left in this assignment. Reload the page to go on.")
    if unanswered := sum(slot.annotation is None for slot in assignment.slots):
        raise InputError(f"{unanswered} of the frames still need an answer.")
    watching.require_all_watched(session, assignment)


def _settle(session: StudySession, assignment: Assignment) -> None:
    worker, passed = assignment.worker, assignment.state is State.PASSED
    if assignment.stage is Stage.QUALIFICATION:
        if passed:
            worker.standing = Standing.QUALIFIED
        elif not attempts_left(session, worker.id):
            worker.standing = Standing.FAILED
    elif passed:
        count_answers(session, assignment)
    else:
        worker.standing = Standing.REVOKED
        quotas.release(session, assignment)
    if reviewed_pay.applies_to(session, assignment):
        submissions.use_up(session, assignment)
        assignment.pay_waits = True
    else:
        ledger.credit(session, assignment)


def _own(session: Session, worker_id: int, assignment_id: int, *load: ORMOption) -> Assignment:
    assignment = session.get(Assignment, assignment_id, options=load)
    if assignment is None or assignment.worker_id != worker_id:
        raise NotFoundError("You have no such assignment.")
    return assignment


def _slot_at(session: StudySession, assignment: Assignment, position: int) -> Slot:
    slot = session.scalar(select(Slot).filter_by(assignment_id=assignment.id, position=position))
    if slot is None or not may_show(slot.item, Audience.WORKERS, session.protocol):
        raise NotFoundError(FRAME_GONE)
    return slot
