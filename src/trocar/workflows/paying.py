"""Paying workers: through Prolific, or by a payout sheet that the lab pays from."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pandas as pd

from trocar.errors import Action, InputError, Remedy, TrocarError
from trocar.formats.table import write_table
from trocar.money import to_units
from trocar.progress import track
from trocar.recruit import prolific
from trocar.study.enums import Method
from trocar.study.folder import PAYOUTS, Study
from trocar.study.opening import StudyLike, use_study
from trocar.study.pay import payments, prolific_outcomes
from trocar.study.pay.payments import Recorded, Transfer
from trocar.study.people import completion_codes, prolific_listing
from trocar.workflows.pay_plan import Plan, plan_payments

__all__ = [
    "Paid",
    "Plan",
    "history",
    "pay",
    "pay_confirmed",
    "plan_payments",
    "reconcile",
    "settle",
]


@dataclass
class Paid:
    """What `pay` did. What it did not get to is still owed, and in the next plan."""

    transfers: list[Transfer] = field(default_factory=list)
    sheet: Path | None = None
    problems: list[str] = field(default_factory=list)


def pay(study: StudyLike, plan: Plan) -> Paid:
    """Make the plan's transfers and no others, leaving out any that has been made since."""
    paid = Paid()
    with use_study(study) as opened:
        _pay_by_sheet(opened, [t for t in plan.transfers if t.method is Method.SHEET], paid)
        if remote := [t for t in plan.transfers if t.method is not Method.SHEET]:
            _pay_through_prolific(opened, remote, paid)
    return paid


def pay_confirmed(study: StudyLike, totals_cents: dict[str, int]) -> Paid:
    """Pay what is owed, if it comes to the totals that the owner saw. A job stores only those."""
    plan = plan_payments(study)
    if plan.totals_cents != totals_cents:
        raise InputError("What is owed has changed since it was confirmed. Nobody was paid.")
    if (paid := pay(study, plan)).problems:
        raise TrocarError(
            " ".join(paid.problems), Remedy("See what was paid", Action.LIST_PAYMENTS)
        )
    return paid


def history(study: StudyLike) -> list[Recorded]:
    """Every payment that was ever begun, oldest first."""
    with use_study(study) as opened:
        return payments.history(opened)


def settle(study: StudyLike, numbers: Sequence[int], *, paid: bool) -> None:
    """Record what became of these payments. One that was not paid is owed again."""
    with use_study(study) as opened:
        payments.settle(opened, numbers, paid=paid)


def reconcile(study: StudyLike, *, paid: Sequence[str] = (), done: bool = False) -> list[Transfer]:
    """Record that what is held back from these workers was paid without this study knowing.

    `paid` has their pseudonyms, or "all" for everybody whose pay a restored study holds. `done`
    says that nobody else has been paid since the backup, so that the rest is owed again.
    """
    with use_study(study) as opened:
        return payments.reconcile(opened, paid, done=done)


def _pay_by_sheet(study: Study, transfers: list[Transfer], paid: Paid) -> None:
    name = f"{PAYOUTS}/{datetime.now(UTC):%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}.csv"
    if not (begun := payments.begin(study, transfers, name)):
        return
    path = study.folder / name
    try:
        write_table(path, pd.DataFrame([_row(study, *payment) for payment in begun.items()]))
    except OSError as error:
        payments.conclude(study, list(begun), paid=False)
        raise InputError(f"{path} can't be written: {error.strerror}. Nobody was paid.") from None
    payments.conclude(study, list(begun), paid=True)
    paid.sheet = path
    paid.transfers += begun.values()


def _row(study: Study, number: int, transfer: Transfer) -> dict[str, object]:
    account = transfer.account
    _, ending = completion_codes.ending_of(study, account.worker_id)
    return {
        "payment": number,
        "worker": account.worker,
        "payee": account.payee,
        "amount": str(to_units(transfer.cents)),
        "currency": account.currency,
        "code": ending and completion_codes.own_code(study, ending, account.worker_id),
    }


def _pay_through_prolific(study: Study, transfers: list[Transfer], paid: Paid) -> None:
    """Go on past a refusal. Stop at any other failure, so that at most one payment is in doubt."""
    listed = prolific_listing.load(study)
    study_ids = {stage: at for at, stage in listed.stages.items()} if listed else {}
    with prolific.Prolific(study.folder) as api:
        for transfer in track(transfers, "Paying through Prolific"):
            account = transfer.account
            assert account.stage, "a plan holds back what has no submission"
            try:
                if _send(study, transfer, *_prepare(api, study_ids[account.stage], transfer)):
                    paid.transfers.append(transfer)
            except prolific.ProlificError as error:
                paid.problems.append(f"The {transfer.method} for {account.worker}: {error}")
                if not isinstance(error, prolific.RefusedError):
                    return


def _prepare(
    api: prolific.Prolific, study_id: str, transfer: Transfer
) -> tuple[Callable[[], None], str | None]:
    """Gives the call that will move the money, and its receipt. No money moves yet."""
    submission_id = transfer.account.submission or ""
    if transfer.method is Method.BONUS:
        bonus_id = api.prepare_bonus(study_id, submission_id, transfer.cents)
        return partial(api.pay_bonus, bonus_id), bonus_id
    if api.submission(submission_id).status == "APPROVED":
        return lambda: None, "approved on Prolific"
    return partial(api.approve, submission_id), None


def _send(study: Study, transfer: Transfer, call: Callable[[], None], receipt: str | None) -> bool:
    if not (numbers := list(payments.begin(study, [transfer], receipt))):
        return False
    try:
        call()
    except prolific.NotDoneError:
        payments.conclude(study, numbers, paid=False)
        raise
    except prolific.NoAnswerError as error:
        raise prolific.NoAnswerError(
            f"{error} Payment {numbers[0]} may have been made, and will not be sent again unless "
            "you settle it as not paid."
        ) from None
    payments.conclude(study, numbers, paid=True)
    with study.db.writing() as session:
        prolific_outcomes.earn_what_was_paid(session, transfer.account.submission_id or 0)
    return True
