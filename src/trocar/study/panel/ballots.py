"""What the panel has answered, and where it agrees."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Exists, Select, exists, select

from trocar.dataset import Answer, Size
from trocar.protocol.tasks import Task
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person, pseudonym
from trocar.study.db.schema.review import Opinion, Reference
from trocar.study.db.schema.work import Quota
from trocar.study.db.session import StudySession
from trocar.study.enums import Role
from trocar.study.media.visibility import BARRED, Audience, shown_to
from trocar.study.work.answers import ruled_out_by

PANELISTS = select(Person.id).filter_by(role=Role.PANELIST)


@dataclass
class Ballot:
    """The panel's answers about one item in one task, by question.

    Once it `is_complete`, a graded question is `agreed`, or `settled` after a difference, or still
    `to_settle`.
    """

    given: dict[str, list[Answer[Any]]] = field(default_factory=lambda: defaultdict(list))
    panelists: set[int] = field(default_factory=set)
    is_complete: bool = False
    agreed: dict[str, Any] = field(default_factory=dict)
    settled: dict[str, Any] = field(default_factory=dict)
    to_settle: list[str] = field(default_factory=list)


def panel_tasks(session: StudySession) -> list[Task]:
    return [task for task in session.tasks.values() if task.graded_questions]


def offered(session: StudySession, task: Task) -> Select[int]:
    """The ids of the panel's items. Under a limit, those that it has begun come first."""
    items = select(Quota.item_id).filter_by(task=task.id).join(Item)
    items = items.where(Item.use.is_(None), shown_to(Audience.WORKERS, session.protocol))
    if (most := session.protocol.panel.items) is None:
        return items
    begun = answers_about(task).where(Opinion.expert_id.in_(PANELISTS))
    return items.order_by(begun.desc(), Quota.turn).limit(most)


def answers_about(task: Task) -> Exists:
    """A condition on `Item`: somebody has given an opinion on it in this task."""
    return exists().where(Opinion.item_id == Item.id, Opinion.question == task.questions[0].id)


def read_ballots(
    session: StudySession, task: Task, item_id: int | None = None
) -> dict[int, Ballot]:
    """The ballots by item id, for every item that the panel has begun or for `item_id` alone."""
    names = [question.id for question in task.questions]
    own = Item.clearance.not_in(BARRED) & Item.use.is_(None)
    own = own if item_id is None else own & (Item.id == item_id)
    given = select(Opinion, Item.width, Item.height).join(Item).where(own)
    given = given.where(Opinion.question.in_(names), Opinion.expert_id.in_(PANELISTS))
    ballots: dict[int, Ballot] = defaultdict(Ballot)
    sizes = {}
    for row, width, height in session.execute(given.order_by(Item.id, Opinion.expert_id)):
        value = session.kinds[row.question].load(row.value)
        ballot, sizes[row.item_id] = ballots[row.item_id], (width, height)
        ballot.given[row.question].append(Answer(pseudonym(Role.PANELIST, row.expert_id), value))
        ballot.panelists.add(row.expert_id)
    settled = select(Reference).where(
        Reference.question.in_(names), Reference.expert_id.in_(PANELISTS)
    )
    for reference in session.scalars(settled.join(Item).where(own).order_by(Reference.saved_at)):
        value = session.kinds[reference.question].load(reference.value)
        ballots[reference.item_id].settled[reference.question] = value
    for at, ballot in ballots.items():
        if len(ballot.panelists) >= session.protocol.panel.size:
            _sort_questions(session, task, ballot, sizes[at])
    return dict(ballots)


def _sort_questions(session: StudySession, task: Task, ballot: Ballot, size: Size) -> None:
    """Sort the questions into agreed and to settle. Agreement needs an answer from everybody."""
    ballot.is_complete, ruled_out = True, ruled_out_by(session, ballot.settled)
    for name in task.graded_questions:
        given = ballot.given.get(name)
        if not given or name in ballot.settled or name in ruled_out:
            continue
        agreed = session.graded[name].agreed(given, size)
        if agreed is None or len(given) < len(ballot.panelists):
            ballot.to_settle.append(name)
        else:
            ballot.agreed[name] = agreed
