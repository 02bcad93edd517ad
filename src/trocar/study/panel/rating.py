"""A panelist's own work: the items that wait for them, and their answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Select, select, tuple_

from trocar.errors import NotAllowedError, NotFoundError
from trocar.protocol.tasks import ItemType, Task
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Opinion, Sighting
from trocar.study.db.schema.work import Quota
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media.views import Part, View, file_of, side_of, view_of
from trocar.study.panel.ballots import PANELISTS, answers_about, offered, panel_tasks
from trocar.study.results import splits
from trocar.study.review import opinions
from trocar.study.work import pairs, watching
from trocar.study.work.answers import read_answers

NOT_OFFERED = "That is not among the panel's items. Go back to your list."


@dataclass(frozen=True)
class Share:
    """One panelist's progress in one task. From `last_rated` they can page back through it."""

    task: Task
    rated: int
    left: int
    last_rated: int | None


@dataclass(frozen=True)
class Sheet:
    """An item with a panelist's own answers. `previous` is the id of the one before it."""

    share: Share
    view: View
    answers: dict[str, Json]
    is_fixed: bool
    previous: int | None
    place: int


def shares(study: Study, panelist_id: int) -> list[Share]:
    with study.db.reading() as session:
        return [share_in(session, task, panelist_id) for task in panel_tasks(session)]


def share_in(session: StudySession, task: Task, panelist_id: int) -> Share:
    """A panelist's progress. In a task with no crowd, pairs yet to be drawn count as left."""
    total = session.count(_items(session, task))
    rated = session.scalars(_items(session, task).where(_rated_by(task, panelist_id))).all()
    if not task.workers_per_item:
        total += pairs.still_to_draw(session, task)
    left = min(total, session.protocol.panel.items or total) - len(rated)
    return Share(task, len(rated), left, rated[-1] if rated else None)


def following(study: Study, panelist_id: int, task_id: str, after: int | None) -> int | None:
    """The next item that they have not rated. Those that they skipped come again at the end."""
    pairs.top_up(study)
    with study.db.reading() as session:
        task = find_task(session, task_id)
        found = _first_unrated(session, task, panelist_id, after)
        wants_pairs = task.item_type is ItemType.PAIR and share_in(session, task, panelist_id).left
    if found or not wants_pairs:
        return found
    pairs.draw_round(study, task_id)
    with study.db.reading() as session:
        return _first_unrated(session, task, panelist_id, after)


def sheet(study: Study, panelist_id: int, task_id: str, item_id: int) -> Sheet:
    with study.db.reading() as session:
        task = find_task(session, task_id)
        item, answers = (
            find_offered(session, task, item_id),
            _own(session, task, panelist_id, item_id),
        )
        before = session.scalars(
            _items(session, task).where(~_from_on(session, task, item_id))
        ).all()
        return Sheet(
            share=share_in(session, task, panelist_id),
            view=view_of(item, context=session.protocol.context.enabled),
            answers=answers,
            is_fixed=bool(answers) and _has_been_seen(session, item_id),
            previous=before[-1] if before else None,
            place=len(before) + 1,
        )


def save(
    study: Study, panelist_id: int, task_id: str, item_id: int, given: Mapping[str, object]
) -> None:
    with study.db.writing() as session:
        task = find_task(session, task_id)
        item = find_offered(session, task, item_id)
        answers = read_answers(session, given, task, item.size)
        if (earlier := _own(session, task, panelist_id, item_id)) == answers:
            return
        if earlier and _has_been_seen(session, item_id):
            raise NotAllowedError("The panel has seen your answers here, so they stay as they are.")
        watching.require_watched(session, panelist_id, item_id, answers)
        opinions.store(session, panelist_id, item, [each.id for each in task.questions], answers)
        splits.give_parts(session, [item])


def file_at(
    study: Study, panelist_id: int, task_id: str, item_id: int, part: Part, side: int
) -> Path:
    with study.db.reading() as session:
        shown = side_of(find_offered(session, find_task(session, task_id), item_id), side)
        path = file_of(study, shown, part, context=session.protocol.context.enabled)
        shown_id = shown.id
    if part is Part.VIDEO:
        watching.note_viewing(study, panelist_id, shown_id)
    return path


def find_task(session: StudySession, task_id: str) -> Task:
    if (task := session.tasks.get(task_id)) is None or not task.graded_questions:
        raise NotFoundError("The panel has no such task.")
    return task


def find_offered(session: StudySession, task: Task, item_id: int) -> Item:
    if not session.scalar(_items(session, task).where(Item.id == item_id)):
        raise NotFoundError(NOT_OFFERED)
    return session.get_one(Item, item_id)


def _items(session: StudySession, task: Task) -> Select[int]:
    """The panel's item ids, in an order that mixes operations and is the same for everybody."""
    own = select(Item.id).join(Quota).where(Quota.task == task.id)
    among = offered(session, task).correlate(None)
    return own.where(Item.id.in_(among)).order_by(Quota.turn, Item.id)


def _rated_by(task: Task, panelist_id: int) -> ColumnElement[bool]:
    return answers_about(task).where(Opinion.expert_id == panelist_id)


def _first_unrated(
    session: StudySession, task: Task, panelist_id: int, after: int | None
) -> int | None:
    unrated = _items(session, task).where(~_rated_by(task, panelist_id)).limit(1)
    later = unrated.where(_from_on(session, task, after), Item.id != after) if after else unrated
    return session.scalar(later) or session.scalar(unrated)


def _from_on(session: StudySession, task: Task, item_id: int) -> ColumnElement[bool]:
    turn = session.scalar(select(Quota.turn).filter_by(item_id=item_id, task=task.id)) or 0
    return tuple_(Quota.turn, Item.id) >= (turn, item_id)


def _own(session: StudySession, task: Task, panelist_id: int, item_id: int) -> dict[str, Json]:
    rows = select(Opinion.question, Opinion.value).filter_by(item_id=item_id, expert_id=panelist_id)
    names = [question.id for question in task.questions]
    return dict(session.execute(rows.where(Opinion.question.in_(names))).all())


def _has_been_seen(session: StudySession, item_id: int) -> bool:
    seen = select(Sighting.item_id).filter_by(item_id=item_id)
    return bool(session.scalar(seen.where(Sighting.expert_id.in_(PANELISTS)).limit(1)))
