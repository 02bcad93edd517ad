"""Watching the gold and qualification frames, and putting right what a wrong reference did."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from trocar.dataset import Answer, Size
from trocar.errors import Action, NotAllowedError, Remedy, StaleError
from trocar.questions.graded import Camp
from trocar.study.db.schema.base import now
from trocar.study.db.schema.items import PICTURED, Item
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, Standing, State, Use
from trocar.study.folder import Study
from trocar.study.media.frames import Frame, find_item, frame_of
from trocar.study.media.visibility import Audience, may_show, shown_to
from trocar.study.pay import ledger
from trocar.study.people import roster
from trocar.study.review.versions import frame_version
from trocar.study.work import assignments, gold_pool, grading, quotas
from trocar.study.work.grading import SEVERAL, SUSPECT_SHARE

MOST_COMPARED = 20
"""Of a frame's failures, the latest that are compared with the rest."""

_FAILED = select(Slot, Assignment).join(Assignment).where(Slot.passed.is_(False))


@dataclass(frozen=True)
class Suspect:
    """A frame that wants a look. `would_pass` counts failures that a regrade would undo."""

    frame: int
    stage: Stage
    graded: int
    failed: int
    would_pass: int


@dataclass(frozen=True)
class Failures:
    """The answers that failed on a frame, in camps by question. Its picture may not be `shown`."""

    frame: Frame
    shown: bool
    failed: int
    would_pass: int
    in_doubt: bool
    camps: dict[str, list[Camp[Any]]]


@dataclass(frozen=True)
class Regraded:
    assignments: int
    workers: int
    cents: int


def suspects(study: Study) -> list[Suspect]:
    """Frames whose reference is in doubt, or was corrected after somebody had failed by it."""
    workers = func.count(Assignment.worker_id.distinct())
    tally = select(Slot.item_id, Assignment.stage, workers, workers.filter(Slot.passed.is_(False)))
    tally = tally.join(Assignment).where(Slot.passed.is_not(None))
    found = []
    with study.db.reading() as session:
        rows = session.execute(
            tally.group_by(Slot.item_id, Assignment.stage).order_by(Slot.item_id)
        )
        for frame_id, stage, graded, failed in (row for row in rows.all() if row[3]):
            item = find_item(session, frame_id)
            would_pass = len(_failures_to_undo(session, item))
            if _is_in_doubt(session, item) or (would_pass and grading.is_still_graded(item, stage)):
                found.append(Suspect(frame_id, stage, graded, failed, would_pass))
    return found


def failed_frames(study: Study) -> dict[int, list[int]]:
    """By worker, the frames that they have failed."""
    found = defaultdict(list)
    with study.db.reading() as session:
        pairs = _FAILED.with_only_columns(Assignment.worker_id, Slot.item_id).distinct()
        for worker_id, frame_id in session.execute(pairs.order_by(Slot.item_id)):
            found[worker_id].append(frame_id)
    return dict(found)


def failures(study: Study, frame_id: int) -> Failures:
    with study.db.reading() as session:
        item = find_item(session, frame_id)
        failed = [slot.annotation for slot, _ in _failed(session, item) if slot.annotation]
        camps = {}
        for name, kind in session.graded.items():
            given = [
                Answer(str(a.id), kind.load(a.answers[name])) for a in failed if name in a.answers
            ]
            if given or name in item.in_force:
                camps[name] = kind.camps(given, item.size)
        return Failures(
            frame=frame_of(study, session, item),
            shown=may_show(item, Audience.STAFF, session.protocol),
            failed=len(failed),
            would_pass=len(_failures_to_undo(session, item)),
            in_doubt=_is_in_doubt(session, item),
            camps=camps,
        )


def vouch(study: Study, frame_id: int, seen: str) -> None:
    """An expert has seen the failures, and says that the reference is right."""
    with study.db.writing() as session:
        if frame_version(item := find_item(session, frame_id)) != seen:
            raise StaleError("This frame")
        item.vouched_at = now()


def regrade(study: Study, frame_id: int) -> Regraded:
    """Grade this frame's failures again, or excuse them if it is no longer one to be graded on.

    An assignment with no other failure then passes: it counts, it is paid, and its worker is in.
    Nobody who passed is failed.
    """
    with study.db.writing() as session:
        item, passed, back, cents = find_item(session, frame_id), 0, 0, 0
        for slot, assignment in _failures_to_undo(session, item):
            slot.passed = True if grading.is_still_graded(item, assignment.stage) else None
            if all(other.passed is not False for other in assignment.slots):
                before = ledger.earned_cents(session, assignment.worker_id)
                back += _pass(session, assignment)
                ledger.credit(session, assignment)
                passed += 1
                cents += ledger.earned_cents(session, assignment.worker_id) - before
        if cents and not ledger.within_budget(session):
            raise NotAllowedError(
                "Paying these workers would take the study past its budget. "
                "Raise pay.budget_cents in study.toml, and regrade again.",
                Remedy("Put the change in force", Action.APPLY_PROTOCOL),
            )
        return Regraded(passed, back, cents)


