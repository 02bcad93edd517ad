"""How well people agree on a choice, and how often a crowd gives the answer of a panel."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean, multimode

import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import binomtest

from trocar.crowd.agreement import FIGURES, agreement
from trocar.crowd.analysis.intervals import interval_cells
from trocar.crowd.ratings import compare_with_panel
from trocar.crowd.resampling import bootstrap
from trocar.crowd.stopping import first_labels
from trocar.dataset import Answers, Outcome
from trocar.protocol.questions import ChoiceQuestion, Question
from trocar.questions.categories import as_labels, truth_in, vote_table
from trocar.questions.choice import YES, ChoiceKind, Chosen
from trocar.questions.figures import CROWD, by_raters
from trocar.questions.kind import Merged
from trocar.report.blocks import Block, Section
from trocar.report.plots import bars, plot
from trocar.report.questions.against_panel import against_panel
from trocar.report.questions.figures import (
    BOTH,
    Figure,
    lead,
    notes_on,
    second_opinions,
    side_by_side,
)
from trocar.report.questions.findings import Findings, Part
from trocar.report.questions.items import item_table, merged_by_raters
from trocar.report.wording import what_intervals_cover

MOST_OPTIONS_PLOTTED = 6

_MEANING = (
    "Kappa and alpha are 1 for perfect agreement, and 0 for what chance would give. The panel's "
    "figures are of its blind answers, before any settling. In brackets are 95% intervals."
)

_Sides = dict[str, list[Answers[Chosen]]]


def part(question: Question, findings: Findings) -> Part:
    assert isinstance(question, ChoiceQuestion)
    kind, records = ChoiceKind(question, findings.protocol), findings.about(question)
    items = [kind.answers_in(record) for record in records]
    blocks: list[Block] = lead(items, findings.noun(question))
    if not (sides := dict(by_raters(items))):
        return Part([Section(question.prompt, blocks)], {f"items-{question.id}": None})
    procedures = pd.Series([record.procedure for record in records], dtype=str)
    figures, resampled, notes = _agreement(kind, sides, procedures, findings.seed)
    figures += second_opinions(kind, findings.opinions.get(question.id, ()))
    merged = merged_by_raters(kind, records, findings.analysis.method)
    if len(sides) > 1:
        figures += _same_answer(question.id, items, merged[CROWD])
    blocks += [
        side_by_side("Agreement", figures, f"{_MEANING} {what_intervals_cover(resampled)}"),
        *notes,
        plot(
            *(partial(_distribution, kind, who, own) for who, own in sides.items()),
            meaning="Kappa is low where one answer is rare, even if raters seldom differ.",
            height_in=0.8 + 0.25 * len(question.fixed_answers),
        ),
    ]
    for option in _options_to_compare(question) if len(sides) > 1 else ():
        crowd, panel = (_as_numbers(kind.votes_on(option, own)) for own in sides.values())
        what = f"share of the answer “{option}”"
        more = against_panel(question.id, compare_with_panel(crowd, panel), what, option)
        blocks, figures = blocks + more[0], figures + more[1]
    table = item_table(kind, records, merged)
    return Part([Section(question.prompt, blocks)], {f"items-{question.id}": table}, figures)


def _agreement(
    kind: ChoiceKind, sides: _Sides, procedures: "pd.Series[str]", seed: int
) -> tuple[list[Figure], set[str], list[Block]]:
    """The figures, what was resampled for their intervals, and notes."""
    figures, resampled = [], set()
    notes: dict[Block, None] = {}
    for raters, items in sides.items():
        for option, labelled in _labelled(kind, items):
            table = first_labels(vote_table(labelled), kind.stopping(raters == CROWD))
            truth = truth_in(labelled) if raters == CROWD else None
            found = agreement(table, truth)
            draws = bootstrap(table, truth, groups=procedures, seed=seed)
            for name in FIGURES:
                low, high, unit = interval_cells(draws, name)
                items_used = found.references if name == "accuracy" else found.items
                own = items_used, getattr(found, name), low, high, option
                figures.append(Figure(kind.question.id, raters, name, *own))
                resampled.add(unit)
            notes |= dict.fromkeys(
                notes_on(f"{raters}, {option}" if option else raters, found.notes)
            )
    return figures, resampled, list(notes)


def _labelled(
    kind: ChoiceKind, items: Sequence[Answers[Chosen]]
) -> Iterator[tuple[str | None, list[Answers[str]]]]:
    """The whole answers and, where several options may be chosen, each option alone."""
    yield None, as_labels(items, kind.label)
    for option in kind.question.names if kind.question.multiple else ():
        yield option, kind.votes_on(option, items)


def _same_answer(
    question: str, items: Sequence[Answers[Chosen]], of_crowd: Sequence[Merged | None]
) -> list[Figure]:
    """How often the crowd's consensus is the panel's answer, on items that the panel finished.

    Where the panel is tied between k answers, matching one of them scores 1/k.
    """
    hits = [
        fmean(found.value == own for own in _panels_answers(item))
        for item, found in zip(items, of_crowd, strict=True)
        if found and item.panel_outcome not in (None, Outcome.OPEN)
    ]
    if not hits:
        return []
    ends = binomtest(round(sum(hits)), len(hits)).proportion_ci(method="wilson")
    return [Figure(question, BOTH, "same_answer", len(hits), fmean(hits), ends.low, ends.high)]


def _panels_answers(item: Answers[Chosen]) -> list[Chosen]:
    """The answer that the panel settled on or, failing that, its commonest answers."""
    if item.panel_outcome is Outcome.DECIDED and item.reference is not None:
        return [item.reference]
    return multimode(answer.value for answer in item.panel)


def _options_to_compare(question: ChoiceQuestion) -> tuple[str, ...]:
    """Of two options that exclude each other, the second would only mirror the first."""
    is_binary = len(question.names) == 2 and not question.multiple
    return question.names[: 1 if is_binary else MOST_OPTIONS_PLOTTED]


def _as_numbers(votes: Sequence[Answers[str]]) -> pd.DataFrame:
    table = vote_table(votes)
    return table.assign(label=(table["label"] == YES).astype(int))


def _distribution(
    kind: ChoiceKind, raters: str, items: Sequence[Answers[Chosen]], axes: Axes
) -> None:
    counts = Counter(name for i in items for a in i.given for name in kind.topics_in(a.value))
    names = kind.question.fixed_answers
    bars(axes, names, [counts[name] for name in names], f"The {raters}'s answers")
