"""Whether an item's answers to a graded question are finished, and which references are decisions.

Exports, training, the report and the page Progress all ask here.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from trocar.dataset import Outcome
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import IN_DISPUTE, Annotation, Quota
from trocar.study.db.session import StudySession
from trocar.study.enums import Origin
from trocar.study.media.frames import sizes_of
from trocar.study.work import counting


@dataclass(frozen=True)
class Outcomes:
    """The outcome of each item with a counted answer, in random order.

    `decisions` are the items whose reference was taken from workers or written to settle a dispute.
    Accuracy is not measured on them.
    """

    by_item: dict[int, Outcome]
    decisions: set[int]


def read_outcomes(session: StudySession, question: str) -> Outcomes:
    crowd, task = _by_the_crowd(session, question), session.graded[question].question.task_id
    last_answer = select(Annotation.item_id, func.max(Annotation.counted_at)).filter_by(task=task)
    referenced = select(Reference.item_id).filter_by(question=question)
    last_answer = last_answer.where(Annotation.item_id.in_(referenced))
    answered_at = dict(session.execute(last_answer.group_by(Annotation.item_id)).all())
    rows = select(Reference.item_id, Reference.saved_at, Reference.origin).filter_by(
        question=question
    )
    first_at: dict[int, datetime] = {}
    origins: dict[int, Origin] = {}
    for at, saved_at, origin in session.execute(rows.order_by(Reference.saved_at)):
        if at in crowd:
            first_at.setdefault(at, saved_at)
            origins[at] = origin
    if not origins:
        return Outcomes(crowd, set())
    taken = {at for at, origin in origins.items() if origin is Origin.WORKERS}
    early = {
        at for at in first_at.keys() - taken if first_at[at] < (answered_at[at] or first_at[at])
    }
    could_choose = {at: outcome for at, outcome in crowd.items() if at not in early}
    decided = {at: Outcome.DECIDED for at in first_at if crowd[at] is Outcome.DISPUTED}
    return Outcomes(crowd | decided, taken | _sought_out(could_choose, first_at.keys() - taken))


def _sought_out(outcomes: Mapping[int, Outcome], referenced: Collection[int]) -> set[int]:
    """The disputed items that got a reference, after their answers, because they were disputed.

    An expert who goes through all items, or a random sample, meets disputed ones too, and accuracy
    would be too high without those. So they keep as large a share as the other items have.

    >>> outcomes = dict.fromkeys([1, 2], Outcome.SETTLED) | dict.fromkeys([3, 4], Outcome.DISPUTED)
    >>> [_sought_out(outcomes, items) for items in ({3, 4}, {1, 3, 4}, {1, 2, 3, 4})]
    [{3, 4}, {4}, set()]
    """
    disputed = [at for at, outcome in outcomes.items() if outcome is Outcome.DISPUTED]
    others = [at in referenced for at in outcomes.keys() - disputed]
    by_chance = math.ceil(len(disputed) * sum(others) / max(len(others), 1))
    return set([at for at in disputed if at in referenced][by_chance:])


def _by_the_crowd(session: StudySession, question: str) -> dict[int, Outcome]:
    """The outcomes as if there were no references, in the order in which items are handed out."""
    task = session.graded[question].question.task_id
    given = _answered(session, question)
    in_turn = select(Quota.item_id, Quota.wanted).filter_by(task=task).order_by(Quota.turn)
    wanted = {at: most for at, most in session.connection().execute(in_turn).all() if at in given}
    flagged = select(Quota.item_id, Quota.disputed, Quota.reopened).filter_by(task=task)
    rows = session.execute(flagged.where(IN_DISPUTE)).all()
    disputed = {row.item_id for row in rows if question in (row.disputed or ())}
    reopened = {row.item_id for row in rows if question in (row.reopened or ())}
    for at, (most, differ) in _off_offer(
        session, question, [at for at in wanted if not wanted[at]]
    ).items():
        wanted[at] = most
        (disputed.add if differ else disputed.discard)(at)
    found = {
        at: Outcome.OPEN if given[at] < most else Outcome.SETTLED for at, most in wanted.items()
    }
    return found | dict.fromkeys((disputed | reopened) & found.keys(), Outcome.DISPUTED)


def _answered(session: StudySession, question: str) -> dict[int, int]:
    """By item, how many annotations answer the question. An imported annotation may not.

    Where it depends on another, those who were not asked it count too, if most were asked.
    """
    asked = session.graded[question].question
    tally = counting.tally(session, asked.task_id)
    if len(session.tasks[asked.task_id].questions) == 1:
        return tally
    given = {at: len(own) for at, own in counting.counted_answers(session, question).items()}
    return {at: tally[at] if asked.asked_if and 2 * n > tally[at] else n for at, n in given.items()}


def _off_offer(
    session: StudySession, question: str, items: Collection[int]
) -> dict[int, tuple[int, bool]]:
    """For items whose quota is zero: how many answers each would want, and if it is disputed.

    A quota is zero while its item is hidden from workers, and in a task that asks no workers at
    all.

    That is so while an item is hidden from workers, and in a task that asks no workers at all.
    """
    if not items:
        return {}
    kind, found = session.graded[question], {}
    quota = session.tasks[kind.question.task_id].workers_per_item
    given = counting.counted_answers(session, question)
    sizes = sizes_of(session, given.keys())
    for at in given.keys() & items:
        most = quota or len(given[at])
        demand = kind.demand(given[at], sizes[at], most)
        found[at] = demand.wanted if session.protocol.adaptive.enabled else most, demand.disputed
    return found
