"""Reading answers to a study's own questions from a table.

It has a row for each answer, with a column that names the question, or a column for each question.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from trocar.dataset import UNFINISHED
from trocar.errors import InputError, Remedy
from trocar.formats.answers_csv import CONSENSUS, PANEL, REFERENCE, WORKER
from trocar.formats.crowd_table import HEADINGS
from trocar.formats.labels_csv import column_of
from trocar.formats.spellings import id_key, label_key, spelt_as
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    Columns,
    find_columns,
    marks_missing,
    pick_columns,
    read_whole_table,
    require_filled,
    with_endings,
)
from trocar.protocol import Protocol
from trocar.protocol.fields import plain_name
from trocar.protocol.questions import MARKS, NO_OPTION, Question
from trocar.protocol.tasks import ItemType
from trocar.questions import kinds_of

_RENAME = Remedy(
    "If the study calls it something else, say so", argument="rename", value="THEIRS=OURS"
)
_COLUMNS: Columns = {
    "item": (*HEADINGS["item"], "filename", "file", *with_endings("clip")),
    **{name: HEADINGS[name] for name in ("left", "right", "worker", "keypoint")},
    "question": ("question", "criterion", "domain"),
    "answer": HEADINGS["label"],
    "procedure": PROCEDURE_HEADINGS,
    **{name: (name,) for name in ("phase", "source", "study")},
}


class Key(NamedTuple):
    """Who answered which question about what. `items` has one name, or the two of a pair."""

    items: tuple[str, ...]
    source: str
    who: str
    question: str


@dataclass
class AnswerTable:
    """`places` has each item's procedure and phase, as far as the table tells them."""

    answers: dict[Key, Any] = field(default_factory=dict)
    places: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)


def read_answer_table(
    path: Path, protocol: Protocol, rename: Mapping[str, str], ignore: Collection[str]
) -> AnswerTable | None:
    """Read a table of answers, or return None if it is a table of marks.

    `rename` applies to the names of questions and of answers.
    """
    table = _read_columns(path, protocol, rename)
    is_wide = any(name.startswith("?") for name in table.columns)
    if protocol.classes and "keypoint" in table and "question" not in table:
        return None
    if not (is_wide or "answer" in table) or not ("item" in table or "left" in table):
        names = ", ".join(column_of(question.id) for question in protocol.questions)
        raise InputError(
            f"{path} needs a column 'item', or 'left' and 'right'. Its answers go in the columns "
            f"'question' and 'answer', or in a column for each question: {names}."
        )
    if "worker" in table and "source" not in table:
        require_filled(table, ["worker"], path)
    reader = _Reader(protocol, rename, ignore)
    for number, row in _answer_rows(table, protocol):
        reader.add(row, f"{path}, row {number}")
    return reader.finish()


def _read_columns(path: Path, protocol: Protocol, rename: Mapping[str, str]) -> pd.DataFrame:
    """Read the columns that matter. A question's own is renamed `?ID`, so it can't clash."""
    wanted = dict(_COLUMNS)
    for question in protocol.questions:
        heading = column_of(question.id)
        wanted[f"?{question.id}"] = heading, *(t for t in rename if rename[t] == question.id)
        wanted[f"source?{question.id}"] = (f"{heading}_source",)
    whole = read_whole_table(path, lambda row: (len(find_columns(row, wanted)),))
    places = find_columns(list(whole.columns), wanted)
    taken = {at for name, own in places.items() if name.startswith("?") for at in own}
    own = {name: wanted[name] for name, at in places.items() if "?" in name or at[0] not in taken}
    return pick_columns(whole, {}, own, path)


def _answer_rows(
    table: pd.DataFrame, protocol: Protocol
) -> Iterator[tuple[object, dict[Any, Any]]]:
    """Each answer, with its row's number. `is_missing` says that its cell looks like no value."""
    blank = dict.fromkeys(_COLUMNS, "")
    if "worker" in table:
        table = table.assign(worker=spelt_as(table["worker"], (), id_key))
    if "question" in table or not any(name.startswith("?") for name in table.columns):
        only = protocol.questions[0].id if len(protocol.questions) == 1 else ""
        parts = [table.assign(question=table.get("question", only))]
    else:
        parts = [
            table.assign(
                question=name[1:],
                answer=table[name],
                source=table.get(f"source{name}", table.get("source", "")),
            )
            for name in table.columns
            if name.startswith("?")
        ]
    for part in parts:
        rows = part.assign(is_missing=marks_missing(part["answer"])).to_dict("records")
        yield from ((number, blank | row) for number, row in zip(part.index, rows, strict=True))


