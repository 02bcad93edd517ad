"""The record of payments, which like the ledger only grows.

A payment is stored before its money is sent, and its outcome after. So whatever happens between
the two leaves a payment with no outcome, which counts as paid until somebody settles it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from trocar.errors import Action, InputError, NotFoundError, Remedy
from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.money import Payment, PaymentOutcome, Submission
from trocar.study.db.schema.people import Person
from trocar.study.enums import Method, Standing
from trocar.study.folder import Study
from trocar.study.pay.accounts import ARRIVED, UNRECONCILED, Account, read_accounts, sent_by_account


@dataclass(frozen=True)
class Transfer:
    """A payment to make. It is valid only while the account has been sent `after_cents` in all."""

    account: Account
    method: Method
    cents: int
    after_cents: int


@dataclass(frozen=True)
class Recorded:
    number: int
    worker: str
    method: Method
    cents: int
    currency: str
    outcome: Literal["paid", "not paid", "unknown"]
    receipt: str | None
    submission: str | None
    created_at: datetime


def reconcile(study: Study, paid: Collection[str], *, done: bool) -> list[Transfer]:
    """Record held-back pay as paid, for these workers or for "all" whose pay a backup holds.

    With `done`, the rest of what a restored study holds is owed again.
    """
    with study.db.writing() as session:
        every = [account for account in read_accounts(session) if account.submission_id is None]
        held = {a: a.unreconciled_cents if a.payee else a.owed_cents for a in every}
        if unknown := set(paid) - {"all", *(account.worker for account in every)}:
            raise NotFoundError(
                f"'{min(unknown)}' has earned nothing outside Prolific. Payments on Prolific need "
                "no reconciling, since Trocar asks Prolific about them."
            )
        transfers = [
            Transfer(account, Method.OUTSIDE, cents, account.sent_cents)
            for account, cents in held.items()
            if cents > 0 and (account.worker in paid or ("all" in paid and account.payee))
        ]
        for transfer in transfers:
            record(session, _payment(transfer, "reconciled"), by_hand=True)
        if done:
            session.execute(delete(Setting).filter_by(name=UNRECONCILED))
        return transfers


def record(session: Session, payment: Payment, *, by_hand: bool) -> None:
    """Store a payment that has been made already."""
    session.add(payment)
    session.flush()
    session.add(PaymentOutcome(payment_id=payment.id, paid=True, by_hand=by_hand))


def begin(study: Study, transfers: Sequence[Transfer], receipt: str | None) -> dict[int, Transfer]:
    """Store these as about to be sent, and give them by number.

    One is left out if its account has changed since it was planned: another command has paid it,
    its worker has withdrawn, or its submission has been returned.
    """
    with study.db.writing() as session:
        sent = sent_by_account(session, {transfer.account.worker_id for transfer in transfers})
        due = [
            transfer
            for transfer in transfers
            if sent.get(_key(transfer.account), 0) == transfer.after_cents
            and _is_payable(session, transfer.account)
        ]
        rows = [_payment(transfer, receipt) for transfer in due]
        session.add_all(rows)
    return {row.id: transfer for row, transfer in zip(rows, due, strict=True)}


def conclude(study: Study, numbers: Sequence[int], *, paid: bool) -> None:
    with study.db.writing() as session:
        session.add_all(PaymentOutcome(payment_id=n, paid=paid, by_hand=False) for n in numbers)


def settle(study: Study, numbers: Sequence[int], *, paid: bool) -> None:
    """Say what became of payments. What Prolific has confirmed can't be overruled."""
    with study.db.writing() as session:
        known = {payment.id: payment for payment in session.scalars(select(Payment))}
        for number in numbers:
            if number not in known:
                raise NotFoundError(
                    f"There is no payment {number}.", Remedy("List them", Action.LIST_PAYMENTS)
                )
            seen = select(PaymentOutcome.id).filter_by(payment_id=number, by_hand=False)
            if known[number].method in (Method.APPROVAL, Method.BONUS) and session.scalar(seen):
                raise InputError(f"Prolific has confirmed the outcome of payment {number}.")
            session.add(PaymentOutcome(payment_id=number, paid=paid, by_hand=True))


def history(study: Study) -> list[Recorded]:
    query = (
        select(Payment, Person, Submission.external_id, ARRIVED)
        .join(Person, Person.id == Payment.worker_id)
        .outerjoin(Submission, Submission.id == Payment.submission_id)
        .order_by(Payment.id)
    )
    with study.db.reading() as session:
        return [_recorded(*row) for row in session.execute(query)]


def _is_payable(session: Session, account: Account) -> bool:
    if account.submission_id and session.get_one(Submission, account.submission_id).returned:
        return False
    return session.get_one(Person, account.worker_id).standing is not Standing.WITHDRAWN


def _key(account: Account) -> tuple[int, int | None, str]:
    return account.worker_id, account.submission_id, account.currency


def _payment(transfer: Transfer, receipt: str | None) -> Payment:
    return Payment(
        worker_id=transfer.account.worker_id,
        submission_id=transfer.account.submission_id,
        method=transfer.method,
        cents=transfer.cents,
        currency=transfer.account.currency,
        receipt=receipt,
    )


def _recorded(
    payment: Payment, worker: Person, submission: str | None, arrived: bool | None
) -> Recorded:
    return Recorded(
        number=payment.id,
        worker=worker.pseudonym,
        method=payment.method,
        cents=payment.cents,
        currency=payment.currency,
        outcome="unknown" if arrived is None else "paid" if arrived else "not paid",
        receipt=payment.receipt,
        submission=submission,
        created_at=payment.created_at,
    )
