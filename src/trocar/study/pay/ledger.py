"""What workers have earned, in whole cents, and the budget that it must stay within."""

from sqlalchemy import bindparam, exists, func, select, true, union_all
from sqlalchemy.orm import Session, aliased

from trocar.protocol import Protocol
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Assignment
from trocar.study.db.session import StudySession, Version
from trocar.study.enums import Stage, Standing, State
from trocar.study.people import submissions
from trocar.study.work import quotas

SPENT = "This study has no more paid work for now. Thank you for coming."
RETURNED = "returned"

_REVERSAL = aliased(LedgerEntry)
_UNREVERSED = select(LedgerEntry.reason).where(
    ~exists().where(
        _REVERSAL.assignment_id == LedgerEntry.assignment_id, _REVERSAL.reason == RETURNED
    )
)
"""The reasons of the rows that have not been reversed."""
_HAS_BONUS = _UNREVERSED.filter_by(worker_id=Assignment.worker_id, reason="first_bonus").exists()
_PROMISES = union_all(
    *(
        select(Assignment.protocol_version, func.sum(Assignment.pays_cents))
        .add_columns(func.count().filter((Assignment.stage == Stage.MAIN) & ~_HAS_BONUS))
        .where(unpaid)
        .group_by(Assignment.protocol_version)
        for unpaid in (Assignment.finished_at.is_(None), Assignment.pay_waits == true())
    )
)
"""By version of the protocol, the cents and the first bonuses that are yet to be earned."""
_ALL_EARNED = select(func.sum(LedgerEntry.cents))
_IS_OWN = LedgerEntry.worker_id == bindparam("worker")
_FOR_ASSIGNMENT = LedgerEntry.assignment_id == bindparam("assignment")
_EARNED = _ALL_EARNED.where(_IS_OWN, LedgerEntry.reason != bindparam("but"))
_EARNED_FOR = _EARNED.where(_FOR_ASSIGNMENT)
_OWN_UNREVERSED = _UNREVERSED.where(_IS_OWN)
_REASONS = select(LedgerEntry.reason).where(_FOR_ASSIGNMENT)


def is_pro_rata(worker: Person) -> bool:
    """Whether a short assignment pays this worker less. Prolific always pays its full reward."""
    return worker.platform != submissions.PROLIFIC


def price_cents(version: Version, worker: Person, task_id: str | None, items: int) -> int:
    """A short assignment pays pro rata, rounded up. With no task, it is the qualification."""
    pay = version.protocol.pay
    if task_id is None:
        return pay.qualification_cents
    task = version.tasks[task_id]
    if not is_pro_rata(worker):
        return max(task.assignment_cents, pay.assignment_cents)
    return -(-task.assignment_cents * items // task.items_per_assignment)


def with_fee(cents: int, protocol: Protocol) -> int:
    return -(-cents * (100 + protocol.pay.fee_percent) // 100)


def within_budget(session: StudySession, and_cents: int = 0) -> bool:
    """Whether the budget would hold if all that is promised were earned, plus `and_cents`."""
    if (budget_cents := session.protocol.pay.budget_cents) is None:
        return not session.protocol.is_paid
    promised = sum(
        cents + bonuses * session.version(number).protocol.pay.first_bonus_cents
        for number, cents, bonuses in session.execute(_PROMISES).all()
    )
    earned = session.scalar(_ALL_EARNED) or 0
    return with_fee(earned + promised + and_cents, session.protocol) <= budget_cents


def affords_a_newcomer(session: StudySession, worker: Person) -> bool:
    """Whether the budget has room for their test, and for the assignment that they would get."""
    pay, cents = session.protocol.pay, 0
    for task in session.tasks.values():
        if work := len(quotas.open_to(session, task, worker.id)):
            price = price_cents(session.in_force, worker, task.id, work + task.gold_per_assignment)
            cents = price + pay.first_bonus_cents
            break
    return within_budget(session, pay.qualification_cents + cents)


def credit(session: StudySession, assignment: Assignment, cents: int | None = None) -> None:
    """Enter what a finished assignment has yet to earn, on the terms that it was claimed under.

    `cents` takes the place of its price.
    """
    submissions.use_up(session, assignment)
    pay, worker = session.version(assignment.protocol_version).protocol.pay, assignment.worker
    had = set(session.scalars(_OWN_UNREVERSED, {"worker": worker.id}))
    price = assignment.pays_cents if cents is None else cents
    due = price - earned_cents(session, worker.id, assignment.id, but="first_bonus")
    amounts = {}
    if assignment.stage is Stage.QUALIFICATION:
        if worker.standing is not Standing.TRAINED and "qualification" not in had:
            amounts["qualification"] = due
    elif assignment.state is State.PASSED or pay.pay_failed_gold:
        amounts["assignment"] = due
        if "first_bonus" not in had and cents != 0:
            amounts["first_bonus"] = pay.first_bonus_cents
    for reason, amount in amounts.items():
        if amount > 0:
            enter(session, assignment, reason, amount)


def enter(session: StudySession, assignment: Assignment, reason: str, cents: int) -> None:
    """Add a ledger row. If the assignment has a row for this reason, it becomes a correction."""
    if reason in (reasons := session.scalars(_REASONS, {"assignment": assignment.id}).all()):
        reason = f"correction {len(reasons)}"
    row = LedgerEntry(worker_id=assignment.worker_id, assignment_id=assignment.id, reason=reason)
    row.cents, row.currency = cents, session.protocol.pay.currency
    session.add(row)


def earned_cents(
    session: Session, worker_id: int, assignment_id: int | None = None, but: str = ""
) -> int:
    """What a worker has earned, in all or for one assignment, leaving out the reason `but`."""
    asked = {"worker": worker_id, "assignment": assignment_id, "but": but}
    return session.scalar(_EARNED if assignment_id is None else _EARNED_FOR, asked) or 0
