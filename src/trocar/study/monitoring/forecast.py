"""How much of the work is done, and what the rest will cost."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import case, func, select

from trocar.protocol import Protocol
from trocar.protocol.tasks import Task
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.work import Annotation, Quota
from trocar.study.db.session import StudySession
from trocar.study.pay.ledger import with_fee
from trocar.study.work import counting, pairs


@dataclass(frozen=True)
class Work:
    """One task's progress. Of the annotations `wanted`, some are `counted` and some `in_hand`.

    Those `in_doubt` are paid for, but count only if an expert accepts them.
    """

    frames: int
    frames_finished: int
    wanted: int
    counted: int
    in_hand: int
    in_doubt: int = 0


@dataclass(frozen=True)
class Cost:
    """Cents of the protocol's currency. All but `earned_cents` include the platform's fee.

    `least_to_finish_cents` holds if the workers at hand do the rest, and none fails.
    `to_finish_cents` holds if the study goes on as it has so far, and is None until it has begun.
    """

    earned_cents: int
    so_far_cents: int
    least_to_finish_cents: int
    to_finish_cents: int | None
    budget_cents: int | None


class _Fill(NamedTuple):
    wanted: int
    taken: int
    counted: int
    in_doubt: int
    on_offer: bool


def work_and_cost(session: StudySession, pass_rate: float | None) -> tuple[dict[str, Work], Cost]:
    """Each task's progress, and the cost. `pass_rate` is the share that passed their gold."""
    protocol, tasks = session.protocol, session.tasks.values()
    fills = {task.id: _fills(session, task) for task in tasks}
    work = {task.id: _work(fills[task.id]) for task in tasks}
    left: dict[str, float] = {
        name: own.wanted - own.counted - own.in_doubt for name, own in work.items()
    }
    least = math.ceil(sum(task.cost_cents(left[task.id]) for task in tasks))
    sums = select(LedgerEntry.reason, func.sum(LedgerEntry.cents)).group_by(LedgerEntry.reason)
    earned = Counter(dict(session.execute(sums).all()))
    projected = None
    if pass_rate:
        paid_share = pass_rate if protocol.pay.pay_failed_gold else 1
        for task in (task for task in tasks if task.graded_questions):
            more = _yet_to_be_wanted(fills[task.id], task, protocol)
            left[task.id] = (left[task.id] + more) / paid_share
        overhead = earned.total() / earned["assignment"] if earned["assignment"] else 1
        cents = math.ceil(sum(task.cost_cents(left[task.id]) for task in tasks)) * overhead
        projected = with_fee(round(cents), protocol)
    cost = Cost(
        earned_cents=earned.total(),
        so_far_cents=with_fee(earned.total(), protocol),
        least_to_finish_cents=with_fee(least, protocol),
        to_finish_cents=projected,
        budget_cents=protocol.pay.budget_cents,
    )
    return {name: own for name, own in work.items() if own.frames}, cost


def _fills(session: StudySession, task: Task) -> Counter[_Fill]:
    """How many items have each combination of counts, including pairs yet to be drawn."""
    if not (
        task.workers_per_item
        or session.scalar(select(Annotation.id).filter_by(task=task.id).limit(1))
    ):
        return Counter()
    doubted = counting.in_doubt(session, task)
    apart = case((Item.id.in_(doubted), Item.id), else_=0).label("apart")
    rows = select(Quota.wanted, Quota.taken, counting.TALLY.label("given"), apart)
    every = rows.join_from(Quota, Item).where(Quota.task == task.id).subquery()
    alike = select(every, func.count()).group_by(*every.c)
    fills: Counter[_Fill] = Counter()
    for wanted, taken, given, item_id, count in session.execute(alike, {"task": task.id}):
        # An item has more than it wants while it is withheld, or if its quota was lowered.
        if most := max(wanted, given):
            waiting = doubted[item_id]
            fills[_Fill(most, min(taken, most), given - waiting, waiting, bool(wanted))] += count
    if to_draw := pairs.still_to_draw(session, task) if task.workers_per_item else 0:
        fills[_Fill(task.workers_per_item, 0, 0, 0, on_offer=True)] += to_draw
    return fills


def _work(fills: Mapping[_Fill, int]) -> Work:
    return Work(
        frames=sum(fills.values()),
        frames_finished=sum(
            n for fill, n in fills.items() if fill.on_offer and fill.counted == fill.wanted
        ),
        wanted=sum(n * fill.wanted for fill, n in fills.items()),
        counted=sum(n * fill.counted for fill, n in fills.items()),
        in_hand=sum(n * max(0, f.taken - f.counted - f.in_doubt) for f, n in fills.items()),
        in_doubt=sum(n * fill.in_doubt for fill, n in fills.items()),
    )


def _yet_to_be_wanted(fills: Mapping[_Fill, int], task: Task, protocol: Protocol) -> float:
    """The extra annotations that early stopping will ask for, judging by the items so far."""
    first = min(protocol.adaptive.first, task.workers_per_item)
    judged = _work({fill: n for fill, n in fills.items() if fill.counted >= first})
    fresh = _work({fill: n for fill, n in fills.items() if fill.counted < first})
    if not protocol.adaptive.enabled or not judged.frames:
        return 0
    return max(0, fresh.frames * judged.wanted / judged.frames - fresh.wanted)
