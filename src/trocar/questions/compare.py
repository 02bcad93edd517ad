"""Which of two items is better. All answers together give each item a Bradley-Terry score."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd
from pydantic import TypeAdapter

from trocar.crowd.pairs import COLUMNS, TIE, PairAgreement, pair_agreement, score_pairs
from trocar.dataset import Answer, Answers, Record, Size
from trocar.errors import InputError
from trocar.protocol.questions import CompareQuestion
from trocar.questions.graded import GradedKind, Topic
from trocar.questions.kind import DECIMALS, Json, Merged

Side = Literal["left", "right", "neither"]
Compared = tuple[Hashable, Hashable, Answer[Side]]
"""The left item, the right one, and somebody's answer about them."""

CLEAR_WINNER = "winner"
TESTED_PAIRS = 4
"""The pairs in the qualification. A worker who guesses gets all four right once in 16 times."""

_MIRRORED: dict[Side, Side] = {"left": "right", "right": "left", "neither": "neither"}


class CompareKind(GradedKind[CompareQuestion, Side]):
    answer_type: TypeAdapter[Side] = TypeAdapter(Side)

    def check(self, answer: Side, size: Size) -> Side:
        if answer == "neither" and not self.question.neither:
            raise InputError(f"'{self.question.id}' takes left or right.")
        return answer

    def mirrored(self, answer: Side) -> Side:
        return _MIRRORED[answer]

    def describe(self, answer: Side) -> str:
        return "Neither" if answer == "neither" else f"The {answer} one"

    def label(self, answer: Side) -> str:
        return answer

    def topics(self) -> list[Topic]:
        tested = TESTED_PAIRS * self.protocol.qualification.items_per_answer
        return [Topic(CLEAR_WINNER, f"a clear winner for {self.question.id}", True, tested)]

    def topics_in(self, answer: Side) -> list[str]:
        return [] if answer == "neither" else [CLEAR_WINNER]

    def terms(self) -> Json:
        return {"neither": self.question.neither}

    def agreement(
        self, items: Sequence[Answers[Side]], *, stopped_early: bool = True
    ) -> PairAgreement:
        return pair_agreement(comparison_table(comparisons_in(items)))

    def merge(self, records: Sequence[Record], method: str) -> list[Merged | None]:
        """The scores belong to the frames or clips that were compared, and not to their pairs."""
        if (table := self.verdicts([self.answers_in(record) for record in records])).empty:
            return [None] * len(records)
        scores = score_pairs(table).items.round(DECIMALS).to_dict("index")
        return [
            Merged(own["score"], {name: own[name] for name in ("low", "high", "rank", "group")})
            if (own := scores.get(record.name))
            else None
            for record in records
        ]

    def verdicts(self, pairs: Sequence[Answers[Side]]) -> pd.DataFrame:
        """The crowd's and the panel's answers. A reference takes the place of its pair's."""
        decided = (
            replace(pair, given=(Answer("reference", pair.reference),))
            if pair.reference and not pair.is_agreed
            else replace(pair, given=(*pair.given, *pair.panel))
            for pair in pairs
        )
        return comparison_table(comparisons_in(decided))

    def from_cells(self, cells: Sequence[str]) -> object:
        return super().from_cells([cell.casefold() for cell in cells])


def comparisons_in(pairs: Iterable[Answers[Side]]) -> list[Compared]:
    return [(*pair.sides, answer) for pair in pairs if pair.sides for answer in pair.given]


def comparison_table(compared: Iterable[Compared]) -> pd.DataFrame:
    """As `crowd.pairs` takes it: the label is the item that won."""
    rows = [
        (answer.worker, left, right, {"left": left, "right": right, "neither": TIE}[answer.value])
        for left, right, answer in compared
    ]
    return pd.DataFrame(rows, columns=list(COLUMNS), dtype=object)
