"""Giving records' marks the masks that were derived from them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select

from trocar.crowd.shapes.instances import pair_up
from trocar.dataset import Answers, Marks, MaskOrigin, Record
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.study.db.schema.items import Item
from trocar.study.enums import MaskState
from trocar.study.folder import Study
from trocar.study.review.derived_masks import Derived, read_derived

ByImage = Mapping[str, Sequence[Derived]]
"""Derived masks, by the name of their record."""

_ORIGINS = {
    MaskState.UNSEEN: MaskOrigin.UNSEEN,
    MaskState.ACCEPTED: MaskOrigin.ACCEPTED,
    MaskState.MENDED: None,
}


def derived_by_image(study: Study) -> ByImage:
    with study.db.reading() as session:
        if not (found := read_derived(session)):
            return {}
        names = dict(session.execute(select(Item.id, Item.digest)).all())
        return {names[at]: own for at, own in found.items()}


def own_masks(
    marks: Marks, record: Record, derived: ByImage, protocol: Protocol
) -> dict[int, Derived]:
    """Each mark's derived mask, by the mark's index.

    They are matched by position, because a consensus moves a little as the study goes on.
    """
    own = derived.get(record.name, ())
    pairs = pair_up(marks, [each.mark for each in own], protocol, record.size)
    return {at: own[to] for at, to in pairs if marks[at].instrument == own[to].mark.instrument}


def with_derived_masks(
    records: Sequence[Record], derived: ByImage, protocol: Protocol
) -> tuple[list[Record], Counter[MaskState]]:
    """The records with their derived masks, and how many masks are in each state.

    A mask that was derived from a reference is never given to a consensus.
    """
    states, filled = Counter[MaskState](), []
    for record in records:
        marks, stored = list(record.marks or ()), record.answers.get(MARKS) or Answers()
        is_overruled = record.reference is None and stored.references and not stored.is_agreed
        found = {} if is_overruled else own_masks(tuple(marks), record, derived, protocol)
        for at, own in found.items():
            states[own.state] += 1
            if own.state in _ORIGINS and marks[at].mask is None:
                marks[at] = replace(marks[at], mask=own.mark.mask, mask_origin=_ORIGINS[own.state])
        filled.append(_with_marks(record, tuple(marks)) if found else record)
    return filled, states


def _with_marks(record: Record, marks: Marks) -> Record:
    if record.reference is None and record.consensus:
        return replace(record, consensus=replace(record.consensus, marks=marks))
    return replace(record, reference=marks)
