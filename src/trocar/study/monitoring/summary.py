"""Who came to a study, how far they got and what they earned, as plain data. It only reads."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.people import Consent, Person
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Role, Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.work import imported_workers

_GRADED = Assignment.state.in_([State.PASSED, State.FAILED])
_WORK = Assignment.stage == Stage.MAIN


@dataclass(frozen=True)
class WorkerSummary:
    """`assignments` are the finished ones. `earned_cents` is in the protocol's currency."""

    worker: str
    standing: str
    assignments: int
    gold_frames: int
    gold_passed: int
    seconds_a_frame: float | None
    earned_cents: int


@dataclass(frozen=True)
class Earning:
    """All of the ledger's entries for one reason in one currency."""

    reason: str
    currency: str
    entries: int
    cents: int


@dataclass(frozen=True)
class Summary:
    """`funnel` counts who reached each step, without those who withdrew or were imported."""

    funnel: dict[str, int]
    workers: list[WorkerSummary]
    earnings: list[Earning]
    seconds_a_frame: float | None


def summarise(study: Study) -> Summary:
    with study.db.reading() as session:
        seconds = _seconds(session)
        workers = _workers(session, seconds, session.protocol.pay.currency)
        every = [taken for own in seconds.values() for taken in own]
        return Summary(_funnel(session, workers), workers, _earnings(session), _median(every))


def _workers(
    session: Session, seconds: dict[int, list[float]], currency: str
) -> list[WorkerSummary]:
    finished = Counter(session.scalars(select(Assignment.worker_id).where(_GRADED, _WORK)))
    gold = select(Assignment.worker_id).join(Slot).where(_WORK, Slot.passed.is_not(None))
    graded = Counter(session.scalars(gold))
    passed = Counter(session.scalars(gold.where(Slot.passed.is_(True))))
    sums = select(LedgerEntry.worker_id, func.sum(LedgerEntry.cents)).filter_by(currency=currency)
    earned = {row[0]: row[1] for row in session.execute(sums.group_by(LedgerEntry.worker_id))}
    return [
        WorkerSummary(
            worker=person.pseudonym,
            standing=person.standing.value,
            assignments=finished[person.id],
            gold_frames=graded[person.id],
            gold_passed=passed[person.id],
            seconds_a_frame=_median(seconds.get(person.id, [])),
            earned_cents=earned.get(person.id, 0),
        )
        for person in session.scalars(
            select(Person).filter_by(role=Role.WORKER).order_by(Person.id)
        )
    ]


def _funnel(session: Session, workers: list[WorkerSummary]) -> dict[str, int]:
    tests = select(Assignment.worker_id).where(~_WORK)
    trained = (Person.standing == Standing.TRAINED) | Person.id.in_(tests)
    steps = {
        "Gave consent": select(Consent.worker_id),
        "Finished the training": select(Person.id).where(trained),
        "Took the qualification": tests.where(_GRADED),
        "Qualified": tests.where(Assignment.state == State.PASSED),
    }
    recruits = select(Person).where(
        Person.role == Role.WORKER,
        Person.standing != Standing.WITHDRAWN,
        Person.platform.is_distinct_from(imported_workers.PLATFORM),
    )
    stayed = {person.id: person.pseudonym for person in session.scalars(recruits)}
    names = set(stayed.values())
    workers = [worker for worker in workers if worker.worker in names]
    return {
        "Invited, or followed a link": len(workers),
        **{step: len(stayed.keys() & session.scalars(who)) for step, who in steps.items()},
        "Finished an assignment": sum(worker.assignments > 0 for worker in workers),
        "Worked, and still qualified": sum(
            worker.assignments > 0 and worker.standing == Standing.QUALIFIED for worker in workers
        ),
    }


def _earnings(session: Session) -> list[Earning]:
    kind = LedgerEntry.reason, LedgerEntry.currency
    query = select(*kind, func.count(), func.sum(LedgerEntry.cents)).group_by(*kind).order_by(*kind)
    return [Earning(*row) for row in session.execute(query)]


def _seconds(session: StudySession) -> dict[int, list[float]]:
    """By worker, the first task's times from an answer, or an assignment's start, to the next."""
    saves = (
        select(Assignment.id, Assignment.worker_id, Assignment.started_at, Annotation.saved_at)
        .join(Slot, Slot.assignment_id == Assignment.id)
        .join(Annotation, Annotation.slot_id == Slot.id)
        .where(Assignment.task.in_([task.id for task in session.protocol.crowd_tasks[:1]]))
        .order_by(Annotation.saved_at)
    )
    seconds: dict[int, list[float]] = defaultdict(list)
    latest: dict[int, datetime] = {}
    for assignment_id, worker_id, started_at, saved_at in session.execute(saves):
        seconds[worker_id].append(
            (saved_at - latest.get(assignment_id, started_at)).total_seconds()
        )
        latest[assignment_id] = saved_at
    return seconds


def _median(seconds: list[float]) -> float | None:
    return median(seconds) if seconds else None
