"""Whether an answer counts. Quotas, progress, reports, exports and training all ask here.

An annotation counts once its assignment has passed, for as long as its item is neither set aside
nor barred. A screened answer in it must also be free of doubt, or be accepted by an expert.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import bindparam, func, select, true
from sqlalchemy.orm import Session

from trocar.dataset import Answer
from trocar.protocol.tasks import Task
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person, pseudonym
from trocar.study.db.schema.review import Reference, Review
from trocar.study.db.schema.timeline import TimelineEntry
from trocar.study.db.schema.work import Annotation, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Approval, EntryKind
from trocar.study.media.visibility import BARRED

COUNTS = Annotation.counted_at.is_not(None) & Item.use.is_(None) & Item.clearance.not_in(BARRED)
"""A condition on `Annotation`, joined with its `Item`."""

_COUNTED = (
    select(Annotation.item_id, Person.role, Person.id, Annotation.answers, Slot.proposed)
    .join_from(Annotation, Item)
    .join_from(Annotation, Person)
    .outerjoin(Slot, Slot.id == Annotation.slot_id)
    .where(COUNTS, Annotation.task == bindparam("task"))
    .order_by(Annotation.counted_at, Annotation.id)
)
_COUNTED_AMONG = _COUNTED.where(Annotation.item_id.in_(bindparam("among")))
TALLY = (
    select(func.count())
    .where(COUNTS, Annotation.item_id == Item.id, Annotation.task == bindparam("task"))
    .correlate(Item)
    .scalar_subquery()
)
"""A column of `Item`: as `tally`, for the task that the parameter "task" names."""
_TALLY = select(Item.id, TALLY)
_TALLY_AMONG = _TALLY.where(Item.id.in_(bindparam("among")))


@dataclass(frozen=True)
class Screened:
    """An answer to a question that is screened. With a `doubt`, it waits for an expert."""

    annotation: int
    question: str
    item: int
    answer: Answer[Any]
    doubt: str | None


def counted_answers(
    session: StudySession, question: str, among: Collection[int] | None = None
) -> dict[int, list[Answer[Any]]]:
    """By item, the answers that count, oldest first. Workers appear under their pseudonyms."""
    kind, found = session.kinds[question], defaultdict(list)
    if kind.screened:
        for each in screen(session, question):
            if each.doubt is None and (among is None or each.item in among):
                found[each.item].append(each.answer)
        return found
    query = _COUNTED if among is None else _COUNTED_AMONG
    asked = {"task": kind.question.task_id, "among": list(among or ())}
    for item_id, role, person_id, answers, proposed in session.connection().execute(query, asked):
        if question in answers:
            value = kind.load(answers[question])
            found[item_id].append(Answer(pseudonym(role, person_id), value, bool(proposed)))
    return found


def tally(session: Session, task: str, among: Collection[int] | None = None) -> dict[int, int]:
    """By item, the task's annotations that count or wait in doubt."""
    query = _TALLY if among is None else _TALLY_AMONG
    rows = session.connection().execute(query, {"task": task, "among": list(among or ())})
    return {item_id: count for item_id, count in rows.all() if count}


def in_doubt(session: StudySession, task: Task) -> Counter[int]:
    """By item, the task's annotations in which an answer waits for an expert."""
    screened = (each for question in task.questions for each in screen(session, question.id))
    return Counter({each.annotation: each.item for each in screened if each.doubt}.values())


def screen(session: StudySession, question: str, worker_id: int | None = None) -> list[Screened]:
    """Every answer that counts or waits in doubt, oldest first, with any correction.

    With `worker_id`, only theirs, judged as if nobody else had answered.
    """
    if not (kind := session.kinds[question]).screened:
        return []
    reviewed = (Review.annotation_id == Annotation.id) & (Review.question == question)
    # What became of an answer does not change the doubt about a later copy of it.
    rows = session.execute(
        select(Annotation, Person, Review, COUNTS.label("counts"))
        .join_from(Annotation, Item)
        .join_from(Annotation, Person)
        .outerjoin(Review, reviewed)
        .where(Annotation.task == kind.question.task_id)
        .where(Annotation.counted_at.is_not(None) | Review.reviewer_id.is_not(None))
        .where(Annotation.worker_id == worker_id if worker_id else true())
        .order_by(Annotation.id)
    ).all()
    if not (rows := [row for row in rows if question in row[0].answers]):
        return []
    given = [Answer(row[1].pseudonym, kind.load(row[0].answers[question])) for row in rows]
    doubts = kind.doubts(given, _trusted(session, question), _narration(session))
    found = []
    for (annotation, _, review, counts), answer, doubt in zip(rows, given, doubts, strict=True):
        if counts and not (review and review.value is None):
            final = replace(answer, value=kind.load(review.value)) if review else answer
            waits = None if review else doubt
            found.append(Screened(annotation.id, question, annotation.item_id, final, waits))
    return found


def _trusted(session: StudySession, question: str) -> list[Any]:
    queries = (select(table.value).filter_by(question=question) for table in (Reference, Review))
    stored = (value for query in queries for value in session.scalars(query))
    return [session.kinds[question].load(value) for value in stored if value is not None]


def _narration(session: Session) -> list[str]:
    spoken = select(TimelineEntry.text).filter_by(
        kind=EntryKind.INSTRUCTION, approval=Approval.APPROVED
    )
    return [text for text in session.scalars(spoken) if text]
