"""Looking items up. Each comes with its procedure, its references and its draft."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session, joinedload, selectinload

from trocar.dataset import Placement, Size
from trocar.errors import NotFoundError
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import PICTURED, Item, Procedure
from trocar.study.db.schema.review import Draft, Reference
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, Origin, Use
from trocar.study.folder import Study
from trocar.study.media.visibility import Audience, require_shown, shown_to
from trocar.study.review.versions import frame_version

VIDEO_CLIPS = "video-clips"

WHOLE = select(Item).options(
    joinedload(Item.procedure),
    joinedload(Item.draft).joinedload(Draft.student),
    selectinload(Item.references),
)
Which = Literal[
    "", "with a reference", "without a reference", "training", "practice", "qualification", "gold"
]
_WHICH = {
    "with a reference": Item.id.in_(select(Reference.item_id)),
    "without a reference": Item.id.not_in(select(Reference.item_id)),
} | {use.value: Item.use == use for use in Use}


@dataclass(frozen=True)
class ReferenceAnswer:
    """One reference. Depending on `origin`, `sources` names its author, its file or its workers."""

    question: str
    value: Any
    expert_id: int
    origin: Origin
    sources: tuple[str, ...]


@dataclass(frozen=True)
class DraftAnswers:
    answers: Mapping[str, Any]
    use: Use | None
    student: str
    saved_at: datetime
    rejected: bool


@dataclass(frozen=True)
class Frame:
    """An item. A clip's `image` is a still of its `video`, and a pair has only its two `sides`.

    `references` has every expert's, in the order that they were saved. An edit of those, of its
    use or of its draft names the `version` that it saw.
    """

    id: int
    image: Path
    strip: Path | None
    width: int
    height: int
    procedure: str | None
    phase: str | None
    time_s: float | None
    source_id: int | None
    source_index: int | None
    placement: Placement | None
    imported_as: str | None
    edition: int
    clearance: Clearance
    use: Use | None
    references: tuple[ReferenceAnswer, ...]
    draft: DraftAnswers | None
    version: str
    type: ItemType
    video: Path | None
    duration_s: float | None
    frame_rate: float | None
    sides: "tuple[Frame, ...]"
    explanation: str | None
    tasks: tuple[str, ...]

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def in_force(self) -> dict[str, Any]:
        """By question, the reference that was saved last."""
        return {reference.question: reference.value for reference in self.references}


def list_frames(study: Study) -> list[Frame]:
    """The frames and clips that are neither barred nor withheld, oldest first."""
    with study.db.reading() as session:
        query = WHOLE.where(_listed(session)).order_by(Item.id)
        return [frame_of(study, session, item) for item in session.scalars(query)]


def find_frames(
    study: Study, text: str, which: Which, skip: int, most: int
) -> tuple[list[Frame], int]:
    """One page of the items whose id, procedure, phase or file name matches, and their total."""
    conditions = [_WHICH[which]] if which else []
    if text := text.strip():
        procedures = select(Procedure.id).where(Procedure.name.icontains(text, autoescape=True))
        named = (
            column.icontains(text, autoescape=True) for column in (Item.phase, Item.imported_as)
        )
        number = int(text) if re.fullmatch("[0-9]{1,9}", text) else 0
        conditions.append(or_(Item.id == number, Item.procedure_id.in_(procedures), *named))
    with study.db.reading() as session:
        conditions.append(_listed(session))
        items = session.scalars(WHOLE.where(*conditions).order_by(Item.id).offset(skip).limit(most))
        return [frame_of(study, session, item) for item in items], session.count(
            select(Item.id).where(*conditions)
        )


def list_files(study: Study) -> list[tuple[Path, str | None]]:
    """The stored file of each item that `list_frames` gives, and the name it was imported under."""
    with study.db.reading() as session:
        rows = session.execute(
            select(Item.type, Item.digest, Item.imported_as).where(_listed(session))
        )
        return [
            (clip_path(study, digest) if type_ is ItemType.CLIP else study.image_path(digest), name)
            for type_, digest, name in rows
        ]


def list_pairs(study: Study, most: int) -> list[Frame]:
    """Every pair that staff have answered about, and at most `most` of the others."""
    with study.db.reading() as session:
        pairs = WHOLE.where(_listed_pair(session)).order_by(Item.id)
        is_answered = Item.references.any() | Item.draft.has()
        queries = pairs.where(is_answered), pairs.where(~is_answered).limit(most)
        return [
            frame_of(study, session, item) for rows in queries for item in session.scalars(rows)
        ]


def count_frames(study: Study) -> int:
    with study.db.reading() as session:
        return session.execute(select(func.count(Item.id)).where(_listed(session))).scalar_one()


def get_frame(study: Study, frame_id: int) -> Frame:
    """One item, if staff may see it."""
    with study.db.reading() as session:
        return frame_of(study, session, find_shown(session, frame_id))


def neighbours(study: Study, frame_id: int) -> tuple[int | None, int | None]:
    """The ids of the items before and after this one. Pairs are a list of their own."""
    with study.db.reading() as session:
        is_pair = session.scalar(select(Item.type).filter_by(id=frame_id)) is ItemType.PAIR
        listed = _listed_pair(session) if is_pair else _listed(session)
        return (
            session.scalar(select(func.max(Item.id)).where(listed, Item.id < frame_id)),
            session.scalar(select(func.min(Item.id)).where(listed, Item.id > frame_id)),
        )


def find_item(session: Session, item_id: int) -> Item:
    if (item := session.scalar(WHOLE.where(Item.id == item_id))) is None:
        raise NotFoundError("There is no such frame.")
    return item


def find_shown(session: StudySession, item_id: int) -> Item:
    """An item that staff may look at, and so answer."""
    require_shown(item := find_item(session, item_id), session.protocol)
    return item


def find_all_shown(session: StudySession, item_ids: Collection[int]) -> Sequence[Item]:
    """As `find_shown`, without their references and drafts."""
    items = session.scalars(select(Item).where(Item.id.in_(item_ids)).order_by(Item.id)).all()
    if len(items) < len(item_ids):
        raise NotFoundError("There is no such frame.")
    for item in items:
        require_shown(item, session.protocol)
    return items


def frame_of(study: Study, session: StudySession, item: Item) -> Frame:
    return Frame(
        id=item.id,
        image=study.image_path(item.digest),
        strip=study.strip_path(item.digest) if item.has_strip else None,
        width=item.width,
        height=item.height,
        procedure=item.procedure.name if item.procedure else None,
        phase=item.phase,
        time_s=item.time_s,
        source_id=item.source_id,
        source_index=item.source_index,
        placement=_placement(item),
        imported_as=item.imported_as,
        edition=item.edition,
        clearance=item.clearance,
        use=item.use,
        references=tuple(_reference(session, row) for row in item.references),
        draft=_draft(session, item.draft) if item.draft else None,
        version=frame_version(item),
        type=item.type,
        video=clip_path(study, item.digest) if item.type is ItemType.CLIP else None,
        duration_s=item.duration_s,
        frame_rate=item.frame_rate,
        sides=tuple(frame_of(study, session, side) for side in item.sides if side is not item),
        explanation=item.explanation,
        tasks=tuple(task.id for task in session.tasks.values() if item.is_in(task)),
    )


def sizes_of(session: Session, item_ids: Collection[int]) -> dict[int, Size]:
    """Sizes by item id. A very long list gets all items, as the database limits parameters."""
    rows = select(Item.id, Item.width, Item.height)
    rows = rows.where(Item.id.in_(item_ids)) if len(item_ids) <= 5000 else rows
    return {at: (width, height) for at, width, height in session.execute(rows)}


def clip_path(study: Study, digest: str) -> Path:
    return study.folder / VIDEO_CLIPS / f"{digest}.mp4"


def _listed(session: StudySession) -> ColumnElement[bool]:
    return PICTURED & shown_to(Audience.QUEUES, session.protocol)


def _listed_pair(session: StudySession) -> ColumnElement[bool]:
    return Item.task.in_(session.tasks) & shown_to(Audience.QUEUES, session.protocol)


def _reference(session: StudySession, row: Reference) -> ReferenceAnswer:
    value = session.kinds[row.question].load(row.value)
    return ReferenceAnswer(row.question, value, row.expert_id, row.origin, tuple(row.sources))


def _draft(session: StudySession, row: Draft) -> DraftAnswers:
    answers = {name: session.kinds[name].load(value) for name, value in row.answers.items()}
    student = row.student.name or row.student.pseudonym
    return DraftAnswers(answers, row.use, student, row.saved_at, row.rejected)


def _placement(item: Item) -> Placement | None:
    if item.source_size is None or item.to_source is None:
        return None
    width, height = item.source_size
    return Placement((width, height), tuple(item.to_source))
