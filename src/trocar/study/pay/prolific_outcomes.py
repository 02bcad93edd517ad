"""Recording what has happened to a submission on Prolific, whether or not Trocar asked for it."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from trocar.study.db.schema.base import now
from trocar.study.db.schema.money import Identity, Payment, Submission
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Assignment
from trocar.study.db.session import StudySession
from trocar.study.enums import Method, Role, Stage, Standing, State
from trocar.study.pay import ledger, payments
from trocar.study.pay.accounts import sent_on
from trocar.study.people import erasure, identities, submissions, tombstones
from trocar.study.people.submissions import PROLIFIC


@dataclass(frozen=True)
class Outcome:
    """A submission as Prolific has it. It has paid `approval_cents` and `bonus_cents` for it."""

    submission: str
    participant: str
    stage: Stage
    returned: bool
    approval_cents: int
    bonus_cents: int


def record(session: StudySession, outcome: Outcome) -> bool:
    """Update the payments and the ledger from an outcome. Returns whether answers were erased."""
    if (held := _held(session, outcome)) is None:
        return False
    paid = {Method.APPROVAL: outcome.approval_cents, Method.BONUS: outcome.bonus_cents}
    for method, cents in paid.items():
        sent_cents = sent_on(session, held.id, method)
        if cents > sent_cents and not (sent_cents and method is Method.APPROVAL):
            payment = Payment(worker_id=held.worker_id, submission_id=held.id, method=method)
            payment.cents, payment.currency = cents - sent_cents, session.protocol.pay.currency
            payment.receipt = "seen on Prolific"
            payments.record(session, payment, by_hand=False)
    earn_what_was_paid(session, held.id)
    return outcome.returned and not held.returned and _take_back(session, held)


def earn_what_was_paid(session: StudySession, submission_id: int) -> None:
    """Money that Prolific has paid is spent, so the ledger and the budget must have it."""
    held = session.get_one(Submission, submission_id)
    if paid_cents := sent_on(session, held.id, sure=True):
        assignment = _assignment_of(session, held)
        if (more := paid_cents - ledger.earned_cents(session, held.worker_id, assignment.id)) > 0:
            ledger.enter(session, assignment, "paid_on_prolific", more)


def _held(session: StudySession, outcome: Outcome) -> Submission | None:
    """The participant's row for this submission.

    One is added if Prolific paid but they never came.
    """
    is_it = (Submission.external_id == outcome.submission) | (
        Submission.fingerprint == tombstones.fingerprint(outcome.submission)
    )
    holders = select(Submission, Identity.external_id).where(is_it)
    holders = holders.outerjoin(Identity, Identity.worker_id == Submission.worker_id)
    for held, participant in session.execute(holders.order_by(Submission.assignment_id.is_(None))):
        if participant in (outcome.participant, None):
            return held
    if not outcome.approval_cents or tombstones.has(session, outcome.submission):
        return None
    held = Submission(external_id=outcome.submission, stage=outcome.stage, open=False)
    if tombstones.has(session, f"{PROLIFIC} {outcome.participant}"):
        nobody = Person(role=Role.WORKER, platform=PROLIFIC, standing=Standing.WITHDRAWN)
        session.add(nobody)
        session.flush()
        held.worker_id, held.external_id = nobody.id, None
        held.fingerprint = tombstones.fingerprint(outcome.submission)
    else:
        known = identities.worker_called(session, PROLIFIC, outcome.participant)
        held.worker_id = known or identities.add_worker(session, PROLIFIC, outcome.participant)
    held.touched_at = datetime.min  # It is not where the worker is now.
    session.add(held)
    session.flush()
    return held


def _assignment_of(session: StudySession, held: Submission) -> Assignment:
    """The submission's assignment. If it has none, an empty one is added for the ledger's rows."""
    if held.assignment_id is None:
        if held.open:
            submissions.take_away(session, held)
        empty = Assignment(worker_id=held.worker_id, stage=held.stage, pays_cents=0)
        empty.state, empty.expires_at, empty.finished_at = State.LAPSED, now(), now()
        session.add(empty)
        session.flush()
        held.assignment_id = empty.id
    return session.get_one(Assignment, held.assignment_id)


def _take_back(session: StudySession, held: Submission) -> bool:
    """Erase a returned submission's answers and cancel its unpaid earnings.

    Returning a submission is how people withdraw on Prolific. The result says whether it had an
    assignment.
    """
    held.returned = True
    in_hand = select(Assignment).filter_by(
        worker_id=held.worker_id, stage=held.stage, finished_at=None
    )
    assignment = session.get(Assignment, held.assignment_id) if held.assignment_id else None
    if held.open:
        assignment = session.scalar(in_hand)
        submissions.take_away(session, held)
    if assignment is None:
        return False
    earned_cents = ledger.earned_cents(session, held.worker_id, assignment.id)
    if (unpaid_cents := earned_cents - sent_on(session, held.id)) > 0:
        ledger.enter(session, assignment, ledger.RETURNED, -unpaid_cents)
    erasure.erase_assignment(session, assignment)
    return True
