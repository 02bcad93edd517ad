"""Frames on which all workers agreed, which an expert can make gold with one key."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from trocar.errors import InputError
from trocar.protocol.tasks import Task
from trocar.questions.graded import Camp
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import Quota, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.folder import Study
from trocar.study.media.frames import find_item, find_shown
from trocar.study.review import disputes, references
from trocar.study.review.versions import unless_stale
from trocar.study.work import gold_pool

FEWEST_WORKERS = 2


def following(study: Study, after: int) -> tuple[int, str] | None:
    """The first such item whose id is greater than `after`, and the question to show."""
    full = select(Quota).where(Quota.item_id > after, Quota.taken >= Quota.wanted)
    full = full.where(Quota.wanted >= FEWEST_WORKERS, Quota.disputed.is_(None))
    full = full.where(
        Quota.item_id.not_in(select(Reference.item_id).where(Reference.item_id > after))
    )
    with study.db.reading() as session:
        with_gold = [task.id for task in session.tasks.values() if task.gold_per_assignment]
        for quota in session.scalars(full.where(Quota.task.in_(with_gold)).order_by(Quota.item_id)):
            item = find_item(session, quota.item_id)
            if _is_candidate(session, item, session.tasks[quota.task], quota.wanted):
                return item.id, session.tasks[quota.task].graded_questions[0]
    return None


def agreed_answers(study: Study, item_id: int, question: str) -> dict[str, Any]:
    """By each graded question of this one's task, the answer that all the item's workers gave."""
    with study.db.reading() as session:
        task = session.tasks[session.graded[question].question.task_id]
        camps = _camps(session, find_shown(session, item_id), task)
        return {name: own[0].answer for name, own in camps.items() if len(own) == 1}


def make_gold(
    study: Study, expert_id: int, item_id: int, given: Mapping[str, object], seen: str
) -> None:
    with study.db.writing() as session, unless_stale(item := find_shown(session, item_id), seen):
        if not gold_pool.can_be_gold(item, session.protocol):
            raise InputError("Workers can't get this frame now, so it can't be gold.")
        disputes.take_camp(session, expert_id, item, given)
        references.set_aside(session, item, Use.GOLD)


def _is_candidate(session: StudySession, item: Item, task: Task, wanted: int) -> bool:
    if item.reference_shown or not gold_pool.can_be_gold(item, session.protocol):
        return False
    if session.scalar(select(Slot.id).filter_by(item_id=item.id, proposed=True).limit(1)):
        return False  # Workers who began from one proposal agree whether or not it is right.
    camps = _camps(session, item, task)
    is_agreed = all(_is_agreed(session, name, own, item, wanted) for name, own in camps.items())
    return is_agreed and any(
        gold_pool.is_telling(session.graded[name], own[0].answer) for name, own in camps.items()
    )


def _is_agreed(
    session: StudySession, question: str, camps: list[Camp[Any]], item: Item, wanted: int
) -> bool:
    given = camps[0].given
    is_one = len(camps) == 1 and len(given) >= wanted
    return is_one and session.graded[question].agreed(given, item.size) is not None


def _camps(session: StudySession, item: Item, task: Task) -> dict[str, list[Camp[Any]]]:
    camps = {name: disputes.camps_of(session, item, name) for name in task.graded_questions}
    return {name: own for name, own in camps.items() if own}
