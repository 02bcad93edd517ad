"""Commands that pay workers, and keep the record of it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from trocar.cli.output import AsJson, StudyFolder, print_json, print_table
from trocar.errors import InputError, TrocarError
from trocar.money import format_money

if TYPE_CHECKING:
    from trocar.workflows.paying import Paid, Plan

app = typer.Typer()


@app.command()
def pay(
    study: StudyFolder,
    yes: Annotated[bool, typer.Option("--yes", help="Pay without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what is owed, and pay it if you confirm."""
    from trocar.workflows import paying

    plan = paying.plan_payments(study)
    if not as_json:
        _print_plan(plan)
    confirmed = bool(plan.transfers) and (yes or (not as_json and _confirmed()))
    paid = paying.pay(study, plan) if confirmed else None
    if as_json:
        shown = asdict(plan) | {"totals_cents": plan.totals_cents}
        print_json({"plan": shown, "paid": paid and asdict(paid)})
    elif paid:
        _print_paid(paid, len(plan.transfers))
    elif plan.transfers:
        typer.echo("Nothing was paid. Answer y, or add --yes.")
    if paid and paid.problems:
        raise TrocarError("\n".join(paid.problems))


@app.command()
def payments(study: StudyFolder, as_json: AsJson = False) -> None:
    """List every payment, with its outcome."""
    from trocar.workflows import paying

    history = paying.history(study)
    if as_json:
        print_json([asdict(payment) for payment in history])
        return
    print_table(
        ["payment", "worker", "by", "amount", "outcome", "receipt"],
        (
            [p.number, p.worker, p.method, format_money(p.cents, p.currency), p.outcome, p.receipt]
            for p in history
        ),
    )


@app.command()
def settle(
    study: StudyFolder,
    numbers: Annotated[list[int], typer.Argument(help="As `trocar payments` lists them.")],
    paid: Annotated[bool, typer.Option("--paid/--not-paid", help="Whether the money arrived.")],
) -> None:
    """Say what became of a payment whose outcome is unknown."""
    from trocar.workflows import paying

    paying.settle(study, numbers, paid=paid)
    typer.echo("Recorded as paid." if paid else "Recorded as not paid, so it is owed again.")


@app.command()
def reconcile(
    study: StudyFolder,
    paid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORKER",
            help="This worker has been paid what is held back from them. Give 'all' for everybody.",
        ),
    ] = None,
    done: Annotated[
        bool,
        typer.Option(
            "--done", help="Nobody else has been paid since the backup, so the rest is owed again."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say who was paid without the study knowing, as after a backup is restored."""
    from trocar.workflows import paying

    if not (paid or done):
        raise InputError("Give --paid or --done. `trocar pay` lists what is held back.")
    recorded = paying.reconcile(study, paid=paid or [], done=done)
    if as_json:
        print_json([asdict(transfer) for transfer in recorded])
        return
    for each in recorded:
        amount = format_money(each.cents, each.account.currency)
        typer.echo(f"Recorded as paid: {amount} to {each.account.worker}.")
    if done:
        typer.echo("Nothing more is held back because of a backup.")


def _confirmed() -> bool:
    """No answer at all, as in a script, counts as no."""
    try:
        return typer.confirm("Pay this now?")
    except typer.Abort:
        typer.echo()
        return False


def _print_plan(plan: "Plan") -> None:
    if plan.transfers:
        rows = (
            [t.account.worker, t.account.payee, t.method, format_money(t.cents, t.account.currency)]
            for t in plan.transfers
        )
        print_table(["worker", "payee", "by", "amount"], rows)
    else:
        typer.echo("There is nothing to pay now.")
    for currency, cents in plan.totals_cents.items():
        fees = plan.fees_cents[currency]
        on_top = f", and about {format_money(fees, currency)} in fees" if fees else ""
        typer.echo(f"In all: {format_money(cents, currency)}{on_top}.")
    for held in plan.held:
        owed = format_money(held.account.owed_cents, held.account.currency)
        typer.echo(f"Held back: {owed} for {held.account.worker}, as {held.reason}.")
    if any(held.account.unreconciled_cents for held in plan.held):
        typer.echo("Check the payout sheets since that backup, and then use `trocar reconcile`.")
    for doubt in plan.unknown:
        sent = doubt.payment
        typer.echo(
            f"Outcome unknown: payment {sent.number}, {format_money(sent.cents, sent.currency)} to "
            f"{sent.worker} by {sent.method}; {doubt.evidence}. Use `trocar settle`."
        )
    if plan.unearned:
        listed = ", ".join(plan.unearned)
        typer.echo(f"Submitted on Prolific with nothing earned, for you to review: {listed}.")
    for warning in plan.warnings:
        typer.echo(f"Warning: {warning}")


def _print_paid(paid: "Paid", planned: int) -> None:
    typer.echo(f"Made {len(paid.transfers)} of {planned} payments.")
    if len(paid.transfers) < planned and not paid.problems:
        typer.echo("Another `trocar pay` has taken on the rest.")
    if paid.sheet:
        typer.echo(f"Now pay the people in {paid.sheet}. The study counts them as paid.")