def sizes_without_gold(study: Study) -> Counter[Size]:
    """By size, the work frames among which every gold frame would stand out."""
    with study.db.reading() as session:
        checked = {task.item_type for task in session.tasks.values() if task.gold_per_assignment}
        of_type = Item.type.in_(checked) & PICTURED
        gold = session.scalars(select(Item).where(Item.use == Use.GOLD, of_type))
        usable = {item.size for item in gold if gold_pool.can_be_gold(item, session.protocol)}
        if not usable:
            return Counter()
        sizes = select(Item.width, Item.height, func.count()).group_by(Item.width, Item.height)
        work = sizes.where(
            of_type, Item.use.is_(None), shown_to(Audience.WORKERS, session.protocol)
        )
        return Counter({(w, h): n for w, h, n in session.execute(work) if (w, h) not in usable})


def workers_out_of_gold(study: Study) -> int:
    """The qualified workers who could go on, had they not met every gold frame."""
    with study.db.reading() as session:
        stuck = set()
        for task in (task for task in session.tasks.values() if task.gold_per_assignment):
            gold = gold_pool.telling_ids(session, task)
            met = select(Assignment.worker_id).join(Slot).join(Person).where(Slot.item_id.in_(gold))
            all_of_it = (
                met.where(
                    Person.standing == Standing.QUALIFIED, Assignment.finished_at.is_not(None)
                )
                .group_by(Assignment.worker_id)
                .having(func.count(Slot.item_id.distinct()) == len(gold))
            )
            stuck |= {
                w for w in session.scalars(all_of_it).all() if quotas.open_to(session, task, w)
            }
        return len(stuck)


def _failed(session: Session, item: Item) -> list[tuple[Slot, Assignment]]:
    query = _FAILED.where(Slot.item_id == item.id).order_by(Slot.id)
    return [(slot, of) for slot, of in session.execute(query.options(joinedload(Slot.annotation)))]


def _failures_to_undo(session: StudySession, item: Item) -> list[tuple[Slot, Assignment]]:
    return [
        (slot, assignment)
        for slot, assignment in _failed(session, item)
        if not grading.is_still_graded(item, assignment.stage)
        or not grading.mistakes(session, slot, gold=assignment.stage is Stage.MAIN)
    ]


def _is_in_doubt(session: StudySession, item: Item) -> bool:
    """Whether enough workers have failed on this item to doubt its reference.

    Many workers fail a qualification, so there only similar failures count. Qualified workers
    seldom fail, so on gold any failures count.
    """
    graded = session.execute(grading.graded_since_vouched(item).order_by(Slot.id)).all()
    failed = [(slot, assignment) for slot, assignment in graded if not slot.passed]
    on_gold = {assignment.worker_id for _, assignment in failed if assignment.stage is Stage.MAIN}
    enough = max(SEVERAL, SUSPECT_SHARE * len({assignment.worker_id for _, assignment in graded}))
    if len(on_gold) >= enough:
        return True
    latest = failed[-MOST_COMPARED:] if len(failed) >= enough else []
    return any(grading.doubts_reference(session, *each) for each in latest)


def _pass(session: StudySession, assignment: Assignment) -> bool:
    """Pass a failed assignment, and return whether that lets its worker back in.

    Its answers count only on items that still have room in their quota.
    """
    assignment.state, worker = State.PASSED, assignment.worker
    if assignment.stage is Stage.QUALIFICATION:
        if lets_in := worker.standing in (Standing.TRAINED, Standing.FAILED):
            roster.end_sitting(session, worker.id)
    else:
        quotas.retake(session, assignment)
        assignments.count_answers(session, assignment)
        failed_since = select(Assignment.id).where(
            Assignment.worker_id == worker.id,
            Assignment.id > assignment.id,
            Assignment.state == State.FAILED,
        )
        thrown_out = worker.standing is Standing.REVOKED and not worker.revoked_by_owner
        lets_in = thrown_out and not session.scalar(failed_since)
    if lets_in:
        worker.standing = Standing.QUALIFIED
    return lets_in
