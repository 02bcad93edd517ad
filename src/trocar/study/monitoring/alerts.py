"""What staff should look at."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import func, select

from trocar.errors import Action, Remedy
from trocar.money import format_money
from trocar.protocol import Protocol
from trocar.study.db.schema.items import PICTURED, Item, Procedure
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, Stage, Use
from trocar.study.folder import Study
from trocar.study.media import clearing
from trocar.study.media.visibility import BARRED
from trocar.study.monitoring.forecast import Cost
from trocar.study.notes import Note, read_note
from trocar.study.pay import reviewed_pay, wages
from trocar.study.review import gold


@dataclass(frozen=True)
class Alert:
    """A sentence for staff, with the gold frame that it concerns or its remedy, if any."""

    text: str
    frame: int | None = None
    remedy: Remedy | None = None


def gold_alerts(study: Study) -> Iterator[Alert]:
    """Warnings about gold and qualification frames, which an expert can act on."""
    for suspect in gold.suspects(study):
        use = Use.GOLD if suspect.stage is Stage.MAIN else Use.QUALIFICATION
        text = f"{suspect.failed} of {suspect.graded} workers failed {use} frame {suspect.frame}"
        if suspect.would_pass:
            text += f", and {suspect.would_pass} would pass now. The owner can regrade it."
        else:
            text += ". Its reference is probably wrong."
        yield Alert(text, suspect.frame)
    if stuck := gold.workers_out_of_gold(study):
        remedy = Remedy("Add gold from frames on which all workers agreed", Action.ADD_GOLD)
        text = f"Workers who have met every gold frame, and so get no more work: {stuck:,}."
        yield Alert(text, remedy=remedy)
    if sizes := gold.sizes_without_gold(study):
        listed = ", ".join(f"{w}x{h}" for (w, h), _ in sizes.most_common(3))
        yield Alert(
            f"No gold frame has the size of {sizes.total():,} of the work frames ({listed}), so "
            "workers can tell which one is checked. Set a frame of each size aside as gold."
        )


def withheld_frames(session: StudySession, *, to_cut: bool = False) -> Alert | None:
    """A warning about withheld items. `to_cut` leaves out imported ones, which need no cutting."""
    hidden = select(func.count(Item.id)).where(
        PICTURED, Item.withheld, Item.clearance.not_in(BARRED)
    )
    if to_cut:
        hidden = hidden.where(Item.source_id.is_not(None))
    if not (count := session.scalar(hidden)):
        return None
    text = (
        f"{_items(session.protocol)} that lack the crop and privacy masks in force: {count:,}. No "
        "page, report, export or model gets them."
    )
    return Alert(text, remedy=Remedy("Cut them again", Action.RECUT_FRAMES))


def privacy_alert(study: Study) -> Alert | None:
    with study.db.reading() as session:
        return withheld_frames(session)


def clearing_alerts(study: Study) -> Iterator[Alert]:
    if hidden := privacy_alert(study):
        yield hidden
    with study.db.reading() as session:
        names = session.scalars(select(Procedure.name)).all()
    for own in study.protocol.privacy.procedures if names else ():
        if not any(map(own.is_for, names)):
            yield Alert(f"privacy.procedures: no procedure is called {' or '.join(own.names)}.")
    if study.protocol.clearing.required and (waiting := clearing.counts(study)[Clearance.PENDING]):
        yield Alert(
            f"{_items(study.protocol)} that wait to be cleared: {waiting:,}. Until then no worker, "
            "export or model gets them, and they are not in the cost to finish."
        )


def pause_alerts(study: Study) -> Iterator[Alert]:
    if read_note(study, Note.PAUSED):
        yield Alert(
            "The study is paused, so nobody gets new work. Its owner can reopen it on the page "
            "Home."
        )


def money_alerts(study: Study, cost: Cost) -> Iterator[Alert]:
    if low_pay := wages.floor_warning(study):
        yield Alert(low_pay)
    if waiting := reviewed_pay.waiting_warning(study):
        yield Alert(waiting)
    total_cents = cost.so_far_cents + (cost.to_finish_cents or cost.least_to_finish_cents)
    if cost.budget_cents is not None and total_cents > cost.budget_cents:
        total, budget = (
            format_money(c, study.protocol.pay.currency) for c in (total_cents, cost.budget_cents)
        )
        yield Alert(
            f"The study will cost about {total}, and work stops at the budget of {budget}. Raise "
            "pay.budget_cents, or lower rules.workers_per_frame."
        )


def _items(protocol: Protocol) -> str:
    return " and ".join(
        sorted((f"{each}s" for each in protocol.item_types), reverse=True)
    ).capitalize()
