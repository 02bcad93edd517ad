"""Whether the ledger agrees with the work and the payments. No repair ever changes an amount."""

from collections.abc import Iterator
from importlib import import_module

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import func, select, text

from trocar.errors import Action, Remedy
from trocar.study.checks.problem import REPAIR, RESTORE, Problem, problems_with
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.work import Assignment
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, State
from trocar.study.folder import Study
from trocar.study.pay import ledger, reviewed_pay
from trocar.study.pay.accounts import read_accounts

_GUARDS = import_module("trocar.study.db.migrations.versions.0002_append_only_money")
_TRIGGERS = {
    "sqlite": "SELECT name, tbl_name, 1 FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgname, tgrelid::regclass::text, tgenabled <> 'D' FROM pg_trigger "
    "WHERE NOT tgisinternal",
}
_GUARD_NAMES = {"sqlite": ("no_update", "no_delete", "no_replace"), "postgresql": ("append_only",)}
_BEYOND_THE_PRICE = "first_bonus", "paid_on_prolific", ledger.RETURNED


def check_ledger(study: Study) -> list[Problem]:
    with study.db.reading() as session:
        overpaid = sorted({each.worker for each in read_accounts(session) if each.owed_cents < 0})
        return [
            *problems_with(
                _unguarded(session), "ledger", "Records of money that can now be altered", REPAIR
            ),
            *problems_with(
                _stray_entries(session),
                "ledger",
                "Entries of the ledger that belong to no finished assignment of their worker",
                RESTORE,
            ),
            *problems_with(
                list(_mispriced(session)),
                "ledger",
                "Assignments for which the ledger does not hold what was promised",
                RESTORE,
            ),
            *problems_with(
                overpaid,
                "ledger",
                "Workers who have been sent more than they have earned",
                Remedy("Look for a payment that never arrived", Action.LIST_PAYMENTS),
            ),
        ]


def guard_again(study: Study) -> None:
    """Put back the triggers that keep the record of money append-only."""
    with study.db.writing() as session:
        if not _unguarded(session):
            return
        for name, table, _ in _triggers(session):
            if table in _GUARDS.APPEND_ONLY and name.startswith(f"{table}_"):
                session.execute(
                    text(f'DROP TRIGGER "{name}"' + f" ON {table}" * study.db.is_server)
                )
        with Operations.context(MigrationContext.configure(session.connection())):
            _GUARDS.upgrade()


def _triggers(session: StudySession) -> list[tuple[str, str, bool]]:
    """The name and table of each trigger, and whether it is switched on."""
    rows = session.execute(text(_TRIGGERS[session.get_bind().dialect.name]))
    return [(name, table, bool(on)) for name, table, on in rows]


def _unguarded(session: StudySession) -> list[str]:
    working = {name for name, _, on in _triggers(session) if on}
    wanted = _GUARD_NAMES[session.get_bind().dialect.name]
    return [t for t in _GUARDS.APPEND_ONLY if any(f"{t}_{name}" not in working for name in wanted)]


def _stray_entries(session: StudySession) -> list[str]:
    theirs = (Assignment.id == LedgerEntry.assignment_id) & (
        Assignment.worker_id == LedgerEntry.worker_id
    )
    stray = select(LedgerEntry.id).outerjoin(Assignment, theirs).filter_by(finished_at=None)
    return [f"entry {number}" for number in session.scalars(stray.order_by(LedgerEntry.id))]


def _mispriced(session: StudySession) -> Iterator[str]:
    """The assignments that earned more than their price, or passed and earned less.

    An assignment whose pay depends on an expert's review may rightly earn less.
    """
    sums = select(LedgerEntry.assignment_id, func.sum(LedgerEntry.cents))
    sums = sums.where(LedgerEntry.reason.not_in(_BEYOND_THE_PRICE))
    earned = dict(session.execute(sums.group_by(LedgerEntry.assignment_id)).all())
    settled = select(LedgerEntry.assignment_id).filter_by(reason="paid_on_prolific")
    by_prolific = set(session.scalars(settled))
    for assignment in session.scalars(select(Assignment).order_by(Assignment.id)):
        cents, price = earned.get(assignment.id, 0), assignment.pays_cents
        if assignment.id not in by_prolific and (
            cents > price or (cents < price and _earns_in_full(session, assignment))
        ):
            yield f"assignment {assignment.id}"


def _earns_in_full(session: StudySession, assignment: Assignment) -> bool:
    return (
        (assignment.stage, assignment.state) == (Stage.MAIN, State.PASSED)
        and assignment.task in session.tasks
        and not reviewed_pay.applies_to(session, assignment)
    )
