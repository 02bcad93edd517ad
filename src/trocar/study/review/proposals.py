"""Suggestions by a model or an import. None is ever a worker, a vote or a reference."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from trocar.dataset import Mark, Marks
from trocar.protocol import Protocol
from trocar.protocol.instruments import IGNORE
from trocar.protocol.questions import MARKS
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Proposal
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media.frames import WHOLE, Frame, find_shown, frame_of
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.work.answers import read_answer

FOLLOWED = "propagation"
"""The source of what was carried from a neighbouring frame."""


@dataclass(frozen=True)
class Proposed:
    """`source` names the run or the file. One that is `withheld` is shown to nobody."""

    item: int
    question: str
    value: Any
    source: str
    confidence: float | None = None
    withheld: bool = False


def propose(study: Study, proposals: Iterable[Proposed]) -> None:
    """Store each in place of its source's earlier one. Like any answer, it must be well formed."""
    study.db.write_each(proposals, _store)


def followable(frame: Frame, protocol: Protocol) -> list[Mark]:
    """The marks in a frame's reference that can be carried to the frames around it."""
    marks = frame.in_force.get(MARKS) if frame.source_id and not frame.video else None
    drawn = {each.id for each in protocol.classes if each.is_drawn} - {IGNORE}
    return [mark for mark in marks or () if mark.instrument in drawn]


def proposed_around(
    study: Study, frame_id: int, seconds: float
) -> list[tuple[Frame, Marks | None]]:
    """In order of time, the frames near this one that have marks or were followed to."""
    with study.db.reading() as session:
        item = find_shown(session, frame_id)
        near = Item.time_s.between((item.time_s or 0) - seconds, (item.time_s or 0) + seconds)
        rows = WHOLE.where(near, Item.procedure_id == item.procedure_id, Item.type == item.type)
        shown = rows.where(shown_to(Audience.QUEUES, session.protocol)).order_by(Item.time_s)
        found = [frame_of(study, session, each) for each in session.scalars(shown)]
        own = select(Proposal).filter_by(question=MARKS, source=FOLLOWED)
        own = own.where(Proposal.item_id.in_([frame.id for frame in found]))
        by_item = {
            row.item_id: session.kinds[MARKS].load(row.value) for row in session.scalars(own)
        }
        return [(f, by_item.get(f.id)) for f in found if f.id in by_item or MARKS in f.in_force]


def _store(session: StudySession, proposed: Proposed) -> None:
    item, question = find_shown(session, proposed.item), proposed.question
    value = read_answer(session, question, proposed.value, item.size)
    key = {"item_id": item.id, "question": question, "source": proposed.source}
    row = session.scalar(select(Proposal).filter_by(**key)) or Proposal(**key)
    row.value, row.confidence, row.withheld = value, proposed.confidence, proposed.withheld
    row.saved_at, row.protocol_version = now(), session.in_force.number
    session.add(row)
