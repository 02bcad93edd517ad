"""The gold items that can be hidden in an assignment. No worker gets one twice."""

import math
import random
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from sqlalchemy import bindparam, func, select

from trocar.protocol import Protocol
from trocar.protocol.tasks import Task
from trocar.questions.graded import GradedKind
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Reference
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.media.visibility import BARRED, Audience, may_show

MOST_TO_OPEN = 10
"""A study opens with gold for so many assignments of one worker, if it has that much work."""

_SIZES = select(Item.width, Item.height).where(Item.id.in_(bindparam("among")))
_REFERENCED = select(func.count(Reference.question.distinct())).where(
    Reference.item_id == Item.id, Reference.question.in_(bindparam("questions"))
)
_GOLD = (
    select(Item.id, Item.width, Item.height, Item.clearance, Item.withheld, Item.has_strip)
    .where(Item.use == Use.GOLD, _REFERENCED.scalar_subquery() == bindparam("all"))
    .order_by(Item.id)
)
_REFERENCES = (
    select(Reference.question, Reference.value)
    .where(Reference.item_id == bindparam("item"))
    .order_by(Reference.saved_at)
)


def draw(
    session: StudySession,
    task: Task,
    seen: Collection[int],
    rng: random.Random,
    among: Collection[int],
) -> list[int]:
    """The ids of gold items to hide `among` these, or fewer if too few are not `seen`.

    One of another size than theirs would stand out, so it is the last choice.
    """
    if not task.gold_per_assignment:
        return []
    sizes = set(session.execute(_SIZES, {"among": list(among)}))
    fresh = [row for row in _usable(session, task) if row.id not in seen]
    order = [
        r.id for r in sorted(fresh, key=lambda r: ((r.width, r.height) not in sizes, rng.random()))
    ]
    if (first := next(_telling(session, task, order), None)) is None:
        return []
    return [first, *(at for at in order if at != first)][: task.gold_per_assignment]


def shortfall(session: StudySession, task: Task) -> int:
    """How many more it takes for one worker to do all the work, or MOST_TO_OPEN assignments."""
    if not task.gold_per_assignment:
        return 0
    work = select(Item.id).where(Item.use.is_(None), Item.clearance.not_in(BARRED))
    frames = len(session.scalars(work.limit(MOST_TO_OPEN * task.work_per_assignment)).all())
    assignments = max(1, math.ceil(frames / task.work_per_assignment))
    usable = [row.id for row in _usable(session, task)]
    telling = len(list(islice(_telling(session, task, usable), assignments)))
    return max(assignments - telling, assignments * task.gold_per_assignment - len(usable))


def telling_ids(session: StudySession, task: Task) -> list[int]:
    """Every assignment needs one of these."""
    return list(_telling(session, task, [row.id for row in _usable(session, task)]))


def can_be_gold(item: Any, protocol: Protocol) -> bool:
    """With context on, an item that has no strip would stand out."""
    lacks_strip = protocol.context.enabled and not item.has_strip
    return may_show(item, Audience.WORKERS, protocol) and not lacks_strip


def is_telling(kind: GradedKind[Any, Any], reference: object) -> bool:
    """Whether it shows something that is taught. An empty frame passes whoever always says none."""
    taught = {topic.id for topic in kind.topics() if topic.taught}
    return not taught or not taught.isdisjoint(kind.topics_in(reference))


def _usable(session: StudySession, task: Task) -> list[Any]:
    questions = task.graded_questions
    gold = session.execute(_GOLD, {"questions": questions, "all": len(questions)})
    return [row for row in gold if can_be_gold(row, session.protocol)]


def _telling(session: StudySession, task: Task, item_ids: list[int]) -> Iterator[int]:
    kinds = {name: session.graded[name] for name in task.graded_questions}
    for item_id in item_ids:
        values = dict(session.execute(_REFERENCES, {"item": item_id}).all())
        if any(is_telling(kind, kind.load(values[name])) for name, kind in kinds.items()):
            yield item_id
