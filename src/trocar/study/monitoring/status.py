"""Where a study stands, and what its staff should look at, as plain data. It only reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlalchemy import func, select

from trocar.dataset import Answers, Outcome
from trocar.protocol.questions import MARKS
from trocar.questions.graded import AnyAgreement
from trocar.study.db.schema.review import Reference
from trocar.study.db.schema.work import Assignment
from trocar.study.db.session import StudySession
from trocar.study.enums import Stage, Standing, State
from trocar.study.folder import Study
from trocar.study.media.frames import sizes_of
from trocar.study.monitoring import alerts, summary
from trocar.study.monitoring.alerts import Alert
from trocar.study.monitoring.forecast import Cost, Work, work_and_cost
from trocar.study.panel.progress import PanelWork, panel_work
from trocar.study.pay import wages
from trocar.study.results.outcomes import Outcomes, read_outcomes
from trocar.study.review import disputes
from trocar.study.work import counting, pairs, readiness

AGREEMENT_FRAMES = 1000
"""In a larger study, agreement is measured on this many, so that looking slows no worker.
Boxes and masks take longer, so they get a fifth."""


@dataclass(frozen=True)
class Passing:
    passed: int
    tried: int

    @property
    def rate(self) -> float | None:
        return self.passed / self.tried if self.tried else None


@dataclass(frozen=True)
class Status:
    """`qualification` counts workers, and `gold` assignments. Time and hourly pay are medians.

    `work` and `panel` are by task, and `item_types` says what each task's items are. `agreements`
    are the crowd's, by question, and `agreement` is that of the first.
    `disputed` counts the frames that wait for an expert, and `decided` those that no longer do.
    """

    title: str
    notice: str
    currency: str
    missing: list[str]
    warnings: list[Alert]
    work: dict[str, Work]
    disputed: int
    cost: Cost
    workers: dict[str, int]
    funnel: dict[str, int]
    qualification: Passing
    gold: Passing
    seconds_a_frame: float | None
    hourly_cents: int | None
    agreement: AnyAgreement | None
    agreements: dict[str, AnyAgreement]
    protocol_version: int
    decided: int
    panel: dict[str, PanelWork]
    item_types: dict[str, str]
    has_crowd: bool
    is_paid: bool


def read_status(study: Study) -> Status:
    with study.db.reading() as session:
        standings, funnel = summary.standings(session), summary.funnel(session)
        seconds, has_earnings = summary.recent_seconds(session), bool(summary.earnings(session))
        qualification, on_gold = _passing(session)
        work, cost = work_and_cost(session, on_gold.rate)
        outcomes = {question: read_outcomes(session, question) for question in session.graded}
        agreed = {
            question: _agreement(session, question, own) for question, own in outcomes.items()
        }
        protocol, version, panel = session.protocol, session.in_force.number, panel_work(session)
    return Status(
        title=protocol.title,
        notice=protocol.notice,
        currency=protocol.pay.currency,
        missing=readiness.missing(study),
        warnings=[
            *alerts.pause_alerts(study),
            *alerts.clearing_alerts(study),
            *alerts.gold_alerts(study),
            *alerts.money_alerts(study, cost),
        ],
        work=work,
        disputed=disputes.count(study),
        cost=cost,
        workers={standing.value: standings[standing] for standing in Standing},
        funnel=funnel,
        qualification=qualification,
        gold=on_gold,
        seconds_a_frame=seconds,
        hourly_cents=wages.median_hourly_cents(study),
        agreement=next(iter(agreed.values()), None),
        agreements=agreed,
        protocol_version=version,
        decided=_decided(outcomes.values()),
        panel=panel,
        item_types={task.id: task.item_type.value for task in protocol.all_tasks.values()},
        has_crowd=bool(protocol.crowd_tasks or standings),
        is_paid=protocol.is_paid or has_earnings,
    )


def _decided(outcomes: Iterable[Outcomes]) -> int:
    """Count the items that had a dispute, and have none left."""
    items: dict[Outcome, set[int]] = defaultdict(set)
    for own in outcomes:
        for at, outcome in own.by_item.items():
            items[outcome].add(at)
    return len(items[Outcome.DECIDED] - items[Outcome.DISPUTED])


def _passing(session: StudySession) -> tuple[Passing, Passing]:
    graded = select(Assignment.worker_id, Assignment.state).where(
        Assignment.state.in_([State.PASSED, State.FAILED])
    )
    tests = session.execute(graded.filter_by(stage=Stage.QUALIFICATION)).all()
    qualified = {worker for worker, state in tests if state is State.PASSED}
    with_grades = [task.id for task in session.tasks.values() if task.graded_questions]
    states = graded.with_only_columns(Assignment.state, func.count()).group_by(Assignment.state)
    work = Counter(dict(session.execute(states.where(Assignment.task.in_(with_grades))).all()))
    return (
        Passing(len(qualified), len({worker for worker, _ in tests})),
        Passing(work[State.PASSED], work.total()),
    )


def _agreement(session: StudySession, question: str, outcomes: Outcomes) -> AnyAgreement:
    kind = session.graded[question]
    sides = pairs.named_sides(session, session.tasks[kind.question.task_id])
    is_slow = question == MARKS and session.protocol.has_shapes
    sample = list(outcomes.by_item)[: AGREEMENT_FRAMES // (5 if is_slow else 1)]
    known = select(Reference).filter_by(question=question).where(Reference.item_id.in_(sample))
    references = {
        r.item_id: (kind.load(r.value),)
        for r in session.scalars(known.order_by(Reference.saved_at))
    }
    sizes = sizes_of(session, sample)
    items = [
        Answers(
            tuple(each for each in given if not each.from_proposal),
            references.get(at, ()),
            outcome=outcomes.by_item[at],
            is_decision=at in outcomes.decisions,
            sides=sides.get(at),
            size=sizes[at],
        )
        for at, given in counting.counted_answers(session, question, sample).items()
    ]
    return kind.agreement([replace(a, references=()) if a.truth is None else a for a in items])
