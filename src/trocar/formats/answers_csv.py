"""The answers to every question as one CSV table. Each kind of question gives its own columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trocar.dataset import UNFINISHED, Answers, Outcome, Record
from trocar.formats.table import write_table
from trocar.protocol import Protocol
from trocar.questions import kinds_of

_COLUMNS = [
    "item",
    "procedure",
    "phase",
    "index",
    "time_s",
    "split",
    "question",
    "source",
    "worker",
]
_VOTES = ["votes", "state"]


def write_answers(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """The workers' answers, the references and the consensus, told apart by `source`."""
    kinds = kinds_of(protocol)
    rows = [
        _frame(record)
        | {"question": name, "source": source, "worker": worker}
        | row
        | _votes(answers)
        for record in records
        for name, answers in record.answers.items()
        for source, worker, value in _sourced(answers, kinds[name].question.graded)
        for row in kinds[name].rows(value)
    ]
    of_kinds = (name for row in rows for name in row if name not in _VOTES)
    columns = dict.fromkeys([*_COLUMNS, "answer", *of_kinds, *_VOTES])
    cells = [[row.get(name) for name in columns] for row in rows]
    write_table(path, pd.DataFrame(cells, columns=list(columns), dtype=object))


def _frame(record: Record) -> dict[str, object]:
    where = record.procedure, record.phase, record.index, record.time_s, record.split
    return dict(zip(_COLUMNS, (record.image.as_posix(), *where), strict=False))


def _votes(answers: Answers[Any]) -> dict[str, object]:
    return dict(
        zip(_VOTES, (answers.votes, answers.outcome and answers.outcome.value), strict=True)
    )


def _sourced(answers: Answers[Any], graded: bool) -> Iterator[tuple[str, str | None, Any]]:
    """A graded question has one reference in force. To any other, each expert's is one more."""
    yield from (("worker", answer.worker, answer.value) for answer in answers.given)
    references = answers.references[-1:] if graded else answers.references
    yield from (("reference", None, value) for value in references)
    if answers.consensus is not None:
        settled = answers.outcome in (None, Outcome.SETTLED)
        yield "consensus" if settled else UNFINISHED, None, answers.consensus