class _Reader:
    def __init__(
        self, protocol: Protocol, rename: Mapping[str, str], ignore: Collection[str]
    ) -> None:
        self._tasks, self._kinds = protocol.all_tasks, kinds_of(protocol)
        self._questions = {plain_name(each.id): each for each in protocol.all_questions}
        self._rename = {label_key(theirs): ours for theirs, ours in rename.items()}
        self._ignored = set(map(plain_name, ignore))
        self._cells: dict[Key, list[str]] = defaultdict(list)
        self._where: dict[Key, str] = {}
        self._found = AnswerTable()

    def add(self, row: Mapping[str, Any], where: str) -> None:
        left_out, source = self._found.left_out, row["source"].casefold()
        if not row["answer"]:
            return
        if plain_name(row["question"]) in self._ignored:
            left_out[f"Answers to '{row['question']}'"] += 1
        elif (question := self._question(row["question"], where)).id == MARKS:
            left_out["Rows of marks, which are imported from a table of their own"] += 1
        elif source in (CONSENSUS, UNFINISHED) or (source == PANEL and not row["worker"]):
            left_out["Merged labels, which are nobody's answer"] += 1
        elif (cell := self._cell(row, question)) is not None:
            key = Key(self._items(row, question, where), *_author(row, where), question.id)
            self._cells[key].append(cell)
            self._where[key] = where
            self._found.places.setdefault(
                row["item"], (row["procedure"] or None, row["phase"] or None)
            )

    def finish(self) -> AnswerTable:
        for key, cells in self._cells.items():
            kind = self._kinds[key.question]
            try:
                self._found.answers[key] = kind.read(kind.from_cells(cells), (0, 0))
            except InputError as error:
                raise InputError(f"{self._where[key]}: {error.cause}", _RENAME) from None
        for key in self._found.answers:
            self._require_asked(key)
        return self._found

    def _question(self, theirs: str, where: str) -> Question:
        if found := self._questions.get(plain_name(self._rename.get(label_key(theirs), theirs))):
            return found
        ours = ", ".join(each.id for each in self._questions.values())
        if not theirs:
            raise InputError(f"{where} names no question. Give a column 'question' one of: {ours}.")
        raise InputError(f"{where}: the study has no question '{theirs}'. It has: {ours}.", _RENAME)

    def _cell(self, row: Mapping[str, Any], question: Question) -> str | None:
        """The answer in the study's spelling, or None if it is missing.

        For a comparison, the table may name the item that won.
        """
        cell = self._rename.get(label_key(row["answer"]), row["answer"])
        known = {str(answer): str(answer) for answer in (*question.fixed_answers, NO_OPTION)}
        if question.kind == "compare":
            known = {row[side]: side for side in ("left", "right")}
        if question.graded:
            if cell in known:  # The options 1.1 and 1.10 are the same number, so this comes first.
                return known[cell]
            if len(alike := [name for name in known if label_key(name) == label_key(cell)]) == 1:
                return known[alike[0]]
        return None if row["is_missing"] else str(cell)

    def _items(self, row: Mapping[str, Any], question: Question, where: str) -> tuple[str, ...]:
        is_pair = self._tasks[question.task_id].item_type is ItemType.PAIR
        columns = ("left", "right") if is_pair else ("item",)
        if len({row[name] for name in columns} - {""}) < len(columns):
            what = "two different items, under 'left' and 'right'" if is_pair else "its item"
            raise InputError(f"{where}: an answer to '{question.id}' needs {what}.")
        return tuple(row[name] for name in columns)

    def _require_asked(self, key: Key) -> None:
        question, answers = self._kinds[key.question].question, self._found.answers
        earlier = {name: answers.get(key._replace(question=name)) for name in question.asked_if}
        if None not in earlier.values() and not question.follows(earlier):
            raise InputError(
                f"{self._where[key]}: '{question.id}' is not asked after that answer to "
                f"'{min(earlier)}'. Leave its cell empty."
            )


def _author(row: Mapping[str, Any], where: str) -> tuple[str, str]:
    """An exported pseudonym is read together with its study, as in `worker-3 of study-1f2e3d4c`."""
    source = row["source"].casefold() or (WORKER if row["worker"] else REFERENCE)
    if source not in (WORKER, PANEL, REFERENCE):
        raise InputError(f"{where}: the source must be {WORKER}, {PANEL} or {REFERENCE}.")
    if source == REFERENCE:
        return source, ""
    if not row["worker"]:
        raise InputError(f"{where}: the worker is empty. Fill it in, or delete the row.")
    return source, " of ".join(filter(None, (row["worker"], row["study"])))
