"""Masks that a model has derived from key points or boxes, and the queue of doubtful ones.

A mask is valid only while its source is unchanged. That is a mark of the reference or, without one,
the answers whose consensus it was made from. Everything that reads a mask asks `_still_valid`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Select, delete, select

from trocar.dataset import Answer, Mark, Marks, Mask
from trocar.errors import NotFoundError, StaleError
from trocar.protocol.questions import MARKS
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import DerivedMask, Reference
from trocar.study.db.session import StudySession
from trocar.study.enums import MaskState
from trocar.study.folder import Study
from trocar.study.media.frames import Frame, find_shown, frame_of
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.work import counting

READ_AT_ONCE = 500

_DOUBTFUL = select(DerivedMask).filter_by(state=MaskState.DOUBTFUL)


@dataclass(frozen=True)
class Derived:
    """`mark` has the key points or the box, and the mask. An edit names the `version` it saw."""

    id: int
    mark: Mark
    state: MaskState
    confidence: float
    version: int


@dataclass(frozen=True)
class Basis:
    """What marks were taken from: a `reference`, or else the consensus of these `answers`."""

    reference: Marks | None
    answers: Sequence[Answer[Marks]]

    @property
    def votes(self) -> str | None:
        if self.reference is not None:
            return None
        given = sorted((answer.worker, repr(answer.value)) for answer in self.answers)
        return hashlib.sha256(repr(given).encode()).hexdigest()[:24]


def read_derived(session: StudySession) -> dict[int, list[Derived]]:
    """The derived masks that are still valid, by item id."""
    found = defaultdict(list)
    for row in _still_valid(session, select(DerivedMask)):
        found[row.item_id].append(_as_derived(session, row))
    return found


def drop_outdated(study: Study) -> None:
    with study.db.reading() as session:
        held = {row.id for row in _still_valid(session, select(DerivedMask))}
        outdated = set(session.scalars(select(DerivedMask.id))) - held
    study.db.write_each(outdated, lambda s, at: s.execute(delete(DerivedMask).filter_by(id=at)))


def add(
    study: Study,
    image_name: str,
    basis: Basis,
    mark: Mark,
    model: str,
    confidence: float,
    *,
    is_doubtful: bool,
) -> None:
    """Store the mask of `mark`, with its key points or box. An outdated one is never read."""
    with study.db.writing() as session:
        item_id = session.scalar(select(Item.id).filter_by(digest=image_name))
        prompt = session.kinds[MARKS].dump((replace(mark, mask=None),))
        known = session.scalars(select(DerivedMask).filter_by(item_id=item_id, votes=basis.votes))
        if item_id and mark.mask and all(row.prompt != prompt for row in known):
            state = MaskState.DOUBTFUL if is_doubtful else MaskState.UNSEEN
            row = DerivedMask(item_id=item_id, prompt=prompt, votes=basis.votes, state=state)
            row.counts, row.model, row.confidence = mark.mask.counts, model, confidence
            session.add(row)


def forget_for(session: StudySession, item_ids: Collection[int]) -> None:
    """Delete these items' masks that are no longer valid, as after a worker has withdrawn."""
    own = select(DerivedMask).where(DerivedMask.item_id.in_(item_ids))
    for row in set(session.scalars(own)) - set(_still_valid(session, own)):
        session.delete(row)


def waiting(study: Study) -> list[int]:
    """The ids of the doubtful masks, oldest first."""
    with study.db.reading() as session:
        shown = _DOUBTFUL.join(Item).where(shown_to(Audience.QUEUES, session.protocol))
        return [row.id for row in _still_valid(session, shown)]


def has_any(study: Study) -> bool:
    with study.db.reading() as session:
        return session.scalar(select(DerivedMask.id).limit(1)) is not None


def get(study: Study, mask_id: int) -> tuple[Frame, Derived]:
    with study.db.reading() as session:
        row = _find(session, mask_id)
        return frame_of(study, session, find_shown(session, row.item_id)), _as_derived(session, row)


def review(study: Study, person_id: int, mask_id: int, mask: Mask | None, seen: int) -> None:
    """Accept a mask as it is or mended, or reject it with None. Repeating this is no error."""
    with study.db.writing() as session:
        row, kind = _find(session, mask_id), session.kinds[MARKS]
        size, counts, state = find_shown(session, row.item_id).size, row.counts, MaskState.REJECTED
        if mask:
            [mark] = kind.check((replace(kind.load(row.prompt)[0], mask=mask),), size)
            counts = mark.mask.counts
            was_mended = counts != row.counts or row.state is MaskState.MENDED
            state = MaskState.MENDED if was_mended else MaskState.ACCEPTED
        if (counts, state) == (row.counts, row.state):
            return
        if seen != row.version:
            raise StaleError("This mask")
        row.counts, row.state, row.reviewer_id, row.version = counts, state, person_id, seen + 1


def _find(session: StudySession, mask_id: int) -> DerivedMask:
    if not (found := _still_valid(session, select(DerivedMask).filter_by(id=mask_id))):
        raise NotFoundError("There is no such mask. What it was made from may have changed.")
    return found[0]


def _still_valid(session: StudySession, query: Select[DerivedMask]) -> list[DerivedMask]:
    if MARKS not in session.kinds:
        return []
    rows, held = session.scalars(query.order_by(DerivedMask.id)).all(), []
    for start in range(0, len(rows), READ_AT_ONCE):
        some = rows[start : start + READ_AT_ONCE]
        bases = _bases(session, {row.item_id for row in some})
        for row in some:
            basis, [prompt] = bases[row.item_id], session.kinds[MARKS].load(row.prompt)
            if row.votes == basis.votes if basis.reference is None else prompt in basis.reference:
                held.append(row)
    return held


def _bases(session: StudySession, item_ids: Iterable[int]) -> dict[int, Basis]:
    among, kind = list(item_ids), session.kinds[MARKS]
    stored = select(Reference).filter_by(question=MARKS).where(Reference.item_id.in_(among))
    in_force = {
        r.item_id: kind.load(r.value) for r in session.scalars(stored.order_by(Reference.saved_at))
    }
    answers = counting.counted_answers(session, MARKS, among)
    return {at: Basis(in_force.get(at), answers[at]) for at in among}


def _as_derived(session: StudySession, row: DerivedMask) -> Derived:
    [prompt] = session.kinds[MARKS].load(row.prompt)
    mask = Mask(*session.get_one(Item, row.item_id).size, row.counts)
    return Derived(row.id, replace(prompt, mask=mask), row.state, row.confidence, row.version)
