"""What workers have earned, in whole cents."""

import math

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trocar.protocol import Protocol
from trocar.study.schema import Assignment, LedgerEntry, State, Task


def price_cents(assignment: Assignment, protocol: Protocol) -> int:
    """What finishing earns: pro rata for a short assignment, rounded up. The test is unpaid."""
    if assignment.task is Task.QUALIFICATION:
        return 0
    full = protocol.rules.frames_per_assignment
    return math.ceil(protocol.pay.assignment_cents * min(len(assignment.slots), full) / full)


def credit(session: Session, assignment: Assignment, protocol: Protocol) -> None:
    """Enter the pay for a finished assignment, with the bonus if it is the worker's first."""
    pay = protocol.pay
    if assignment.task is Task.QUALIFICATION:
        return
    if assignment.state is State.FAILED and not pay.pay_failed_gold:
        return
    amounts = {"assignment": price_cents(assignment, protocol)}
    if not session.scalar(select(LedgerEntry.id).filter_by(worker_id=assignment.worker_id)):
        amounts["first_bonus"] = pay.first_bonus_cents
    session.add_all(
        LedgerEntry(
            worker_id=assignment.worker_id,
            assignment_id=assignment.id,
            reason=reason,
            cents=cents,
            currency=pay.currency,
        )
        for reason, cents in amounts.items()
    )


def earned_cents(session: Session, worker_id: int, assignment_id: int | None = None) -> int:
    """In all, or for one assignment."""
    query = select(func.sum(LedgerEntry.cents)).where(LedgerEntry.worker_id == worker_id)
    if assignment_id is not None:
        query = query.where(LedgerEntry.assignment_id == assignment_id)
    return session.scalar(query) or 0
