"""All that the pages of a released data set are written from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from trocar.crowd.analysis import TIP_ERROR
from trocar.dataset import Record
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.questions.figures import CROWD
from trocar.report.questions import PARTS
from trocar.report.questions.figures import TITLES, Figure
from trocar.report.questions.findings import Findings
from trocar.report.wording import number, span
from trocar.study.monitoring.summary import Summary
from trocar.study.results.releases import Changes, EarlierRelease

AGAINST = {"reference": "the experts' references", "others": "the other workers' consensus"}


@dataclass(frozen=True)
class Facts:
    """`records` are the items in any of the released formats. `findings` cover the whole study.

    `notes` say, by format, what it leaves out.
    """

    records: Sequence[Record]
    findings: Findings
    figures: Sequence[Figure]
    summary: Summary
    hourly_cents: int | None
    released_on: date
    notes: Mapping[str, Sequence[str]]
    changes: Changes | None
    earlier: Sequence[EarlierRelease]

    @property
    def protocol(self) -> Protocol:
        return self.findings.protocol

    @property
    def items(self) -> list[Record]:
        """The frames and clips."""
        return [record for record in self.records if not record.sides]

    def title_of(self, figure: Figure) -> str:
        if figure.figure == TIP_ERROR:
            return f"Mean error of a tip against {AGAINST[self.findings.analysis.against]}"
        return TITLES[figure.figure][0]


def figures_of(findings: Findings) -> list[Figure]:
    """The report's figures that are defined and cover a whole question, not just one option."""
    headline = findings.analysis.headline.dropna(subset="value").reset_index().to_dict("records")
    figures = [
        Figure(MARKS, CROWD, row["figure"], row["frames"], row["value"], row["low"], row["high"])
        for row in headline
        if row["figure"] == TIP_ERROR or not findings.shapes
    ]
    for question in findings.protocol.all_questions:
        if question.graded and (question.id != MARKS or findings.shapes):
            figures += PARTS[question.kind](question, findings).figures
    return [each for each in figures if each.value is not None and each.option is None]


def value_and_interval(figure: Figure) -> tuple[str, str]:
    """The interval is empty where there is none."""
    form, unit = (".1f", " px") if figure.figure == TIP_ERROR else (TITLES[figure.figure][1], "")
    has_interval = figure.low is not None and not math.isnan(figure.low)
    return number(figure.value, form) + unit, span(figure.low, figure.high, form) * has_interval
