"""Who came to a study, how far they got and what they earned, as plain data. It only reads."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from statistics import median

from sqlalchemy import ColumnElement, func, select, true
from sqlalchemy.orm import Session

from trocar.study.db.schema.money import LedgerEntry
from trocar.study.db.schema.people import Consent, Person
from trocar.study.db.schema.work import Annotation, Assignment, Slot
from trocar.study.db.session import StudySession
from trocar.study.enums import Role, Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.work import imported_workers

RECENT_ASSIGNMENTS = 100
CONSENTED, QUALIFIED = "Gave consent", "Qualified"

_GRADED = Assignment.state.in_([State.PASSED, State.FAILED])
_WORK = Assignment.stage == Stage.MAIN
_FINISHED = select(Assignment.worker_id).where(_GRADED, _WORK)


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
        seconds = _seconds(session, true())
        workers = _workers(session, seconds, true())
        every = [*chain(*seconds.values())]
        return Summary(funnel(session), workers, earnings(session), _median(every))


def summarise_workers(study: Study, ids: Collection[int]) -> list[WorkerSummary]:
    """The summaries of these workers, in the order of their ids."""
    with study.db.reading() as session:
        seconds = _seconds(session, Assignment.worker_id.in_(ids))
        return _workers(session, seconds, Person.id.in_(ids))


def recent_seconds(session: StudySession) -> float | None:
    """The median time for an item, in the RECENT_ASSIGNMENTS."""
    latest = select(Assignment.id).where(_in_first_task(session)).order_by(Assignment.id.desc())
    among = Assignment.id.in_(session.scalars(latest.limit(RECENT_ASSIGNMENTS)).all())
    return _median([*chain(*_seconds(session, among).values())])


def standings(session: Session) -> Counter[Standing]:
    counts = select(Person.standing, func.count()).filter_by(role=Role.WORKER)
    return Counter(dict(session.execute(counts.group_by(Person.standing)).all()))


def funnel(session: Session) -> dict[str, int]:
    tests, worked = select(Assignment.worker_id).where(~_WORK), Person.id.in_(_FINISHED)
    steps = {
        "Invited, or followed a link": true(),
        CONSENTED: Person.id.in_(select(Consent.worker_id)),
        "Finished the training": (Person.standing == Standing.TRAINED) | Person.id.in_(tests),
        "Took the qualification": Person.id.in_(tests.where(_GRADED)),
        QUALIFIED: Person.id.in_(tests.where(Assignment.state == State.PASSED)),
        "Finished an assignment": worked,
        "Worked, and still qualified": worked & (Person.standing == Standing.QUALIFIED),
    }
    counts = select(*(func.count(Person.id).filter(step) for step in steps.values())).where(
        Person.role == Role.WORKER,
        Person.standing != Standing.WITHDRAWN,
        Person.platform.is_distinct_from(imported_workers.PLATFORM),
    )
    return dict(zip(steps, session.execute(counts).one(), strict=True))


def earnings(session: Session) -> list[Earning]:
    kind = LedgerEntry.reason, LedgerEntry.currency
    query = select(*kind, func.count(), func.sum(LedgerEntry.cents)).group_by(*kind).order_by(*kind)
    return [Earning(*row) for row in session.execute(query)]


def _workers(
    session: StudySession, seconds: dict[int, list[float]], among: ColumnElement[bool]
) -> list[WorkerSummary]:
    finished = Counter(session.scalars(_FINISHED.join(Person).where(among)))
    gold = select(Assignment.worker_id).join(Slot).join(Person)
    gold = gold.where(_WORK, Slot.passed.is_not(None), among)
    graded = Counter(session.scalars(gold))
    passed = Counter(session.scalars(gold.where(Slot.passed.is_(True))))
    sums = select(LedgerEntry.worker_id, func.sum(LedgerEntry.cents)).join(Person)
    sums = sums.where(LedgerEntry.currency == session.protocol.pay.currency, among)
    earned = dict(session.execute(sums.group_by(LedgerEntry.worker_id)).all())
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
            select(Person).where(Person.role == Role.WORKER, among).order_by(Person.id)
        )
    ]


def _in_first_task(session: StudySession) -> ColumnElement[bool]:
    return Assignment.task.in_([task.id for task in session.protocol.crowd_tasks[:1]])


def _seconds(session: StudySession, among: ColumnElement[bool]) -> dict[int, list[float]]:
    """By worker, the seconds for each answer in the first task, since the one before.

    The first answer of an assignment is timed from the assignment's start.
    """
    saves = (
        select(Assignment.id, Assignment.worker_id, Assignment.started_at, Annotation.saved_at)
        .join(Slot, Slot.assignment_id == Assignment.id)
        .join(Annotation, Annotation.slot_id == Slot.id)
        .where(_in_first_task(session), among)
        .order_by(Annotation.saved_at)
    )
    seconds: dict[int, list[float]] = defaultdict(list)
    latest: dict[int, datetime] = {}
    for assignment_id, worker_id, started_at, saved_at in session.connection().execute(saves):
        seconds[worker_id].append(
            (saved_at - latest.get(assignment_id, started_at)).total_seconds()
        )
        latest[assignment_id] = saved_at
    return seconds


def _median(seconds: list[float]) -> float | None:
    return median(seconds) if seconds else None
