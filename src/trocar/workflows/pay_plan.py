"""Working out what is owed to whom, and by which means. It moves no money."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from trocar.money import to_units
from trocar.recruit import prolific
from trocar.study.enums import Method, Stage
from trocar.study.folder import Study
from trocar.study.opening import StudyLike, use_study
from trocar.study.pay import ledger, payments, reviewed_pay, wages
from trocar.study.pay.accounts import Account, list_accounts
from trocar.study.pay.payments import Recorded, Transfer
from trocar.study.people import prolific_listing
from trocar.study.people.prolific_listing import Listing
from trocar.study.people.submissions import PROLIFIC
from trocar.workflows.prolific_sync import Remote, follow_prolific

_APPROVABLE = ("AWAITING REVIEW", "APPROVED")
_TIMED_OUT = "TIMED-OUT"
_UNRECONCILED = "it may have been paid since the backup that this study is restored from"


@dataclass(frozen=True)
class Held:
    """Money that is owed, but can't be sent now."""

    account: Account
    reason: str


@dataclass(frozen=True)
class Unsettled:
    """A payment whose outcome is unknown, and what can be seen of it."""

    payment: Recorded
    evidence: str


@dataclass(frozen=True)
class Plan:
    """`unearned` are Prolific's submissions that await review, with nothing in the ledger."""

    transfers: list[Transfer] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    unknown: list[Unsettled] = field(default_factory=list)
    unearned: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    fees_cents: dict[str, int] = field(default_factory=dict)

    @property
    def totals_cents(self) -> dict[str, int]:
        """By currency, without fees."""
        totals: Counter[str] = Counter()
        for transfer in self.transfers:
            totals[transfer.account.currency] += transfer.cents
        return dict(totals)


def plan_payments(study: StudyLike) -> Plan:
    """What `paying.pay` would do now. It first records what has happened on Prolific."""
    with use_study(study) as opened:
        listed, remote, plan = prolific_listing.load(opened), None, Plan()
        reviewed_pay.settle(opened)
        if listed and prolific.token_of(opened.folder):
            with prolific.Prolific(opened.folder) as api:
                remote = follow_prolific(opened, api, listed)
        accounts = list_accounts(opened)
        doubted = [payment for payment in payments.history(opened) if payment.outcome == "unknown"]
        plan.unknown.extend(Unsettled(payment, _evidence(opened, payment)) for payment in doubted)
        for account in (account for account in accounts if account.owed_cents > 0):
            if account.platform == PROLIFIC:
                _add_prolific(plan, account, listed, remote)
            else:
                _add_to_sheet(plan, account)
        earned = {account.submission for account in accounts}
        plan.unearned.extend(
            submission.id
            for submission in (remote.submissions.values() if remote else ())
            if submission.status == "AWAITING REVIEW" and submission.id not in earned
        )
        plan.warnings.extend(_warnings(opened, plan, accounts))
        fees = {c: ledger.with_fee(n, opened.protocol) - n for c, n in plan.totals_cents.items()}
        return replace(plan, fees_cents=fees)


def _add_to_sheet(plan: Plan, account: Account) -> None:
    if account.payee is None:
        why = "has withdrawn" if account.withdrawn else "has not said how to pay them"
        plan.held.append(Held(account, f"the worker {why}"))
        return
    if account.unreconciled_cents:  # All of it, since a payment is not tied to what earned it.
        plan.held.append(Held(account, _UNRECONCILED))
    else:
        plan.transfers.append(
            Transfer(account, Method.SHEET, account.owed_cents, account.sent_cents)
        )


def _add_prolific(
    plan: Plan, account: Account, listed: Listing | None, remote: Remote | None
) -> None:
    stage = account.stage or Stage.MAIN
    found = remote and remote.submissions.get((stage, account.submission or ""))
    reward_cents = remote and remote.rewards_cents[stage]
    if account.payee is None:
        reason = "the worker has withdrawn, and their Prolific id is erased"
    elif listed is None or remote is None:
        reason = f"{prolific.TOKEN_VARIABLE} is not set, nor is a token given on the page Invite"
    elif account.unreconciled_cents:
        reason = _UNRECONCILED
    elif any(doubt.payment.submission == account.submission for doubt in plan.unknown):
        reason = "an earlier payment on it must be settled first"
    elif not found:
        reason = "Prolific has no such submission"
    elif found.participant != account.payee:
        reason = "on Prolific, the submission is somebody else's"
    elif account.currency != listed.currency:
        reason = f"Prolific pays in {listed.currency}"
    elif found.status not in (*_APPROVABLE, _TIMED_OUT):
        reason = f"on Prolific, the submission is {found.status.lower()}"
    elif not reward_cents:
        reason = "Prolific does not say what approving it would pay"
    else:
        plan.transfers.extend(_transfers(account, found.status, reward_cents))
        return
    plan.held.append(Held(account, reason))


def _transfers(account: Account, status: str, reward_cents: int) -> Iterator[Transfer]:
    """Approval pays the study's reward. A bonus pays the rest, or all of work that came late."""
    sent_cents = account.sent_cents
    if status in _APPROVABLE and not sent_cents:
        yield Transfer(account, Method.APPROVAL, reward_cents, after_cents=0)
        sent_cents = reward_cents
    if account.earned_cents > sent_cents:
        yield Transfer(account, Method.BONUS, account.earned_cents - sent_cents, sent_cents)


def _warnings(study: Study, plan: Plan, accounts: list[Account]) -> Iterator[str]:
    if low_pay := wages.floor_warning(study):
        yield low_pay
    if waiting := reviewed_pay.waiting_warning(study):
        yield waiting
    if any(t.after_cents + t.cents > t.account.earned_cents for t in plan.transfers):
        yield (
            "A reward on Prolific is more than study.toml promises. Approving pays it in full, "
            "which the budget has not allowed for."
        )
    if workers := sorted({account.worker for account in accounts if account.owed_cents < 0}):
        yield f"More has been sent than the ledger holds to: {', '.join(workers)}."


def _evidence(study: Study, payment: Recorded) -> str:
    if payment.method is Method.SHEET:
        written = (study.folder / (payment.receipt or "")).is_file()
        return f"{payment.receipt} {'was written' if written else 'is not there'}"
    if payment.submission is None or not prolific.token_of(study.folder):
        return "look it up on Prolific"
    with prolific.Prolific(study.folder) as api:
        found = api.submission(payment.submission)
    bonuses = ", ".join(str(to_units(cents)) for cents in found.bonuses_cents) or "none so far"
    return f"Prolific shows {found.id} as {found.status.lower()}, with bonuses: {bonuses}"
