"""The gold items that can be hidden in an assignment. No worker gets one twice."""

import math
import random
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import bindparam, func, select

from trocar.protocol import Protocol
from trocar.protocol.tasks import ItemType, Task
from trocar.questions.graded import GradedKind
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import Quota
from trocar.study.db.session import StudySession
from trocar.study.enums import Use
from trocar.study.media.visibility import BARRED, Audience, may_show
from trocar.study.work import pairs

MOST_TO_OPEN = 10
"""A study needs gold for at most this many assignments of one worker before it opens."""
LENGTH_SHARE = 0.1
LENGTH_SLACK_S = 0.25
"""A gold clip's length must be within LENGTH_SHARE of some work clip's length.

It may also be at most LENGTH_SLACK_S shorter than the shortest, or longer than the longest.
"""

_LOOKS = Item.width, Item.height, Item.frame_rate
_WORK = select(*_LOOKS, Item.duration_s).where(Item.id.in_(bindparam("among")))
_IS_WORK = Item.use.is_(None) & Item.clearance.not_in(BARRED)
_REFERENCED = select(func.count(Reference.question.distinct())).where(
    Reference.item_id == Item.id, Reference.question.in_(bindparam("questions"))
)
_GOLD = (
    select(*_LOOKS, Item.duration_s, Item.id, Item.type)
    .add_columns(Item.clearance, Item.withheld, Item.has_strip)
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
    """Choose gold items to hide `among` these work items, leaving out those already `seen`.

    It returns fewer ids than the task wants if too few are left. An item whose size differs from
    the work's would stand out, so it is the last choice. So is a clip that would be the longest or
    the shortest.
    """
    if not task.gold_per_assignment:
        return []
    work = session.execute(_WORK, {"among": list(among)}).all()
    looks, lengths_s = {row[: len(_LOOKS)] for row in work}, [row.duration_s or 0 for row in work]

    def stands_out(row: Any) -> tuple[bool, bool, float]:
        is_amid = _is_amid(row.duration_s or 0, lengths_s)
        return row[: len(_LOOKS)] not in looks, not is_amid, rng.random()

    fresh = [row for row in _usable(session, task) if row.id not in seen]
    order = [row.id for row in sorted(fresh, key=stands_out)]
    if (first := next(_telling(session, task, order), None)) is None:
        return []
    return [first, *(at for at in order if at != first)][: task.gold_per_assignment]


def shortfall(session: StudySession, task: Task) -> int:
    """How many more gold items one worker needs to do all the work, up to MOST_TO_OPEN times."""
    if not task.gold_per_assignment:
        return 0
    work = select(Quota.item_id).filter_by(task=task.id).join(Item).where(_IS_WORK)
    items = len(session.scalars(work.limit(MOST_TO_OPEN * task.work_per_assignment)).all())
    items += pairs.still_to_draw(session, task)
    assignments = min(MOST_TO_OPEN, max(1, math.ceil(items / task.work_per_assignment)))
    usable = [row.id for row in _usable(session, task)]
    telling = len(list(islice(_telling(session, task, usable), assignments)))
    return max(assignments - telling, assignments * task.gold_per_assignment - len(usable))


def telling_ids(session: StudySession, task: Task) -> list[int]:
    """The ids of the usable gold items that pass `is_telling`. Every assignment needs one."""
    return list(_telling(session, task, [row.id for row in _usable(session, task)]))


def can_be_gold(item: Any, protocol: Protocol) -> bool:
    """Whether workers may see the item, and it would not stand out for lack of a context strip."""
    lacks_strip = protocol.context.enabled and item.type is ItemType.FRAME and not item.has_strip
    return may_show(item, Audience.WORKERS, protocol) and not lacks_strip


def is_telling(kind: GradedKind[Any, Any], reference: object) -> bool:
    """Whether a reference shows something that is taught, such as an instrument.

    An empty frame would be passed by a worker who always answers "none".
    """
    taught = {topic.id for topic in kind.topics() if topic.taught}
    return not taught or not taught.isdisjoint(kind.topics_in(reference))


def _usable(session: StudySession, task: Task) -> list[Any]:
    questions = [each.id for each in task.asked_after({}) if each.graded]
    gold = session.execute(_GOLD, {"questions": questions, "all": len(questions)})
    usable = [row for row in gold if can_be_gold(row, session.protocol)]
    if task.item_type is not ItemType.CLIP:
        return usable
    clips = select(Item.duration_s).where(Item.type == ItemType.CLIP, _IS_WORK).distinct()
    lengths_s = [length_s or 0 for length_s in session.scalars(clips)]
    return [row for row in usable if not lengths_s or _blends_in(row.duration_s, lengths_s)]


def _blends_in(length_s: float, others_s: Sequence[float]) -> bool:
    has_a_like = any(math.isclose(length_s, other, rel_tol=LENGTH_SHARE) for other in others_s)
    return has_a_like and _is_amid(length_s, others_s)


def _is_amid(length_s: float, others_s: Sequence[float]) -> bool:
    return min(others_s) - LENGTH_SLACK_S <= length_s <= max(others_s) + LENGTH_SLACK_S


def _telling(session: StudySession, task: Task, item_ids: list[int]) -> Iterator[int]:
    kinds = {name: session.graded[name] for name in task.graded_questions}
    for item_id in item_ids:
        values = dict(session.execute(_REFERENCES, {"item": item_id}).all())
        known = ((kind, values[name]) for name, kind in kinds.items() if name in values)
        if any(is_telling(kind, kind.load(value)) for kind, value in known):
            yield item_id
