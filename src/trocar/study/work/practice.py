"""Training and practice: items whose references a worker is shown, and so can never be graded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import select

from trocar.dataset import Size
from trocar.errors import NotFoundError
from trocar.protocol.questions import MARKS
from trocar.protocol.tasks import Task
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.media.views import Part, View, file_of, side_of, view_of
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.people.workers import LEARNING, admit
from trocar.study.work import readiness
from trocar.study.work.answers import read_answers

MOST_EXAMPLES = 40


@dataclass(frozen=True)
class Lesson:
    """A training frame, with its reference for the question that it teaches."""

    frame_id: int
    size: Size
    reference: Any


@dataclass(frozen=True)
class Example:
    """A training item with all its graded references, by question, and the reason for them."""

    id: int
    view: View
    references: dict[str, Any]
    explanation: str | None


@dataclass(frozen=True)
class PracticeFrame:
    id: int
    view: View
    questions: list[str]


def lessons(study: Study, worker_id: int) -> dict[str, dict[str, Lesson]]:
    """The training frames, by question and topic."""
    with study.db.writing() as session:
        admit(session, worker_id, *LEARNING)
        found: dict[str, dict[str, Lesson]] = {name: {} for name in session.kinds}
        for subject, item in readiness.training_items(session).items():
            item.reference_shown = True
            reference = session.kinds[subject.question].load(item.in_force[subject.question].value)
            found[subject.question][subject.topic.id] = Lesson(item.id, item.size, reference)
        return found


def examples(study: Study, worker_id: int) -> list[Example]:
    """The training items that have an explanation, or a reference other than marks.

    Marks are taught by `lessons`.
    """
    with study.db.writing() as session:
        admit(session, worker_id, *LEARNING)
        found = []
        for item in _examples(session):
            item.reference_shown = True
            references = {
                name: kind.load(item.in_force[name].value)
                for name, kind in session.graded.items()
                if name in item.in_force
            }
            view = view_of(item, context=False)
            found.append(Example(item.id, view, references, item.explanation))
        return found


def training_file(study: Study, worker_id: int, item_id: int, part: Part, side: int) -> Path:
    with study.db.reading() as session:
        admit(session, worker_id, *LEARNING)
        for item in (*readiness.training_items(session).values(), *_examples(session)):
            if item.id == item_id:
                return file_of(study, side_of(item, side), part, context=False)
    raise NotFoundError("That is not a training frame.")


def practice_frames(study: Study, worker_id: int) -> list[PracticeFrame]:
    with study.db.writing() as session:
        offered, context = _offered(session, worker_id), session.protocol.context.enabled
        for item in offered:
            item.reference_shown = True
        return [
            PracticeFrame(item.id, view_of(item, context=context), task.graded_questions)
            for item, task in offered.items()
        ]


def practice_file(study: Study, worker_id: int, item_id: int, part: Part, side: int) -> Path:
    with study.db.reading() as session:
        item, _ = _find(session, worker_id, item_id)
        return file_of(study, side_of(item, side), part, context=session.protocol.context.enabled)


def check(
    study: Study, worker_id: int, frame_id: int, given: Mapping[str, object]
) -> dict[str, Json]:
    """Whether these answers would pass the test, and each kind's feedback. None is stored.

    The expert's explanation, if there is one, stands under "about".
    """
    with study.db.writing() as session:
        item, task = _find(session, worker_id, frame_id)
        item.reference_shown = True
        answers = read_answers(session, given, task, item.size, graded_only=True)
        reply: dict[str, Json] = {"passed": True, "about": item.explanation}
        for name in (name for name in answers if name in item.in_force):
            kind = session.graded[name]
            answer, reference = kind.load(answers[name]), kind.load(item.in_force[name].value)
            reply["passed"] &= not kind.mistakes(answer, reference, item.size)
            reply |= kind.feedback(answer, reference, item.size)
        return reply


def _examples(session: StudySession) -> list[Item]:
    """The items for `examples`. Those that a topic needs come first."""
    needed = readiness.training_items(session).values()
    rest = (
        i for i in readiness.set_aside(session, Use.TRAINING) if readiness.task_answered(session, i)
    )
    with_more = [
        item
        for item in dict.fromkeys([*needed, *rest])
        if item.explanation or item.in_force.keys() & session.graded.keys() - {MARKS}
    ]
    return with_more[: max(MOST_EXAMPLES, len(needed))]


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
    raise NotFoundError("That is not a practice frame. Reload the page to go on.")
