"""Staff clear each clip, and each frame with its context strip, before a worker may get it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from trocar.errors import InputError
from trocar.formats.images import read_image
from trocar.progress import track
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import PICTURED, Item
from trocar.study.enums import Clearance
from trocar.study.folder import Study
from trocar.study.media import purging
from trocar.study.media.frames import WHOLE, Frame, find_item, frame_of
from trocar.study.media.restoring import has_image, is_whole_strip
from trocar.study.media.timeline import is_excluded
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.work import quotas
from trocar.video.context_strips import tiles_of
from trocar.video.outliers import TypicalAppearance, appearance_of

USUAL_FRAMES = 100
"""How many frames of a procedure are used to learn what it usually looks like."""


@dataclass(frozen=True)
class Decision:
    """A decision on one frame.

    `edition` is the one that was shown, so nothing unseen is cleared.
    """

    frame: int
    edition: int
    cleared: bool


def counts(study: Study, of: ItemType | None = None) -> dict[Clearance, int]:
    """How many frames or clips are pending, cleared and refused. With no type, both count."""
    with study.db.reading() as session:
        shown = select(Item.clearance, func.count()).where(
            Item.type == of if of else PICTURED, shown_to(Audience.STAFF, session.protocol)
        )
        none = dict.fromkeys((Clearance.PENDING, Clearance.CLEARED, Clearance.REFUSED), 0)
        return none | dict(session.execute(shown.group_by(Item.clearance)).all())


def screenful(
    study: Study, clearance: Clearance, skip: int, most: int, of: ItemType = ItemType.FRAME
) -> list[Frame]:
    """One screen of items. Those that look least like the rest of their video come first."""
    with study.db.reading() as session:
        shown = WHOLE.where(Item.clearance == clearance, shown_to(Audience.STAFF, session.protocol))
        order = shown.where(Item.type == of).order_by(
            Item.outlier_score.desc().nulls_first(), Item.id
        )
        return [
            frame_of(study, session, i) for i in session.scalars(order.offset(skip).limit(most))
        ]


def rule(study: Study, staff_id: int, rulings: Sequence[Decision]) -> None:
    """Store these decisions. A frame that has changed since it was seen can only be refused."""
    with study.db.writing() as session:
        items = [find_item(session, ruling.frame) for ruling in rulings]
        if any(item.type is ItemType.PAIR for item in items):
            raise InputError(
                "A pair can't be cleared as a whole. Clear or refuse each of its sides."
            )
        refused_before = {item for item in items if item.clearance is Clearance.REFUSED}
        for item, ruling in zip(items, rulings, strict=True):
            if not ruling.cleared:
                item.edition += item.clearance is not Clearance.REFUSED
                item.clearance, item.ruled_by = Clearance.REFUSED, staff_id
            elif ruling.edition == item.edition and not _is_uncut(item):
                clearance = Clearance.EXCLUDED if is_excluded(session, item) else Clearance.CLEARED
                item.clearance, item.ruled_by = clearance, staff_id
        quotas.review(session, *items)
        refused = [item for item in items if item.clearance is Clearance.REFUSED]
        for procedure_id in {i.procedure_id for i in (*refused, *refused_before) if i.procedure_id}:
            purging.hide_moments(study, session, procedure_id)
    if refused:
        purging.delete_outdated_copies(study)
        study.forget_report()


def _is_uncut(item: Item) -> bool:
    """Whether this is a clip without a video, which staff therefore can't have checked."""
    return item.type is ItemType.CLIP and item.withheld


def rank(study: Study) -> None:
    """Give an outlier score to the waiting frames that have none, if clearing is required."""
    if not study.protocol.clearing.required:
        return
    unranked = PICTURED & (Item.clearance == Clearance.PENDING) & Item.outlier_score.is_(None)
    with study.db.reading() as session:
        procedure_ids = session.scalars(select(Item.procedure_id).where(unranked).distinct()).all()
    for procedure_id in track(procedure_ids, "Looking for unusual frames"):
        own = select(Item).filter_by(procedure_id=procedure_id).where(PICTURED)
        with study.db.reading() as session:
            own = own.where(shown_to(Audience.STAFF, session.protocol))
            typical = session.scalars(own.order_by(Item.digest).limit(USUAL_FRAMES)).all()
            waiting = session.scalars(own.where(unranked)).all()
        if waiting:
            study.db.write_each(_scores(study, typical, waiting), _store_score)


def _scores(
    study: Study, typical: Sequence[Item], items: Sequence[Item]
) -> list[tuple[int, float]]:
    """The outlier score of each item, by id. An item whose file is lost is skipped for now."""
    whole = [item for item in typical if has_image(study, item)]
    if not whole:
        return []
    usual = TypicalAppearance(
        [appearance_of(read_image(study.image_path(i.digest))) for i in whole]
    )
    return [
        (item.id, max(usual.outlier_score(appearance_of(p)) for p in _pictures(study, item)))
        for item in items
        if has_image(study, item)
    ]


def _store_score(session: Session, scored: tuple[int, float]) -> None:
    session.execute(update(Item).filter_by(id=scored[0]).values(outlier_score=scored[1]))


def _pictures(study: Study, item: Item) -> Iterator[Image.Image]:
    yield read_image(study.image_path(item.digest))
    if item.has_strip and is_whole_strip(study.strip_path(item.digest)):
        yield from tiles_of(read_image(study.strip_path(item.digest)))
