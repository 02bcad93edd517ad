"""What each worker has earned, has been sent, and is still owed."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.money import Identity, LedgerEntry, Payment, PaymentOutcome, Submission
from trocar.study.db.schema.people import Person
from trocar.study.enums import Method, Stage, Standing
from trocar.study.folder import Study
from trocar.study.people.tombstones import fingerprint

ARRIVED = (
    select(PaymentOutcome.paid)
    .where(PaymentOutcome.payment_id == Payment.id)
    .order_by(PaymentOutcome.id.desc())
    .limit(1)
    .scalar_subquery()
)
_SENT = ARRIVED.is_not(False)
UNRECONCILED = "unreconciled"
"""The setting in which a backup holds the id of its last ledger row."""


@dataclass(frozen=True)
class Account:
    """What a worker has earned and been sent in one currency. On Prolific, on one submission.

    `payee` is the platform's id for them, the name that they were invited by, or what they gave.
    `unreconciled_cents` were owed when the backup was made that the study was restored from.
    """

    worker_id: int
    worker: str
    platform: str | None
    payee: str | None
    currency: str
    earned_cents: int
    sent_cents: int
    submission_id: int | None = None
    submission: str | None = None
    stage: Stage | None = None
    withdrawn: bool = False
    unreconciled_cents: int = 0

    @property
    def owed_cents(self) -> int:
        return self.earned_cents - self.sent_cents


def list_accounts(study: Study) -> list[Account]:
    """Every account in the ledger, paid up or not."""
    with study.db.reading() as session:
        return read_accounts(session)


def unpaid_submissions(study: Study) -> set[str]:
    """The fingerprints of the submissions on which something is owed."""
    with study.db.reading() as session:
        owed = (
            a.submission_id for a in read_accounts(session) if a.submission_id and a.owed_cents > 0
        )
        found = (session.get_one(Submission, at) for at in owed)
        return {held.fingerprint or fingerprint(held.external_id or "") for held in found}


def hold_until_reconciled(backup: Session) -> None:
    """Make a backup hold back what is owed now, which may be paid before it is restored."""
    last = backup.scalar(select(func.max(LedgerEntry.id)))
    backup.merge(Setting(name=UNRECONCILED, value=last or 0))


def sent_on(session: Session, submission_id: int, *methods: Method, sure: bool = False) -> int:
    """The cents sent by these methods, or by any. With `sure`, only those known to have arrived."""
    own = select(func.sum(Payment.cents)).filter_by(submission_id=submission_id)
    chosen = own.where(Payment.method.in_(methods or Method))
    return session.scalar(chosen.where(ARRIVED.is_(True) if sure else _SENT)) or 0


def read_accounts(session: Session) -> list[Account]:
    key, cents = (LedgerEntry.worker_id, Submission.id, LedgerEntry.currency), LedgerEntry.cents
    backed_up = session.scalar(select(Setting.value).filter_by(name=UNRECONCILED)) or 0
    earnings = (
        select(*key, func.sum(cents), func.sum(cents).filter(LedgerEntry.id <= backed_up))
        .outerjoin(Submission, Submission.assignment_id == LedgerEntry.assignment_id)
        .group_by(*key)
        .order_by(*key)
    )
    sent = sent_by_account(session)
    people = {person.id: person for person in session.scalars(select(Person))}
    ids = {known.worker_id: known.external_id for known in session.scalars(select(Identity))}
    held = {submission.id: submission for submission in session.scalars(select(Submission))}
    return [
        _account(people[row[0]], ids.get(row[0]), held.get(row[1]), *row[2:], sent.get(row[:3]))
        for row in session.execute(earnings)
    ]


def _account(
    worker: Person,
    external_id: str | None,
    held: Submission | None,
    currency: str,
    earned_cents: int,
    earlier_cents: int | None,
    sent_cents: int | None,
) -> Account:
    return Account(
        worker_id=worker.id,
        worker=worker.pseudonym,
        platform=worker.platform,
        payee=external_id or worker.name or worker.payee,
        currency=currency,
        earned_cents=earned_cents,
        sent_cents=sent_cents or 0,
        submission_id=held.id if held else None,
        submission=held.external_id if held else None,
        stage=held.stage if held else None,
        withdrawn=worker.standing is Standing.WITHDRAWN,
        unreconciled_cents=max(0, min(earlier_cents or 0, earned_cents) - (sent_cents or 0)),
    )


def sent_by_account(
    session: Session, among: Collection[int] | None = None
) -> dict[tuple[Any, ...], int]:
    """The cents sent, by (worker id, submission id, currency), to all workers or to these."""
    to = Payment.worker_id, Payment.submission_id, Payment.currency
    sums = select(*to, func.sum(Payment.cents)).where(_SENT).group_by(*to)
    rows = session.execute(sums if among is None else sums.where(Payment.worker_id.in_(among)))
    return {row[:3]: row[3] for row in rows}
