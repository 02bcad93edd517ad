"""Whether a moment of video may be shown, and to whom.

Whatever shows an item asks `may_show`, and whatever shows the video around it asks `hidden_s`.
`purging` deletes the pictures that nobody may see.
"""

import typing
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from sqlalchemy import ColumnElement, exists, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from trocar.errors import Action, NotFoundError, Remedy
from trocar.protocol import Protocol
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import PICTURED, Item, Procedure
from trocar.study.db.schema.judging import Matchup
from trocar.study.db.schema.review import Draft, Opinion, Proposal, Reference
from trocar.study.db.schema.work import Annotation, Slot, Viewing
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, EntryKind
from trocar.study.media.timeline import is_excluded, read_timeline
from trocar.video.clips import Cut


class Audience(Enum):
    WORKERS = auto()
    RESULTS = auto()
    """Reports, exports and training."""
    QUEUES = auto()
    """The lists that staff work through, which have frames that are yet to be cleared too."""
    STAFF = auto()
    """Staff can also look again at what they have refused."""


class Picture(typing.Protocol):
    @property
    def clearance(self) -> Clearance: ...

    @property
    def withheld(self) -> bool: ...


class Clip(typing.Protocol):
    @property
    def time_s(self) -> float | None: ...

    @property
    def duration_s(self) -> float | None: ...

    @property
    def frame_rate(self) -> float | None: ...


BARRED = Clearance.REFUSED, Clearance.EXCLUDED
"""Such an item is in no assignment, report or export."""

_PAIR = aliased(Item)
WORKED_ON = or_(
    *(
        exists().where(table.item_id == Item.id)
        for table in (Reference, Draft, Opinion, Proposal, Slot, Annotation, Viewing, Matchup)
    ),
    exists().where(_PAIR.left_id == Item.id),
    exists().where(_PAIR.right_id == Item.id),
)
"""A condition on `Item`: some answer, assignment, viewing or pair refers to it."""


def may_show(item: Picture, audience: Audience, protocol: Protocol) -> bool:
    return not item.withheld and item.clearance in _clearances(audience, protocol.clearing.required)


def shown_to(audience: Audience, protocol: Protocol) -> ColumnElement[bool]:
    """`may_show`, as a condition on `Item`."""
    return _condition(_clearances(audience, protocol.clearing.required))


def require_shown(item: Item, protocol: Protocol) -> None:
    """Raise an error that says why, unless staff may see the item."""
    if item.type is ItemType.CLIP and item.clearance is Clearance.EXCLUDED:
        raise NotFoundError("This clip shows what is excluded or refused, so its video is deleted.")
    if item.clearance is Clearance.EXCLUDED:
        raise NotFoundError("This frame is in an excluded stretch, so its picture is deleted.")
    if not may_show(item, Audience.STAFF, protocol):
        raise NotFoundError(
            "This clip has yet to be cut with the crop and privacy masks in force."
            if item.type is ItemType.CLIP
            else "This frame was cut with another crop or other privacy masks than those in force.",
            Remedy("Cut it again", Action.RECUT_FRAMES),
        )


def hidden_s(session: StudySession, procedure_id: int) -> list[tuple[float, float]]:
    """The stretches of a procedure that no clip, context strip or contact sheet may show.

    A frame is refused together with its context, since the frames beside it show much the same.
    A clip is refused as a whole, until staff say where its fault lies by excluding some of it.
    """
    excluded_s = read_timeline(session, procedure_id, EntryKind.EXCLUDED).excluded_s
    refused = select(Item).filter_by(procedure_id=procedure_id, clearance=Clearance.REFUSED)
    around_s, refused_s = session.protocol.context.seconds, []
    for item in session.scalars(refused.where(PICTURED, Item.time_s.is_not(None))):
        if item.type is ItemType.FRAME:
            refused_s.append(((item.time_s or 0) - around_s, (item.time_s or 0) + around_s))
        elif not (cut := cut_of(item)).shows_any(excluded_s):
            refused_s.append((cut.start_s, cut.end_s))
    return sorted(excluded_s + refused_s)


def is_hidden(session: StudySession, item: Item) -> bool:
    """Whether the item is hidden even from staff. A clip's own refusal does not hide it."""
    if item.type is not ItemType.CLIP or item.procedure_id is None or item.time_s is None:
        return is_excluded(session, item)
    if item.clearance is Clearance.REFUSED:
        timeline = read_timeline(session, item.procedure_id, EntryKind.EXCLUDED)
        return cut_of(item).shows_any(timeline.excluded_s)
    return cut_of(item).shows_any(hidden_s(session, item.procedure_id))


def cut_of(clip: Clip) -> Cut:
    return Cut.lasting(clip.time_s or 0, clip.duration_s or 0, clip.frame_rate or 1)


def privacy_of(item: Item) -> Privacy:
    """The crop and masks that the item's stored picture has."""
    return _parsed(item.privacy)


def privacy_for(session: StudySession, item: Item) -> Privacy:
    """The crop and masks that the item's picture must have."""
    return session.protocol.privacy.of(item.procedure.name if item.procedure else None)


def follow_privacy(session: StudySession) -> None:
    """Withhold every picture that does not meet the privacy settings in force.

    A picture from a video must have been cut with exactly those settings. An imported one only has
    to cover all that they hide.
    """
    for among, has, wanted, imported in _groups(session, session.protocol):
        if has.key != (has.covering(wanted) if imported else wanted).key:
            session.execute(update(Item).where(among).values(withheld=True))


def imported_to_paint(session: Session) -> int:
    """Count the imported pictures that are withheld until `purging` paints their new masks."""
    waiting = select(func.count(Item.id)).where(PICTURED, Item.withheld, Item.source_id.is_(None))
    return session.execute(waiting).scalar_one()


def worked_on_with_another_crop(session: Session, protocol: Protocol) -> int:
    """Count the frames that have been worked on, and whose crop this protocol would change.

    A new crop would move the picture under its marks, whereas a new mask moves no pixel.
    """
    worked_on = select(func.count(Item.id)).where(Item.type == ItemType.FRAME, WORKED_ON)
    return sum(
        session.execute(worked_on.where(among)).scalar_one()
        for among, has, wanted, imported in _groups(session, protocol)
        if not imported and has.crop != wanted.crop
    )


def _groups(
    session: Session, protocol: Protocol
) -> Iterator[tuple[ColumnElement[bool], Privacy, Privacy, bool]]:
    """Items that are alike in what they hide, what they must hide, and being imported."""
    imported = Item.source_id.is_(None)
    alike = select(Item.procedure_id, Procedure.name, Item.privacy, imported).outerjoin(Procedure)
    alike = alike.where(PICTURED)
    for procedure_id, name, key, is_imported in session.execute(alike.distinct()).all():
        among = PICTURED & (Item.procedure_id == procedure_id) & (Item.privacy == key)
        own = among & (imported if is_imported else ~imported)
        yield own, _parsed(key), protocol.privacy.of(name), is_imported


def _clearances(audience: Audience, clearing_required: bool) -> tuple[Clearance, ...]:
    if audience is Audience.STAFF:
        return Clearance.PENDING, Clearance.CLEARED, Clearance.REFUSED
    if audience is not Audience.QUEUES and clearing_required:
        return (Clearance.CLEARED,)
    return Clearance.CLEARED, Clearance.PENDING


@lru_cache(32)
def _parsed(key: str | None) -> Privacy:
    return Privacy.model_validate_json(key or "{}")


@lru_cache(32)
def _condition(clearances: tuple[Clearance, ...]) -> ColumnElement[bool]:
    return Item.clearance.in_(clearances) & ~Item.withheld
