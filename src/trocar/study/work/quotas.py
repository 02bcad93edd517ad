"""The pool of work: which items still want annotations, and leasing places in them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import bindparam, delete, func, insert, select, update
from sqlalchemy.orm import Session

from trocar.crowd.stopping import Demand, labels_wanted
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.tasks import ItemType, Task
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Annotation, Assignment, Quota, Slot
from trocar.study.db.session import StudySession, Version
from trocar.study.enums import Clearance, State
from trocar.study.media.visibility import Audience, may_show, shown_to
from trocar.study.work import counting

REVIEWED_AT_ONCE = 500

_LEAST_SHOWN_FIRST = Clearance.EXCLUDED, Clearance.REFUSED, Clearance.PENDING, Clearance.CLEARED
_OF_ITEMS = select(Quota).where(Quota.item_id.in_(bindparam("items")))
_OF_TASK = _OF_ITEMS.where(Quota.task == bindparam("task"))
_HAD = (
    select(Slot.id)
    .join(Assignment)
    .where(Slot.item_id == Quota.item_id, Assignment.worker_id == bindparam("worker"))
    .where(Assignment.task.in_(bindparam("tasks")))
)
_IMPORTED = select(Annotation.id).where(
    Annotation.item_id == Quota.item_id,
    Annotation.task == Quota.task,
    Annotation.worker_id == bindparam("worker"),
)
_OPEN = (
    select(Quota.item_id)
    .where(Quota.task == bindparam("task"), Quota.taken < Quota.wanted)
    .where(~_HAD.exists(), ~_IMPORTED.exists())
    .order_by(Quota.turn)
    .limit(bindparam("most"))
)
_TAKE = (
    update(Quota)
    .where(Quota.task == bindparam("of_task"), Quota.item_id.in_(bindparam("items")))
    .values(taken=Quota.taken + bindparam("places"))
)


def open_for(session: StudySession, item: Item) -> None:
    turn, is_work = _turn(item.digest), _is_work(item, session.protocol)
    for task in session.tasks.values():
        if item.is_in(task):
            wanted = _first_wanted(session, task) * is_work
            session.add(Quota(item_id=item.id, task=task.id, wanted=wanted, turn=turn))


def follow_sides(pair: Item) -> None:
    """Let a pair be shown only if both of its sides may be."""
    pair.clearance = min((side.clearance for side in pair.sides), key=_LEAST_SHOWN_FIRST.index)
    pair.withheld = any(side.withheld for side in pair.sides)


def follow_protocol(session: StudySession, before: Version | None) -> None:
    """Work out again what items want, in each task that a new version has changed that for."""
    session.execute(delete(Quota).where(Quota.task.not_in(session.tasks)))
    if before and before.protocol.privacy != session.protocol.privacy:
        for pair in session.scalars(select(Item).filter_by(type=ItemType.PAIR)):
            follow_sides(pair)
    is_work = Item.use.is_(None) & shown_to(Audience.WORKERS, session.protocol)
    for task in session.tasks.values():
        settings = _demand_settings(session.in_force, task.id)
        if before and settings == _demand_settings(before, task.id):
            continue
        _open_task(session, task)
        own = update(Quota).where(Quota.task == task.id)
        session.execute(own.values(wanted=0, disputed=None))
        at_work = own.where(Quota.item_id.in_(select(Item.id).where(is_work)))
        session.execute(at_work.values(wanted=_first_wanted(session, task)))
        answered = Item.id.in_(select(Annotation.item_id).filter_by(task=task.id))
        items = session.scalars(select(Item).where(is_work, answered)).all()
        for at in track(range(0, len(items), REVIEWED_AT_ONCE), "Reviewing the quotas"):
            review(session, *items[at : at + REVIEWED_AT_ONCE], only=task.id)


def review(session: StudySession, *items: Item, only: str | None = None) -> None:
    """Set what these items want, given the annotations that count: in all tasks, or `only` one."""
    if only is None:
        items = (*items, *_pairs_with(session, items))
    at_work = {item.id: item for item in items if _is_work(item, session.protocol)}
    asked = {"items": [item.id for item in items], "task": only}
    quotas = session.scalars(_OF_TASK if only else _OF_ITEMS, asked).all()
    for task in (session.tasks[name] for name in {quota.task for quota in quotas}):
        demands, first = _demands(session, task, at_work), _first_wanted(session, task)
        for quota in (quota for quota in quotas if quota.task == task.id):
            own = demands.get(quota.item_id, {})
            quota.disputed = [name for name, demand in own.items() if demand.disputed] or None
            if own and session.protocol.adaptive.enabled:
                quota.wanted = max(demand.wanted for demand in own.values())
            else:
                quota.wanted = first * (quota.item_id in at_work)


def places_open(session: Session) -> int:
    free = select(func.sum(Quota.wanted - Quota.taken)).where(Quota.taken < Quota.wanted)
    return session.scalar(free) or 0


def places_unfinished(session: Session) -> int:
    """The places that are open, plus those in workers' hands."""
    in_hand = (
        select(func.count(Slot.id))
        .join(Assignment)
        .where(Assignment.state == State.OPEN, Slot.in_quota)
    )
    return places_open(session) + (session.scalar(in_hand) or 0)


