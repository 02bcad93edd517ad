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
    """Everything that a study's report is written from.

    `analysis` has the study's frames and its protocol, and `records` has its clips and pairs too.
    Only a study with boxes or masks has `shapes`, and its `analysis` then covers key points alone.

    `compared` is another study's analysis, with the table from `compare`. `inter_expert` compares
    the crowd with a second expert. `opinions` has that expert's answers by question, with the first
    expert's as the references. `in_doubt` counts, by question, the answers that an expert has yet
    to read.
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
