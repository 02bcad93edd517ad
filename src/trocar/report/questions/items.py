"""The table of a question's items: what the crowd, the panel and experts made of each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from trocar.dataset import Answers, Record
from trocar.questions.figures import CROWD, by_raters
from trocar.questions.graded import GradedKind
from trocar.questions.kind import Merged, Row


def merged_by_raters(
    kind: GradedKind[Any, Any], records: Sequence[Record], method: str
) -> dict[str, list[Merged | None]]:
    """The crowd's consensus and the panel's, each from its own answers and no reference."""
    merged = {}
    for raters, items in by_raters([kind.answers_in(record) for record in records]):
        alone = (Answers(item.given, sides=item.sides) for item in items)
        own = [
            replace(r, answers={kind.question.id: a}) for r, a in zip(records, alone, strict=True)
        ]
        merged[raters] = kind.merge(own, method)
    return merged


def item_table(
    kind: GradedKind[Any, Any], records: Sequence[Record], merged: dict[str, list[Merged | None]]
) -> pd.DataFrame:
    rows = []
    for at, record in enumerate(records):
        answers, cells = kind.answers_in(record), Row()
        for raters, found in ((raters, own[at]) for raters, own in merged.items()):
            if found:
                given = answers.given if raters == CROWD else answers.panel
                state = answers.outcome if raters == CROWD else answers.panel_outcome
                own = found.details | {"answers": len(given) or None, "state": state}
                cells[raters] = _cell(kind, found.value)
                cells |= {f"{raters}_{name}": value for name, value in own.items()}
        if cells:
            stored = None if answers.is_agreed else answers.reference
            rows.append(_where(record) | cells | {"reference": _cell(kind, stored)})
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def _cell(kind: GradedKind[Any, Any], value: object) -> object:
    return value if isinstance(value, int | float | None) else kind.label(value)


def _where(record: Record) -> Row:
    return {
        "item": record.file.name,
        "procedure": record.procedure,
        "phase": record.phase,
        "time_s": record.time_s,
    }
