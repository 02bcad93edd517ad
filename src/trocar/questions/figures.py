"""The few figures of agreement that a summary gives for a question, whatever its kind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from trocar.crowd.agreement import Agreement
from trocar.crowd.pairs import PairAgreement
from trocar.crowd.shapes.agreement import ShapeAgreement
from trocar.dataset import Answers
from trocar.questions.graded import AnyAgreement

CROWD, PANEL = "crowd", "panel"


def by_raters(items: Sequence[Answers[Any]]) -> Iterator[tuple[str, list[Answers[Any]]]]:
    """The crowd's answers and the panel's, each as `given`, if there are any.

    A panel is not measured against references, since it made most of them itself.
    """
    if any(item.given for item in items):
        yield CROWD, list(items)
    if any(item.panel for item in items):
        yield PANEL, [replace(item, given=item.panel, references=()) for item in items]


def main_figures(found: AnyAgreement) -> dict[str, float | None]:
    """The main figures of agreement, by their names. Each is 1 at best."""
    if isinstance(found, Agreement):
        return {
            "Fleiss' kappa": found.fleiss_kappa,
            "Krippendorff's alpha": found.krippendorff_alpha,
        }
    if isinstance(found, ShapeAgreement):
        return {
            "Fleiss' kappa, of each object's class": found.fleiss_kappa,
            "Objects that both of two raters mark (F1)": found.found_by_both,
            "Dice between two raters": found.dice,
        }
    if isinstance(found, PairAgreement):
        return {"Split-half reliability": found.split_half}
    way = 2 if found.icc["icc2"] or not found.icc["icc1"] else 1
    one, mean = found.icc[f"icc{way}"], found.icc[f"icc{way}k"]
    return {
        f"ICC({way},1), of one rater": one.value if one else None,
        f"ICC({way},k), of an item's mean": mean.value if mean else None,
        "Quadratic weighted kappa": found.weighted_kappa,
        "Krippendorff's alpha, ordinal": found.ordinal_alpha,
    }
