"""The best labels as CSV, with a row for each frame or clip and a column for each question."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trocar.dataset import Answers, Record
from trocar.formats.answers_csv import (
    ITEM_COLUMNS,
    PANEL,
    REFERENCE,
    consensus_source,
    item_cells,
)
from trocar.formats.table import write_rows
from trocar.protocol import Protocol
from trocar.protocol.questions import OPTION_SEPARATOR
from trocar.questions import kinds_of
from trocar.questions.kind import Kind, Row

_NO_QUESTIONS = frozenset(
    {*ITEM_COLUMNS, "worker", "source", "study", "left", "right", "duration_s"}
)


def column_of(question: str) -> str:
    """A question's heading. It gets a suffix if it would clash with a column such as "phase"."""
    return f"{question}_answer" if question in _NO_QUESTIONS else question


def write_labels(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Each label is followed by where it is from, its votes, and any interval or rank."""
    kinds, rows = kinds_of(protocol), [item_cells(record) for record in records]
    columns = dict.fromkeys([*ITEM_COLUMNS, *(name for row in rows for name in row)])
    for question in (each for each in protocol.questions if each.graded):
        name = column_of(question.id)
        columns[name] = None
        for row, record in zip(rows, records, strict=True):
            if own := record.answers.get(question.id):
                cells = {name + suffix: v for suffix, v in _cells(own, kinds[question.id]).items()}
                row |= cells
                columns |= dict.fromkeys(cells)
    write_rows(path, rows, [*columns])


def _cells(answers: Answers[Any], kind: Kind[Any, Any]) -> Row:
    details: Mapping[str, object] = {}
    if answers.reference is not None:
        value, source = answers.reference, PANEL if answers.is_agreed else REFERENCE
    elif answers.consensus is None:
        return {"_source": answers.outcome or answers.panel_outcome}
    else:
        value, source, details = answers.consensus, consensus_source(answers), answers.details
    first, *others = (row["answer"] for row in kind.rows(value))
    voters = answers.panel if answers.is_agreed else answers.given or answers.panel
    return {
        "": f" {OPTION_SEPARATOR} ".join(map(str, (first, *others))) if others else first,
        "_source": source,
        "_votes": len(voters) or None,
        **{f"_{name}": cell for name, cell in details.items()},
    }
