"""The crowd itself: each worker, the recruitment funnel, and pay."""

from collections import Counter, defaultdict
from dataclasses import astuple, fields
from statistics import fmean
from typing import Any

import pandas as pd

from trocar.money import format_money
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.questions import kinds_of
from trocar.questions.graded import GradedKind
from trocar.report.blocks import Block, Section, Table
from trocar.report.plots import bars, plot
from trocar.report.questions.findings import Findings
from trocar.report.wording import counted, number
from trocar.study.monitoring.summary import Earning, Summary, WorkerSummary

REASONS = {
    "returned": "Submissions returned on Prolific",
    "paid_on_prolific": "Paid by Prolific beyond what was earned",
    "qualification": "Qualifications",
    "assignment": "Assignments",
    "first_bonus": "Bonuses for a first assignment",
}


def people_tables(findings: Findings, summary: Summary) -> dict[str, pd.DataFrame]:
    """The tables of workers, recruitment and pay.

    A worker who has marked instruments gets the accuracy of those marks, and any other that of
    their other answers.
    """
    workers = _as_table(summary.workers, WorkerSummary).join(findings.analysis.workers, on="worker")
    annotations, accuracy = _on_every_question(findings)
    workers["annotations"] = [annotations[name] for name in workers["worker"]]
    if findings.shapes:
        workers = workers.drop(columns="reliability").join(findings.shapes.workers, on="worker")
        workers["accuracy"] = float("nan")
    workers["accuracy"] = workers["accuracy"].fillna(workers["worker"].map(accuracy))
    return {
        "workers": workers.sort_values("annotations", ascending=False, kind="stable"),
        "funnel": pd.DataFrame(summary.funnel.items(), columns=["step", "workers"]),
        "pay": _as_table(summary.earnings, Earning),
    }


def workers_section(workers: pd.DataFrame, protocol: Protocol) -> Section:
    active = workers[(workers["assignments"] > 0) | (workers["annotations"] > 0)]
    if active.empty:
        return Section("Workers", [])
    rows = active.to_dict("records")
    cells = pd.DataFrame([_worker_cells(row, protocol.pay.currency) for row in rows])
    meaning = (
        "Reliability is the estimated share of a worker's answers that are right, and accuracy "
        "the share that match a reference. Gold frames are hidden checks. Failing one revokes the "
        "qualification, and that assignment's answers are left out. Tip error "
        "and seconds are medians."
    )
    if not protocol.classes:
        cells = cells.drop(columns=["Reliability", "Tip error, pixels"])
        cells = cells.rename(columns={"Seconds a frame": "Seconds an item"})
        meaning = (
            "Accuracy is the share of a worker's answers that would pass against a reference. Gold "
            "items are hidden checks. Failing one revokes the qualification, and that "
            "assignment's answers are left out. Seconds are a median."
        )
    elif protocol.has_shapes:
        cells.insert(5, "Dice", [number(row["dice"]) for row in rows])
        cells = cells.drop(columns=[] if protocol.has_keypoints else ["Tip error, pixels"])
        meaning = (
            "Reliability is the estimated share of objects that a worker gets right. Accuracy is "
            "the share of their answers that would pass against a reference, and Dice their mean "
            "overlap with its shapes. Gold frames are hidden checks. Failing one revokes the "
            "qualification, and that assignment's answers are left out. Seconds are a median."
        )
    table = Table("Everyone who has worked", cells, meaning, csv="workers", text_columns=2)
    return Section("Workers", [table])


def recruitment_section(summary: Summary, annotations: int) -> Section:
    heading, steps, counts = "Recruitment and pay", [*summary.funnel], [*summary.funnel.values()]
    if not summary.workers:
        return Section(heading, ["No worker has come yet."])
    blocks: list[Block] = [
        plot(
            lambda axes: bars(axes, steps, counts, "Workers who reached each step"),
            meaning="The largest drop shows where the study loses people. If it is at the "
            "qualification, the training may be unclear or the tolerance too tight.",
            height_in=2.4,
        )
    ]
    if summary.earnings:
        cells = pd.DataFrame(
            [
                (
                    REASONS.get(p.reason, "Corrections"),
                    f"{p.entries:,}",
                    format_money(p.cents, p.currency),
                )
                for p in summary.earnings
            ],
            columns=["For", "Number", "Earned"],
        )
        blocks.append(Table("Pay", cells, _cost(summary, annotations), csv="pay"))
    return Section(heading, blocks)


def _on_every_question(findings: Findings) -> tuple[Counter[str], dict[str, float]]:
    """By worker, count their annotations in graded tasks, and the share of answers that pass.

    Answers that are only key points are left out of that share, since the analysis measures them.
    """
    kinds = [kind for kind in kinds_of(findings.protocol).values() if isinstance(kind, GradedKind)]
    annotations, passed = set(), defaultdict(list)
    for kind in kinds:
        for at, record in enumerate(findings.records or findings.analysis.records):
            own = kind.answers_in(record)
            for answer in own.given:
                annotations.add((answer.worker, kind.question.task_id, at))
                if (
                    (kind.question.id != MARKS or findings.shapes)
                    and own.references
                    and not own.is_decision
                ):
                    mistakes = kind.mistakes(answer.value, own.reference, record.size)
                    passed[answer.worker].append(not mistakes)
    counts = Counter(worker for worker, _, _ in annotations)
    return counts, {worker: fmean(own) for worker, own in passed.items()}


def _as_table(rows: list[Any], kind: type[Any]) -> pd.DataFrame:
    return pd.DataFrame(map(astuple, rows), columns=[field.name for field in fields(kind)])


def _worker_cells(row: dict[Any, Any], currency: str) -> dict[str, str]:
    return {
        "Worker": row["worker"].replace("-", "\N{NON-BREAKING HYPHEN}"),
        "Standing": row["standing"],
        "Annotations": number(row["annotations"], ","),
        "Reliability": number(row["reliability"], ".0%"),
        "Accuracy": number(row["accuracy"], ".0%"),
        "Tip error, pixels": number(row["median_tip_error_px"], ".1f"),
        "Gold passed": f"{row['gold_passed']} of {row['gold_frames']}",
        "Seconds a frame": number(row["seconds_a_frame"], ".1f"),
        "Earned": format_money(row["earned_cents"], currency),
    }


def _cost(summary: Summary, annotations: int) -> str:
    totals: Counter[str] = Counter()
    for earning in summary.earnings:
        totals[earning.currency] += earning.cents
    total = " and ".join(format_money(cents, currency) for currency, cents in totals.items())
    text = (
        f"Workers have earned {total} in all, before any platform's fee. The study has "
        f"{counted(annotations, 'annotation')}."
    )
    if summary.seconds_a_frame is not None:
        text += f" A typical one takes {summary.seconds_a_frame:.1f} seconds."
    return text
