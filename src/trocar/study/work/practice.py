"""Training and practice: items whose references a worker is shown, and so can never be graded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import select

from trocar.dataset import Size
from trocar.errors import NotFoundError
from trocar.protocol.tasks import Task
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.people.workers import LEARNING, admit
from trocar.study.work import readiness
from trocar.study.work.answers import read_answers


@dataclass(frozen=True)
class Lesson:
    """A training frame, with its reference for the question that it teaches."""

    frame_id: int
    size: Size
    reference: Any


@dataclass(frozen=True)
class PracticeFrame:
    id: int
    size: Size
    questions: list[str]
    has_context: bool


def lessons(study: Study, worker_id: int) -> dict[str, dict[str, Lesson]]:
    """By question and topic."""
    with study.db.writing() as session:
        admit(session, worker_id, *LEARNING)
        found: dict[str, dict[str, Lesson]] = {name: {} for name in session.kinds}
        for subject, item in readiness.training_items(session).items():
            item.reference_shown = True
            reference = session.kinds[subject.question].load(item.in_force[subject.question].value)
            found[subject.question][subject.topic.id] = Lesson(item.id, item.size, reference)
        return found


def lesson_image(study: Study, worker_id: int, frame_id: int) -> Path:
    with study.db.reading() as session:
        admit(session, worker_id, *LEARNING)
        for item in readiness.training_items(session).values():
            if item.id == frame_id:
                return study.image_path(item.digest)
    raise NotFoundError("That is no training frame.")


def practice_frames(study: Study, worker_id: int) -> list[PracticeFrame]:
    with study.db.writing() as session:
        offered = _offered(session, worker_id)
        for item in offered:
            item.reference_shown = True
        return [
            PracticeFrame(item.id, item.size, task.graded_questions, _has_context(session, item))
            for item, task in offered.items()
        ]


def frame_image(study: Study, worker_id: int, frame_id: int) -> Path:
    with study.db.reading() as session:
        item, _ = _find(session, worker_id, frame_id)
        return study.image_path(item.digest)


def context_strip(study: Study, worker_id: int, frame_id: int) -> Path:
    with study.db.reading() as session:
        item, _ = _find(session, worker_id, frame_id)
        if not _has_context(session, item):
            raise NotFoundError("This frame comes without video.")
        return study.strip_path(item.digest)


def check(
    study: Study, worker_id: int, frame_id: int, given: Mapping[str, object]
) -> dict[str, Json]:
    """Whether these answers would pass the test, and each kind's feedback. None is stored."""
    with study.db.writing() as session:
        item, task = _find(session, worker_id, frame_id)
        item.reference_shown = True
        reply: dict[str, Json] = {"passed": True}
        for name, value in read_answers(session, given, task.graded_questions, item.size).items():
            kind = session.graded[name]
            answer, reference = kind.load(value), kind.load(item.in_force[name].value)
            reply["passed"] &= not kind.mistakes(answer, reference, item.size)
            reply |= kind.feedback(answer, reference, item.size)
        return reply


def _has_context(session: StudySession, item: Item) -> bool:
    return session.protocol.context.enabled and item.has_strip


def _offered(session: StudySession, worker_id: int) -> dict[Item, Task]:
    """Practice items first. Of the training items, those that the lessons show come last."""
    admit(session, worker_id, *LEARNING)
    protocol = session.protocol
    taught = {item.id for item in readiness.training_items(session).values()}
    query = select(Item).where(
        Item.use.in_([Use.PRACTICE, Use.TRAINING]), shown_to(Audience.WORKERS, protocol)
    )
    order = query.order_by(Item.use != Use.PRACTICE, Item.id.in_(taught), Item.id)
    items = session.scalars(order.limit(protocol.qualification.practice_frames))
    return {item: task for item in items if (task := readiness.task_answered(session, item))}


def _find(session: StudySession, worker_id: int, frame_id: int) -> tuple[Item, Task]:
    for item, task in _offered(session, worker_id).items():
        if item.id == frame_id:
            return item, task
    raise NotFoundError("That is no practice frame. Reload the page to go on.")
