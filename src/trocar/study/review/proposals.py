"""Suggestions by a model or an import. None is ever a worker, a vote or a reference."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Proposal
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media.frames import find_shown
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.work.answers import read_answer


@dataclass(frozen=True)
class Proposed:
    """`source` names the run or the file."""

    item: int
    question: str
    value: Any
    source: str
    confidence: float | None = None


def propose(study: Study, proposals: Iterable[Proposed]) -> None:
    """Store each in place of its source's earlier one. Like any answer, it must be well formed."""
    study.db.write_each(proposals, _store)


def list_proposals(study: Study, question: str) -> list[Proposed]:
    """Those whose items are neither barred nor withheld, oldest first."""
    with study.db.reading() as session:
        own = select(Proposal).filter_by(question=question).join(Item).order_by(Proposal.id)
        rows = session.scalars(own.where(shown_to(Audience.QUEUES, session.protocol)))
        load = session.kinds[question].load
        return [Proposed(r.item_id, question, load(r.value), r.source, r.confidence) for r in rows]


def _store(session: StudySession, proposed: Proposed) -> None:
    item, question = find_shown(session, proposed.item), proposed.question
    value = read_answer(session, question, proposed.value, item.size)
    key = {"item_id": item.id, "question": question, "source": proposed.source}
    row = session.scalar(select(Proposal).filter_by(**key)) or Proposal(**key)
    row.value, row.confidence = value, proposed.confidence
    row.saved_at, row.protocol_version = now(), session.in_force.number
    session.add(row)