def open_to(session: StudySession, task: Task, worker_id: int) -> list[int]:
    """An assignment's worth of open items that this worker has not had."""
    tellers = [other.id for other in session.tasks.values() if task.id in other.told_of]
    asked = {"task": task.id, "tasks": [task.id, *tellers], "worker": worker_id}
    return list(session.scalars(_OPEN, asked | {"most": task.work_per_assignment}))


def take(session: Session, task: str, places: Mapping[int, int]) -> None:
    """Take places in quotas. `places` gives how many, by item id."""
    for count in {*places.values()}:
        items = [at for at in places if places[at] == count]
        session.connection().execute(_TAKE, {"of_task": task, "items": items, "places": count})


def release(session: Session, assignment: Assignment) -> None:
    """Give the assignment's places back to the pool."""
    for slot in assignment.slots:
        give_up(session, slot)


def cut_short(session: Session, assignment: Assignment) -> None:
    """End an assignment for good, ungraded and unpaid."""
    release(session, assignment)
    assignment.state, assignment.finished_at = State.LAPSED, now()


def give_up(session: Session, slot: Slot) -> None:
    if slot.in_quota:
        _quota_of(session, slot).taken -= 1
        slot.in_quota = False


def retake(session: Session, assignment: Assignment) -> None:
    """After a release, take back each place that nobody else has taken since."""
    for slot in assignment.slots:
        retake_place(session, slot)


def retake_place(session: Session, slot: Slot) -> None:
    if slot.graded or slot.in_quota:
        return
    if (quota := _quota_of(session, slot)).taken < quota.wanted:
        quota.taken += 1
        slot.in_quota = True


def _quota_of(session: Session, slot: Slot) -> Quota:
    """Read afresh, since `take` changes rows behind the session's back."""
    session.flush()
    return session.get_one(Quota, (slot.item_id, slot.task), populate_existing=True)


def _demand_settings(version: Version, task_id: str) -> object:
    """All of a protocol that decides what items want in a task."""
    if (task := version.tasks.get(task_id)) is None:
        return None
    protocol = version.protocol
    graded = [version.graded[name].demand_settings() for name in task.graded_questions]
    own = task.shows, task.workers_per_item, graded
    return own, protocol.adaptive, protocol.clearing, protocol.privacy


def _open_task(session: Session, task: Task) -> None:
    """Give the task a quota on every item that it asks about, and on no other."""
    own = select(Item.id).where(Item.type == task.item_type)
    if task.item_type is ItemType.PAIR:
        shown = select(Item.id).filter_by(type=task.shows)
        own = own.where(Item.task == task.id, Item.left_id.in_(shown))
    session.execute(delete(Quota).where(Quota.task == task.id, Quota.item_id.not_in(own)))
    lacking = own.where(Item.id.not_in(select(Quota.item_id).filter_by(task=task.id)))
    rows = [
        {"item_id": at, "task": task.id, "wanted": 0, "turn": _turn(digest)}
        for at, digest in session.execute(lacking.add_columns(Item.digest))
    ]
    if rows:
        session.execute(insert(Quota), rows)


def _turn(digest: str) -> int:
    return int(digest[:7], 16)


def _pairs_with(session: StudySession, items: Iterable[Item]) -> list[Item]:
    """The pairs that contain these items, after updating whether they may be shown."""
    if all(task.item_type is not ItemType.PAIR for task in session.tasks.values()):
        return []
    ids = [item.id for item in items]
    pairs = session.scalars(
        select(Item).where(Item.left_id.in_(ids) | Item.right_id.in_(ids))
    ).all()
    for pair in pairs:
        follow_sides(pair)
    return list(pairs)


def _demands(
    session: StudySession, task: Task, items: Mapping[int, Item]
) -> dict[int, dict[str, Demand]]:
    """How many answers each item wants and whether it is disputed, by graded question.

    Under a fixed quota, this is worked out only for items that have all their answers.

    A question that depends on another is settled among those who were asked it, if most were.
    Answers that began from a proposal never stop an item early.
    """
    if not (items and task.graded_questions and (most := task.workers_per_item)):
        return {}
    counts = counting.tally(session, task.id, items.keys())
    among = [at for at in counts if session.protocol.adaptive.enabled or counts[at] >= most]
    found: dict[int, dict[str, Demand]] = defaultdict(dict)
    for name in task.graded_questions if among else ():
        kind = session.graded[name]
        for at, given in counting.counted_answers(session, name, among).items():
            unasked = counts[at] - len(given) if kind.question.asked_if else 0
            if unasked < min(len(given), most):
                demand = kind.demand(given, items[at].size, most - unasked)
                is_independent = not any(answer.from_proposal for answer in given)
                wanted = demand.wanted + unasked if is_independent else most
                found[at][name] = Demand(wanted, demand.disputed)
    return found


def _first_wanted(session: StudySession, task: Task) -> int:
    """What an item wants before it has any annotation."""
    adaptive, most = session.protocol.adaptive, task.workers_per_item
    if adaptive.enabled and task.graded_questions and most:
        return labels_wanted([], most, adaptive).wanted
    return most


def _is_work(item: Item, protocol: Protocol) -> bool:
    """An item that is set aside, or may not be shown, wants nothing."""
    return item.use is None and may_show(item, Audience.WORKERS, protocol)
