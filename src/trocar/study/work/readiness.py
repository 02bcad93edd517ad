"""Choosing among the items that are set aside, and saying which are still missing."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import scipy
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from trocar.errors import NotAllowedError
from trocar.protocol.questions import MARKS
from trocar.protocol.tasks import ItemType, Task
from trocar.questions.graded import Topic
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Consent
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, Use
from trocar.study.folder import Study
from trocar.study.media.visibility import BARRED, Audience, shown_to
from trocar.study.work import gold_pool

NOT_OPEN = "This study is not open yet. Please come back later."
_UNFIT = 1e6


@dataclass(frozen=True)
class Subject:
    """A topic of one question in one task."""

    task: str
    question: str
    topic: Topic


def missing(study: Study) -> list[str]:
    """What an expert must still provide. No worker is admitted until this is empty."""
    with study.db.reading() as session:
        return needs(session)


def has_closed(study: Study) -> list[str]:
    """What is missing, if the study has had workers or has lost a frame that was set aside."""
    lost = select(Item.id).where(Item.use.is_not(None), Item.clearance.in_(BARRED))
    with study.db.reading() as session:
        was_open = any(session.scalar(q.limit(1)) for q in (select(Consent.worker_id), lost))
        return needs(session) if was_open else []


def qualification_length(study: Study) -> int:
    """The number of items in the qualification."""
    with study.db.reading() as session:
        return len(qualification_test(session, (), random.Random(0)))


def require_ready(session: StudySession) -> None:
    if needs(session):
        raise NotAllowedError(NOT_OPEN)


def needs(session: StudySession) -> list[str]:
    rng, taught = random.Random(0), training_items(session)
    lacking = [
        f"a training {session.tasks[subject.task].item_type} with: {subject.topic.name}"
        for subject in subjects(session)
        if subject.topic.taught and subject not in taught
    ]
    lacking += [
        f"a qualification {session.tasks[subject.task].item_type} with: {subject.topic.name}"
        for subject, item in _test_places(session, (), rng)
        if item is None
    ]
    lacking += [
        _gold_need(session, task, count)
        for task in tested_tasks(session)
        if (count := gold_pool.shortfall(session, task))
    ]
    lacking = [_counted(need, count) for need, count in Counter(lacking).items()]
    needed = [*_held_up_by(session), *lacking] if lacking else []
    if session.protocol.is_paid and session.protocol.pay.budget_cents is None:
        needed.append("a budget, since the work is paid: pay.budget_cents in study.toml")
    return needed


def tested_tasks(session: StudySession) -> list[Task]:
    """The tasks that training, the qualification and gold cover."""
    return [
        task for task in session.tasks.values() if task.graded_questions and task.workers_per_item
    ]


def subjects(session: StudySession) -> list[Subject]:
    return [
        Subject(task.id, name, topic)
        for task in tested_tasks(session)
        for name in task.graded_questions
        for topic in session.graded[name].topics()
    ]


def task_answered(session: StudySession, item: Item) -> Task | None:
    """The first task in which the item's references can grade every question that has grades."""
    return next((task for task in tested_tasks(session) if _can_grade(item, task)), None)


def training_items(session: StudySession) -> dict[Subject, Item]:
    """For each subject that is taught, the training item that shows it with the fewest others."""
    items, chosen = set_aside(session, Use.TRAINING), {}
    for subject in (subject for subject in subjects(session) if subject.topic.taught):
        shown = [(_topics_in(session, item, subject), item) for item in items]
        if fit := [(topics, item) for topics, item in shown if subject.topic.id in topics]:
            chosen[subject] = min(fit, key=lambda pair: len(pair[0]))[1]
    return chosen


def qualification_test(
    session: StudySession, seen: Collection[int], rng: random.Random
) -> list[tuple[str, int]]:
    """Choose a qualification test, as the task and item id of each screen."""
    places = _test_places(session, seen, rng)
    return list(dict.fromkeys((subject.task, item.id) for subject, item in places if item))


def _test_places(
    session: StudySession, seen: Collection[int], rng: random.Random
) -> list[tuple[Subject, Item | None]]:
    """An item for each place in the test, unseen ones first.

    The places of one question get different items, unless their topics share them. A frame with
    two instruments can stand for either, which makes this a matching problem. One screen asks all
    of a task's questions, so an item that is in the test already is the first choice for the next.
    """
    items = set_aside(session, Use.QUALIFICATION)
    filled: list[tuple[Subject, Item | None]] = []

    def cost(place: Subject, item: Item) -> float:
        if place.topic.id not in _topics_in(session, item, place):
            return _UNFIT
        is_in = any(other is item and subject.task == place.task for subject, other in filled)
        return 0 if is_in else 1 + 2 * (item.id in seen) + rng.random()

    for _, own in groupby(
        subjects(session), lambda s: (s.question, s.topic.shares_items and s.topic)
    ):
        places = [subject for subject in own for _ in range(subject.topic.test_items)]
        costs = np.reshape(
            [cost(p, item) for p in places for item in items], (len(places), len(items))
        )
        matched = zip(*scipy.optimize.linear_sum_assignment(costs), strict=True)
        chosen = {int(row): items[int(at)] for row, at in matched if costs[row, at] < _UNFIT}
        filled += [(place, chosen.get(row)) for row, place in enumerate(places)]
    return filled


def _counted(need: str, count: int) -> str:
    return need if count == 1 else f"{need} ({count} of them)"


def _gold_need(session: StudySession, task: Task, count: int) -> str:
    items = f"a gold {task.item_type}" if count == 1 else f"{count} more gold {task.item_type}s"
    features = [session.protocol.words.indefinite] if task.id == MARKS else []
    if task.item_type is ItemType.FRAME and session.protocol.context.enabled:
        features.append("a context strip")
    if task.item_type is ItemType.CLIP:
        features.append("a length like that of the other clips")
    whose = f" for '{task.id}'" * (len(tested_tasks(session)) > 1)
    return items + f" with {' and '.join(features)}" * bool(features) + whose


def _held_up_by(session: StudySession) -> Iterator[str]:
    aside = select(Item.id).where(Item.use.is_not(None)).limit(1)
    if session.scalar(aside.where(Item.withheld, Item.clearance.not_in(BARRED))):
        yield "the frames that are set aside, cut with the privacy settings in force"
    pending = aside.where(Item.clearance == Clearance.PENDING)
    if session.protocol.clearing.required and session.scalar(pending):
        yield "clearing for the frames that are set aside"


def set_aside(session: StudySession, use: Use) -> Sequence[Item]:
    query = select(Item).where(Item.use == use, shown_to(Audience.WORKERS, session.protocol))
    return session.scalars(query.order_by(Item.id).options(selectinload(Item.references))).all()


def _can_grade(item: Item, task: Task) -> bool:
    references = {name: reference.value for name, reference in item.in_force.items()}
    asked = task.asked_after(references)
    return item.is_in(task) and all(each.id in references for each in asked if each.graded)


def _topics_in(session: StudySession, item: Item, subject: Subject) -> list[str]:
    if subject.question not in item.in_force or not _can_grade(item, session.tasks[subject.task]):
        return []
    kind = session.graded[subject.question]
    return kind.topics_in(kind.load(item.in_force[subject.question].value))
