"""What the work pays by the hour."""

from statistics import median

from sqlalchemy import func, select

from trocar.money import format_money, to_units
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.work import Assignment
from trocar.study.enums import Stage, State
from trocar.study.folder import Study

LATEST = 1000


def median_hourly_cents(study: Study, latest: int | None = LATEST) -> int | None:
    """The median hourly pay of the `latest` finished assignments, timed from claim to finish.

    As on Prolific, bonuses are left out. An unpaid assignment counts, at zero.
    """
    entry = (LedgerEntry.assignment_id == Assignment.id) & (LedgerEntry.reason == "assignment")
    finished = (
        select(func.coalesce(LedgerEntry.cents, 0), Assignment.started_at, Assignment.finished_at)
        .select_from(Assignment)
        .outerjoin(LedgerEntry, entry)
        .where(Assignment.stage == Stage.MAIN, ~Assignment.pay_waits)
        .where(Assignment.state.in_([State.PASSED, State.FAILED]))
        .order_by(Assignment.id.desc())
        .limit(latest)
    )
    with study.db.reading() as session:
        rates = [
            cents * 3600 / max((end - start).total_seconds(), 1)
            for cents, start, end in session.execute(finished)
            if end
        ]
    return int(median(rates)) if rates else None


def floor_warning(study: Study) -> str | None:
    """A sentence for staff, if the median hourly pay is under the protocol's floor."""
    pay, hourly_cents = study.protocol.pay, median_hourly_cents(study)
    if hourly_cents is None or hourly_cents >= pay.hourly_floor_cents:
        return None
    return (
        f"The median pay is {format_money(hourly_cents, pay.currency)} an hour, under the "
        f"floor of {to_units(pay.hourly_floor_cents)}. Raise pay.assignment_cents, or lower "
        "rules.frames_per_assignment."
    )
