"""For each topic, such as an instrument, how many items are set aside for each use."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from trocar.protocol import Protocol
from trocar.protocol.tasks import Task
from trocar.questions.graded import Topic
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.media.visibility import BARRED, Audience, may_show
from trocar.study.review import drafts
from trocar.study.work import gold_pool, readiness
from trocar.study.work.readiness import Subject

USES = Use.TRAINING, Use.QUALIFICATION, Use.GOLD

_Answered = tuple[Use | None, Mapping[str, Json]]


@dataclass(frozen=True)
class Cell:
    """Counts for one topic and use.

    `coming` items are drafted, or not yet cleared. One gold item is `wanted` for each topic, but
    the study can open with gold of any topic.
    """

    ready: int
    coming: int
    wanted: int


def coverage(study: Study) -> dict[str, dict[Use, Cell]]:
    """The counts by topic name and use. A frame with two instruments counts for both."""
    with study.db.reading() as session:
        aside = select(Item).where(Item.use.is_not(None), Item.clearance.not_in(BARRED))
        items = session.scalars(aside.options(selectinload(Item.references))).all()
        drafted = [(draft.use, draft.answers) for draft in session.scalars(drafts.waiting(session))]
        ready = _tally(session, (_answered(i) for i in items if _is_usable(i, session.protocol)))
        coming = _tally(session, [*map(_answered, items), *drafted]) - ready

        def cell(subject: Subject, use: Use) -> Cell:
            key = subject.question, subject.topic.id, use
            return Cell(
                ready[key], coming[key], _wanted(session.tasks[subject.task], subject.topic, use)
            )

        return {
            s.topic.name: {use: cell(s, use) for use in USES} for s in readiness.subjects(session)
        }


def _answered(item: Item) -> _Answered:
    return item.use, {name: reference.value for name, reference in item.in_force.items()}


def _is_usable(item: Item, protocol: Protocol) -> bool:
    if item.use is Use.GOLD:
        return gold_pool.can_be_gold(item, protocol)
    return may_show(item, Audience.WORKERS, protocol)


def _tally(
    session: StudySession, answered: Iterable[_Answered]
) -> Counter[tuple[str, str, Use | None]]:
    return Counter(
        (name, topic, use)
        for use, answers in answered
        for name, kind in session.graded.items()
        if name in answers
        for topic in set(kind.topics_in(kind.load(answers[name])))
    )


def _wanted(task: Task, topic: Topic, use: Use) -> int:
    if use is Use.QUALIFICATION:
        return topic.test_items
    return int(topic.taught and (use is Use.TRAINING or task.gold_per_assignment > 0))
