"""Handing out assignments, and taking back those that were abandoned."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from trocar.protocol import Protocol
from trocar.study import ledger, quotas, readiness, submissions
from trocar.study.folder import Study
from trocar.study.schema.base import now
from trocar.study.schema.people import Person, Standing
from trocar.study.schema.work import Assignment, Slot, State, Task
from trocar.study.workers import Step, admit


def claim(study: Study, worker_id: int) -> Assignment | None:
    """The worker's unfinished assignment, else a new one, else None: there is no work."""
    with study.db.writing() as session:
        worker = admit(study, session, worker_id, Step.QUALIFICATION, Step.WORK)
        _lapse_overdue(session)
        assignment = _resume(session, worker_id, study.protocol) or _compose(study, session, worker)
        if assignment is None:
            return None
        session.flush()
        with_slots = selectinload(Assignment.slots).options(
            selectinload(Slot.frame), selectinload(Slot.annotation)
        )
        return session.get(Assignment, assignment.id, options=[with_slots], populate_existing=True)


def renew(session: Session, assignment: Assignment, protocol: Protocol) -> None:
    """Extend the lease. A worker who comes back late keeps every answer that they gave.

    Unanswered frames that others have filled meanwhile are dropped. Answered ones are paid for,
    but not counted, so that no frame goes over its quota.
    """
    if assignment.state is State.LAPSED:
        quotas.retake(session, assignment)
        assignment.slots = [s for s in assignment.slots if s.graded or s.in_quota or s.annotation]
        shorter = ledger.price_cents(
            protocol, assignment.worker, assignment.task, len(assignment.slots)
        )
        assignment.pays_cents = min(assignment.pays_cents, shorter)
    assignment.state = State.OPEN
    assignment.expires_at = now() + timedelta(minutes=protocol.rules.lease_minutes)


def _lapse_overdue(session: Session) -> None:
    overdue = select(Assignment).where(
        Assignment.state == State.OPEN, Assignment.expires_at < now()
    )
    for assignment in session.scalars(overdue):
        quotas.release(session, assignment)
        assignment.state = State.LAPSED
        # Begun work can be resumed, and keeps its share of the budget. The test is one sitting,
        # so it starts afresh. Being ungraded, it has cost no attempt.
        if assignment.task is Task.QUALIFICATION or not any(s.annotation for s in assignment.slots):
            assignment.finished_at = now()
            assignment.slots = [slot for slot in assignment.slots if slot.graded]


def _resume(session: Session, worker_id: int, protocol: Protocol) -> Assignment | None:
    assignment = session.scalar(select(Assignment).filter_by(worker_id=worker_id, finished_at=None))
    if assignment is None:
        return None
    renew(session, assignment, protocol)
    if assignment.task is Task.QUALIFICATION or any(not s.graded for s in assignment.slots):
        return assignment
    assignment.state, assignment.finished_at = State.LAPSED, now()
    return None


def _compose(study: Study, session: Session, worker: Person) -> Assignment | None:
    protocol, rules = study.protocol, study.protocol.rules
    readiness.require_ready(session, protocol)
    if not submissions.may_start(session, worker):
        return None
    own = Assignment.worker_id == worker.id
    rng = study.rng(worker.id, session.scalar(select(func.count(Assignment.id)).where(own)))
    seen = set(session.scalars(select(Slot.frame_id).join(Assignment).where(own)))
    length, gold = rules.frames_per_assignment, rules.gold_per_assignment
    if worker.standing is Standing.TRAINED:
        test = readiness.qualification_frames(session, protocol, seen, rng)
        task, work, graded = Task.QUALIFICATION, [], [frame.id for _, frame in test if frame]
    elif work := quotas.lease(session, Task.MARKS, worker.id, length - gold):
        task, graded = Task.MARKS, readiness.gold_frames(session, protocol, seen, rng, work)
    elif work := quotas.lease(session, Task.INSTRUCTIONS, worker.id, length):
        task, graded = Task.INSTRUCTIONS, []
    else:
        return None
    order = rng.sample(work + graded, len(work + graded))
    slots = [
        Slot(position=at, frame_id=frame, graded=frame in graded, in_quota=frame in work)
        for at, frame in enumerate(order)
    ]
    cents = ledger.price_cents(protocol, worker, task, len(slots))
    assignment = Assignment(worker_id=worker.id, task=task, pays_cents=cents, slots=slots)
    renew(session, assignment, protocol)
    session.add(assignment)
    if ledger.within_budget(session, protocol):
        return assignment
    quotas.release(session, assignment)
    session.delete(assignment)
    return None
