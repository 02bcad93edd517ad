"""Handing out assignments, and taking back those that were abandoned."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, insert, select
from sqlalchemy.orm import Session, joinedload, selectinload

from trocar.protocol import Protocol
from trocar.protocol.questions import INSTRUCTIONS
from trocar.protocol.tasks import ItemType, Task
from trocar.questions.kind import Json
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.media.views import View, view_of
from trocar.study.media.visibility import Audience, may_show
from trocar.study.notes import Note, noted
from trocar.study.pay import ledger
from trocar.study.people import submissions
from trocar.study.people.workers import Step, admit, pass_untested
from trocar.study.work import counting, gold_pool, pairs, quotas, readiness, starting_points
from trocar.study.work.answers import mirrored

WHOLE = selectinload(Assignment.slots).options(joinedload(Slot.item), joinedload(Slot.annotation))
"""Loads an assignment with its items and answers, in two queries."""

_OVERDUE = select(Assignment).where(
    Assignment.state == State.OPEN, Assignment.expires_at < bindparam("now")
)
_OWN = Assignment.worker_id == bindparam("worker")
_IN_HAND = select(Assignment).where(_OWN, Assignment.finished_at.is_(None)).options(WHOLE)
_CLAIMS_SO_FAR = select(func.count(Assignment.id)).where(_OWN)
_SEEN_ASIDE = select(Slot.item_id).join(Assignment).join(Item).where(_OWN, Item.use.is_not(None))


@dataclass(frozen=True)
class Place:
    """All that a worker learns of an item. `answers` are their own, and `about` is a hint.

    A `proposal` has answers to begin from.
    """

    position: int
    view: View
    questions: list[str]
    answers: Mapping[str, Json]
    about: str | None
    proposal: Mapping[str, Json] | None


@dataclass(frozen=True)
class Claimed:
    """A qualification has no `task`. `protocol` is the one in force."""

    id: int
    task: str | None
    pays_cents: int
    places: list[Place]
    protocol: Protocol


def claim(study: Study, worker_id: int) -> Claimed | None:
    """The worker's unfinished assignment, else a new one, else None: there is no work."""
    pairs.top_up(study)
    with study.db.writing() as session:
        worker = admit(session, worker_id, Step.QUALIFICATION, Step.WORK)
        _lapse_overdue(session)
        assignment = _resume(session, worker_id) or _compose(study, session, worker)
        if assignment is None:
            return None
        session.flush()
        session.get(Assignment, assignment.id, options=[WHOLE], populate_existing=True)
        return _as_claimed(study, session, assignment)


def lease_end(session: StudySession, task: str | None) -> datetime:
    """When a lease would end if it were renewed now."""
    settings = session.tasks[task] if task else session.protocol.rules
    return now() + timedelta(minutes=settings.lease_minutes)


def renew(session: StudySession, assignment: Assignment) -> None:
    """Extend the lease. A worker who comes back late keeps every answer that they gave.

    Unanswered items that others have filled meanwhile are dropped. Answered ones are paid for,
    but not counted, so that no item goes over its quota.
    """
    if assignment.state is State.LAPSED:
        quotas.retake(session, assignment)
        drop_withheld(session, assignment)
        kept = [s for s in assignment.slots if s.graded or s.in_quota or s.annotation]
        if kept != assignment.slots:
            promised = session.version(assignment.protocol_version)
            shorter = ledger.price_cents(promised, assignment.worker, assignment.task, len(kept))
            assignment.slots, assignment.pays_cents = kept, min(assignment.pays_cents, shorter)
    assignment.state, assignment.expires_at = State.OPEN, lease_end(session, assignment.task)


def shown_slots(session: StudySession, assignment: Assignment) -> list[Slot]:
    """The slots that the worker may still see. An item can be refused or withheld meanwhile."""
    protocol = session.protocol
    return [slot for slot in assignment.slots if may_show(slot.item, Audience.WORKERS, protocol)]


def offers_context(session: StudySession, assignment: Assignment) -> bool:
    """Whether to offer context strips: on all frames or none, so that gold does not stand out."""
    if not session.protocol.context.enabled:
        return False
    items = (slot.item for slot in shown_slots(session, assignment))
    return all(item.has_strip for item in items if item.type is ItemType.FRAME)


def drop_withheld(session: StudySession, assignment: Assignment) -> None:
    """Excuse the worker from the items that they can no longer see. Their pay stays the same."""
    shown = shown_slots(session, assignment)
    for slot in [s for s in assignment.slots if s.annotation is None and s not in shown]:
        quotas.give_up(session, slot)
        assignment.slots.remove(slot)


def has_work(assignment: Assignment) -> bool:
    """Whether anything but gold is left. An assignment of gold alone earns nothing."""
    return any(not slot.graded for slot in assignment.slots)


def _lapse_overdue(session: Session) -> None:
    for assignment in session.scalars(_OVERDUE, {"now": now()}):
        quotas.release(session, assignment)
        assignment.state = State.LAPSED
        # Begun work can be resumed, and keeps its share of the budget. The test is one sitting,
        # so it starts afresh. Being ungraded, it has cost no attempt.
        if assignment.stage is Stage.QUALIFICATION or not any(
            s.annotation for s in assignment.slots
        ):
            assignment.finished_at = now()
            assignment.slots = [slot for slot in assignment.slots if slot.graded]


