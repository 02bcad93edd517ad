"""The ranking that comparisons give, and how far it would repeat."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from trocar.crowd.pairs import pair_agreement
from trocar.crowd.ratings import compare_with_panel
from trocar.protocol.questions import CompareQuestion, Question
from trocar.questions.compare import CompareKind, comparison_table, comparisons_in
from trocar.questions.figures import by_raters
from trocar.questions.kind import Merged
from trocar.report.blocks import Block, Note, Section
from trocar.report.plots import BLUE, plot, whole_ticks
from trocar.report.questions.against_panel import against_panel
from trocar.report.questions.figures import Figure, lead, notes_on, second_opinions, side_by_side
from trocar.report.questions.findings import Findings, Part
from trocar.report.questions.items import item_table, merged_by_raters

_MEANING = (
    "The answers are split in two at random, and each half gives a ranking. This is their "
    "correlation, corrected for the full number of answers. It is 1 if the ranking would repeat "
    "exactly, and 0 if it is noise."
)


def part(question: Question, findings: Findings) -> Part:
    assert isinstance(question, CompareQuestion)
    kind, records = CompareKind(question, findings.protocol), findings.about(question)
    pairs = [own for record in records if (own := kind.answers_in(record)).sides]
    blocks: list[Block] = lead(pairs, "pair")
    tables = {who: comparison_table(comparisons_in(own)) for who, own in by_raters(pairs)}
    if not tables:
        return Part([Section(question.prompt, blocks)], {f"items-{question.id}": None})
    found = {who: pair_agreement(table, seed=findings.seed) for who, table in tables.items()}
    figures = [
        Figure(question.id, who, "split_half", f.items, f.split_half) for who, f in found.items()
    ]
    figures += second_opinions(kind, findings.opinions.get(question.id, ()))
    merged = merged_by_raters(kind, records, findings.analysis.method)
    blocks += [
        side_by_side("Agreement", figures, _MEANING),
        *(note for who, own in found.items() for note in notes_on(who, own.notes)),
        plot(
            *(partial(_ranking, who, own) for who, own in merged.items()),
            meaning="Each item's Bradley-Terry score, with its 95% interval. An item that is 1 "
            "above another wins 73% of an average rater's answers. If two groups of items were "
            "never compared, their scores do not say which group is better.",
        ),
    ]
    if len(merged) > 1 and any(own.groups > 1 for own in found.values()):
        blocks.append(
            Note("The crowd and the panel can be compared once each has linked all the items.")
        )
    elif len(merged) > 1:
        crowd, panel = (_as_ratings(who, own) for who, own in merged.items())
        compared = compare_with_panel(crowd, panel)
        more_blocks, more_figures = against_panel(question.id, compared, "score")
        blocks, figures = blocks + more_blocks, figures + more_figures
    table = item_table(kind, records, merged)
    return Part([Section(question.prompt, blocks)], {f"items-{question.id}": table}, figures)


def _as_ratings(raters: str, merged: Sequence[Merged | None]) -> pd.DataFrame:
    rows = [(at, raters, found.value) for at, found in enumerate(merged) if found]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def _ranking(raters: str, merged: Sequence[Merged | None], axes: Axes) -> None:
    scores = pd.DataFrame([{"score": found.value, **found.details} for found in merged if found])
    for _, group in scores.sort_values(["group", "rank"], ignore_index=True).groupby("group"):
        places, colour = group.index + 1, BLUE if scores["group"].nunique() == 1 else None
        (dots,) = axes.plot(places, group["score"], ".", color=colour)
        axes.vlines(places, group["low"], group["high"], color=dots.get_color(), alpha=0.35)
    axes.xaxis.set_major_locator(whole_ticks())
    axes.set(title=f"The {raters}'s ranking", xlabel="Items, from the best", ylabel="Score")
