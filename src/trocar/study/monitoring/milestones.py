"""How far a study has come, in the few counts that its home page goes by."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, func, select

from trocar.study.db.schema.items import PICTURED, Item, Source
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.people import Consent, Link, Person
from trocar.study.db.schema.review import Opinion, Reference
from trocar.study.db.schema.timeline import TimelineEntry
from trocar.study.db.schema.work import Annotation
from trocar.study.enums import EntryKind, Role
from trocar.study.folder import Study
from trocar.study.notes import Note, noted
from trocar.study.panel.progress import panel_work
from trocar.study.work import quotas, readiness


@dataclass(frozen=True)
class Milestones:
    """`without_phases` has the ids of the procedures with neither phases nor frames."""

    notes: set[Note]
    videos: int
    without_phases: list[int]
    items: int
    missing: list[str]
    is_invited: bool
    has_consents: bool
    has_answers: bool
    has_earnings: bool
    work_left: int


def read_milestones(study: Study) -> Milestones:
    filmed = select(Source.procedure_id).distinct()
    bare = filmed.where(~select(Item.id).where(Item.procedure_id == Source.procedure_id).exists())
    phased = select(Source.procedure_id).join(TimelineEntry).filter_by(kind=EntryKind.PHASE)
    raters = (
        select(Link.id)
        .outerjoin(Person)
        .where(
            Link.revoked_at.is_(None),
            func.coalesce(Person.role, Role.WORKER).in_([Role.WORKER, Role.PANELIST]),
        )
    )
    with study.db.reading() as session:

        def any_of(rows: Select[Any]) -> bool:
            return session.scalar(rows.limit(1)) is not None

        to_rate = sum(
            work.items - work.complete + work.to_settle for work in panel_work(session).values()
        )
        return Milestones(
            notes={note for note in Note if noted(session, note)},
            videos=session.count(filmed),
            without_phases=sorted({*session.scalars(bare)} - {*session.scalars(phased)}),
            items=session.count(select(Item.id).where(PICTURED)),
            missing=readiness.needs(session),
            is_invited=any_of(raters),
            has_consents=any_of(select(Consent.worker_id)),
            has_answers=any(
                map(
                    any_of,
                    (select(Annotation.id), select(Reference.item_id), select(Opinion.item_id)),
                )
            ),
            has_earnings=any_of(select(LedgerEntry.id)),
            work_left=quotas.places_unfinished(session) + to_rate,
        )
