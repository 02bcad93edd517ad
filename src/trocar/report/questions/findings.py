"""What each kind's part of the report is made from, and what it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from trocar.crowd.analysis import Analysis
from trocar.crowd.analysis.shapes import ShapeAnalysis
from trocar.crowd.judging import Judging
from trocar.dataset import Record
from trocar.protocol import Protocol
from trocar.protocol.questions import Question
from trocar.report.blocks import Section
from trocar.report.questions.figures import Figure
from trocar.study.monitoring.proposal_effects import Effect


@dataclass(frozen=True)
class Findings:
    """`analysis` has the study's frames and its protocol, and `records` its clips and pairs too.

    `compared` is another study's analysis, and what `compare` made of the two. `inter_expert` sets
    the crowd beside a second expert, and `opinions` has, by question, that expert's answers with
    the first one's as the reference. `in_doubt` counts, by question, answers that wait for one.
    Only a study with boxes or masks has `shapes`, and its `analysis` is of the key points alone.
    """

    analysis: Analysis
    compared: tuple[Analysis, pd.DataFrame] | None = None
    inter_expert: pd.DataFrame | None = None
    in_doubt: Mapping[str, int] = field(default_factory=dict)
    records: Sequence[Record] = ()
    opinions: Mapping[str, Sequence[Record]] = field(default_factory=dict)
    shapes: ShapeAnalysis | None = None
    proposals: Sequence[Effect] = ()
    judging: Judging | None = None

    @property
    def protocol(self) -> Protocol:
        return self.analysis.protocol

    @property
    def seed(self) -> int:
        return self.analysis.subsampling.seed

    def about(self, question: Question) -> list[Record]:
        return [record for record in self.records if question.id in record.answers]

    def noun(self, question: Question) -> str:
        return self.protocol.all_tasks[question.task_id].item_type.value


@dataclass(frozen=True)
class Part:
    """`tables` become CSV files, and `figures` rows of `questions.csv`.

    For a table that is None, an earlier report's file is removed.
    """

    sections: list[Section]
    tables: dict[str, pd.DataFrame | None]
    figures: Sequence[Figure] = ()
