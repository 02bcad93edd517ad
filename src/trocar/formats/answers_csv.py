"""The answers to every question as one CSV table. Each kind of question gives its own columns."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from trocar.dataset import UNFINISHED, Answers, Outcome, Record
from trocar.formats.marks_csv import study_cell
from trocar.formats.table import write_rows
from trocar.protocol import Protocol
from trocar.questions import kinds_of
from trocar.questions.kind import Row

ITEM_COLUMNS = "item", "procedure", "phase", "index", "time_s", "split"
WORKER, PANEL, REFERENCE, CONSENSUS = "worker", "panel", "reference", "consensus"
"""What the column `source` says."""

_FIRST = *ITEM_COLUMNS, "question", "source", "worker", "answer"
_LAST = "votes", "state", "study"


def write_answers(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """The workers' and the panel's answers, the references and the consensus, by `source`."""
    kinds, files = kinds_of(protocol), {record.name: record.file for record in records}
    rows = [
        item_cells(record)
        | dict(zip(("left", "right"), (files[s].as_posix() for s in record.sides), strict=False))
        | {"question": name, **whose, **row}
        | {"votes": answers.votes, "state": answers.outcome}
        | {"study": record.study and study_cell(record.study)}
        for record in records
        for name, answers in record.answers.items()
        for whose, value in _sourced(answers, kinds[name].question.graded)
        for row in kinds[name].rows(value)
    ]
    others = (name for row in rows for name in row if name not in _LAST)
    write_rows(path, rows, [*dict.fromkeys([*_FIRST, *others, *_LAST])])


def item_cells(record: Record) -> Row:
    """The cells that identify an item. A pair has none, since it has no file or procedure."""
    if record.sides:
        return {}
    where = record.procedure, record.phase, record.index, record.time_s, record.split
    cells: Row = dict(zip(ITEM_COLUMNS, (record.file.as_posix(), *where), strict=True))
    return cells | ({"duration_s": round(record.duration_s, 3)} if record.duration_s else {})


def consensus_source(answers: Answers[Any]) -> str:
    is_final = (answers.outcome or answers.panel_outcome) in (None, Outcome.SETTLED)
    return CONSENSUS if is_final else UNFINISHED


def _sourced(answers: Answers[Any], graded: bool) -> Iterator[tuple[Mapping[str, object], Any]]:
    """Each answer with its source.

    A graded question has only the reference in force. Any other question has every expert's.
    """
    for source, given in ((WORKER, answers.given), (PANEL, answers.panel)):
        yield from (({"source": source, "worker": each.worker}, each.value) for each in given)
    references = answers.references[-1:] if graded else answers.references
    yield from (({"source": PANEL if answers.is_agreed else REFERENCE}, v) for v in references)
    if answers.consensus is not None:
        yield {"source": consensus_source(answers), **answers.details}, answers.consensus
