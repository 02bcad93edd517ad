"""What the parts for choices, scales and comparisons share: their figures, and who gave them."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields
from statistics import fmean
from typing import Any

import pandas as pd
from scipy.stats import binomtest

from trocar.crowd.ratings import Estimate
from trocar.dataset import Answers, Outcome, Record
from trocar.questions.figures import CROWD, by_raters
from trocar.questions.graded import GradedKind
from trocar.report.blocks import Block, Note, Table
from trocar.report.wording import counted, number, with_interval

BOTH = "crowd against panel"

TITLES = {
    "percent_agreement": ("Percent agreement", ".1%"),
    "fleiss_kappa": ("Fleiss' kappa (nominal)", ".2f"),
    "krippendorff_alpha": ("Krippendorff's alpha (nominal)", ".2f"),
    "accuracy": ("Accuracy of the commonest answer", ".1%"),
    "f1": ("Objects found by both (F1)", ".1%"),
    "dice": ("Dice", ".2f"),
    "icc1": ("ICC(1,1)", ".2f"),
    "icc2": ("ICC(2,1)", ".2f"),
    "icc3": ("ICC(3,1)", ".2f"),
    "icc1k": ("ICC(1,k)", ".2f"),
    "icc2k": ("ICC(2,k)", ".2f"),
    "icc3k": ("ICC(3,k)", ".2f"),
    "weighted_kappa": ("Quadratic weighted kappa", ".2f"),
    "ordinal_alpha": ("Krippendorff's alpha (ordinal)", ".2f"),
    "interval_alpha": ("Krippendorff's alpha (interval)", ".2f"),
    "raters_needed": ("Raters needed for a reliability of 0.8", ".0f"),
    "split_half": ("Split-half reliability", ".2f"),
    "correlation": ("Correlation (Pearson)", ".2f"),
    "bias": ("Mean difference, crowd minus panel", ".2f"),
    "same_as_reference": ("A second opinion agrees with the reference", ".1%"),
    "same_answer": ("The crowd's consensus is the panel's answer", ".1%"),
}
"""Each figure's name in words, and its format."""
_STATES: dict[Any, str] = {
    Outcome.OPEN: "still open",
    Outcome.SETTLED: "with a clear result",
    Outcome.DISPUTED: "disputed",
    Outcome.DECIDED: "decided after a dispute",
}


@dataclass(frozen=True)
class Figure:
    """One row of `questions.csv`. `option` is set where a figure is of one option alone."""

    question: str
    raters: str
    figure: str
    items: int
    value: float | None
    low: float | None = None
    high: float | None = None
    option: str | None = None

    @classmethod
    def of(
        cls, question: str, raters: str, name: str, items: int, found: Estimate | None
    ) -> "Figure":
        return cls(question, raters, name, items, *(astuple(found) if found else (None,)))

    @property
    def shown(self) -> str:
        return with_interval(self.value, self.low, self.high, TITLES[self.figure][1])


def figure_table(figures: Iterable[Figure]) -> pd.DataFrame:
    return pd.DataFrame(map(astuple, figures), columns=[each.name for each in fields(Figure)])


def side_by_side(caption: str, figures: Sequence[Figure], meaning: str) -> Table:
    """A table with a row for each figure and a column for each group of raters.

    A figure that is undefined for every group is left out.
    """
    cells: dict[str, dict[str, str]] = {}
    defined = {(each.option, each.figure) for each in figures if each.value is not None}
    for each in (each for each in figures if (each.option, each.figure) in defined):
        title = f"{each.option}: " * bool(each.option) + TITLES[each.figure][0]
        cells.setdefault(title, {"": title})[each.raters.capitalize()] = each.shown
    table = pd.DataFrame(list(cells.values()), dtype=object).fillna(number(None))
    return Table(caption, table, meaning, csv="questions", most_rows=400)


def lead(items: Sequence[Answers[Any]], noun: str) -> list[Block]:
    """Say how many people have answered about how many items, and what state the items are in."""
    sentences = []
    for raters, own in by_raters(items):
        answers = [answer for item in own for answer in item.given]
        people = counted(
            len({a.worker for a in answers}), "worker" if raters == CROWD else "panelist"
        )
        asked = counted(sum(bool(item.given) for item in own), noun)
        states = pd.Series([i.outcome if raters == CROWD else i.panel_outcome for i in own])
        counts = ", ".join(f"{n:,} {_STATES[s]}" for s, n in states.value_counts().items())
        given = f"{people} gave {counted(len(answers), 'answer')} about {asked}"
        sentences.append(f"{given}: {counts}." if counts else f"{given}.")
    return [" ".join(sentences) or "Nobody has answered yet."]


def notes_on(raters: str, notes: Iterable[str]) -> list[Block]:
    return [Note(f"{raters.capitalize()}: {note}") for note in notes]


def second_opinions(kind: GradedKind[Any, Any], records: Sequence[Record]) -> list[Figure]:
    """How often a second expert's blind answer would pass against the first one's reference."""
    items = [(kind.answers_in(record), record.size) for record in records]
    passed = [
        not kind.mistakes(answer.value, own.reference, size)
        for own, size in items
        for answer in own.given
    ]
    if not passed:
        return []
    ends = binomtest(sum(passed), len(passed)).proportion_ci(method="wilson")
    share = len(items), fmean(passed), ends.low, ends.high
    return [Figure(kind.question.id, "second expert", "same_as_reference", *share)]