def _resume(session: StudySession, worker_id: int) -> Assignment | None:
    if (assignment := session.scalar(_IN_HAND, {"worker": worker_id})) is None:
        return None
    renew(session, assignment)
    if assignment.stage is Stage.QUALIFICATION:
        if shown_slots(session, assignment) == assignment.slots:
            return assignment
    else:
        drop_withheld(session, assignment)
        if has_work(assignment):
            return assignment
    quotas.cut_short(session, assignment)
    return None


def _compose(study: Study, session: StudySession, worker: Person) -> Assignment | None:
    if noted(session, Note.PAUSED) or not submissions.may_start(session, worker):
        return None
    rng = study.rng(worker.id, session.scalar(_CLAIMS_SO_FAR, {"worker": worker.id}))
    seen = set(session.scalars(_SEEN_ASIDE, {"worker": worker.id}))
    if worker.standing is Standing.TRAINED:
        readiness.require_ready(session)
        if not ledger.affords_a_newcomer(session, worker):
            return None
        pass_untested(session, worker)
    if worker.standing is Standing.TRAINED:
        task, slots = None, _test_slots(session, seen, rng)
    else:
        task, slots = _work_slots(session, worker, seen, rng)
    if not slots:
        return None
    assignment = Assignment(
        worker_id=worker.id,
        stage=Stage.MAIN if task else Stage.QUALIFICATION,
        task=task,
        pays_cents=ledger.price_cents(session.in_force, worker, task, len(slots)),
        protocol_version=session.in_force.number,
    )
    renew(session, assignment)
    session.add(assignment)
    session.flush()
    order = enumerate(rng.sample(slots, len(slots)))
    rows = [slot | {"assignment_id": assignment.id, "position": at} for at, slot in order]
    session.connection().execute(insert(Slot), rows)
    if ledger.within_budget(session):
        return assignment
    quotas.release(session, assignment)
    session.delete(assignment)
    return None


def _test_slots(
    session: StudySession, seen: set[int], rng: random.Random
) -> list[dict[str, object]]:
    test = readiness.qualification_test(session, seen, rng)
    return [_slot(item_id, session.tasks[task], rng, graded=True) for task, item_id in test]


def _work_slots(
    session: StudySession, worker: Person, seen: set[int], rng: random.Random
) -> tuple[str | None, list[dict[str, object]]]:
    """The first task that has work for this worker and gold that is new to them, and its items."""
    for task in session.tasks.values():
        if not (work := quotas.open_to(session, task, worker.id)):
            continue
        gold = gold_pool.draw(session, task, seen, rng, among=work)
        if len(gold) == task.gold_per_assignment:
            session.flush()
            quotas.take(session, task.id, dict.fromkeys(work, 1))
            proposed = starting_points.to_propose(session, task.id, work, gold, rng)
            return task.id, [
                _slot(at, task, rng, graded=at in gold) | {"proposed": at in proposed}
                for at in work + gold
            ]
    return None, []


def _slot(item_id: int, task: Task, rng: random.Random, *, graded: bool) -> dict[str, object]:
    swapped = task.item_type is ItemType.PAIR and rng.random() < 0.5
    place = {"item_id": item_id, "task": task.id, "swapped": swapped}
    return place | {"graded": graded, "in_quota": not graded}


def _as_claimed(study: Study, session: StudySession, assignment: Assignment) -> Claimed:
    slots = shown_slots(session, assignment)
    about = _about(session, assignment.task, [slot.item for slot in slots])
    context = offers_context(session, assignment)
    proposals = starting_points.proposals_for(study, session, slots)
    places = [
        Place(
            position=slot.position,
            view=view_of(slot.item, context=context, swapped=slot.swapped),
            questions=[question.id for question in session.tasks[slot.task].questions],
            answers=_own_answers(session, slot),
            about=about.get(slot.item_id),
            proposal=proposals.get(slot.item_id),
        )
        for slot in slots
    ]
    return Claimed(assignment.id, assignment.task, assignment.pays_cents, places, session.protocol)


def _own_answers(session: StudySession, slot: Slot) -> Mapping[str, Json]:
    answers = slot.annotation.answers if slot.annotation else {}
    return mirrored(session, answers) if slot.swapped else answers


def _about(session: StudySession, task: str | None, items: Sequence[Item]) -> dict[int, str]:
    """By item, its phase and what most workers answered in the tasks that this one is told of.

    One person's answer is never told, and nor is a reference, whose item may yet become gold.
    """
    if task != INSTRUCTIONS:
        return {}
    told_of = session.tasks[INSTRUCTIONS].told_of
    lines = {item.id: [f"Phase: {item.phase}"] if item.phase else [] for item in items}
    for name in (name for other in told_of for name in session.tasks[other].graded_questions):
        kind = session.graded[name]
        for item_id, given in counting.counted_answers(session, name, lines.keys()).items():
            if (majority := kind.majority(given)) is not None:
                lines[item_id].append(kind.hint(majority))
    return {item_id: "\n".join(own) for item_id, own in lines.items()}
