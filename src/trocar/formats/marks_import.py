"""Reading a table of marks, with a row for each key point, as people and programs save it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from trocar.dataset import (
    UNFINISHED,
    Annotation,
    Mark,
    Point,
    Record,
    procedure_key,
)
from trocar.errors import InputError
from trocar.formats.crowd_table import HEADINGS
from trocar.formats.dialect import Dialect, NoMark
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.marks_csv import STUDY_CELL, pseudonym_in
from trocar.formats.spellings import id_key, spelt_as
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    marks_missing,
    numbers,
    read_table,
    require_filled,
)
from trocar.protocol.instruments import Instrument

_REQUIRED = {
    "item": (*HEADINGS["item"], "filename", "file"),
    "instrument": ("instrument", "tool", "label"),
    **{name: HEADINGS[name] for name in ("keypoint", "x", "y")},
}
_OPTIONAL = {
    "worker": HEADINGS["worker"],
    "procedure": PROCEDURE_HEADINGS,
    **{name: (name,) for name in ("mark", "phase", "index", "time_s", "source", "study")},
}
_NUMBERS = "x", "y", "index", "time_s"


class _Click(NamedTuple):
    where: str
    keypoint: str
    point: Point | None


_Answer = dict[tuple[Instrument | NoMark, str], list[_Click]]
"""The rows of one answer, by their instrument and the number of their mark."""
_Ids = Mapping[str, Mapping[str, str | None]]
"""By instrument, our id for each of the table's key points."""


def read_marks(path: Path, dialect: Dialect, find: Callable[[str], Path] = Path) -> list[Record]:
    """A record for each image, which `find` gives for an item.

    With a column of workers the rows are annotations, and without one they are references. An
    exported pseudonym is read together with its study, as in `worker-3 of study-1f2e3d4c`.
    """
    table = _cleaned(read_table(path, _REQUIRED, _OPTIONAL), path)
    images = {item: find(item.replace("\\", "/")) for item in table["item"].unique()}
    frames: dict[Path, FrameFacts] = {}
    answers: dict[Path, dict[str, _Answer]] = defaultdict(lambda: defaultdict(dict))
    names: dict[str, set[str]] = defaultdict(set)
    rows: list[dict[Any, Any]] = table.to_dict("records")
    for number, row in zip(table.index, rows, strict=True):
        image, where = images[row["item"]], f"{path}, row {number}"
        frames[image] = _read_frame(row, frames.get(image), where)
        instrument = dialect.instrument(row["instrument"], where)
        _add_row(answers[image][row.get("worker", "")], row, instrument, where)
        if not isinstance(instrument, NoMark) and row["keypoint"]:
            names[instrument.id].add(row["keypoint"])
    ids = {
        name: dict(
            zip(own, dialect.keypoint_ids([*own], dialect.protocol.instrument(name)), strict=True)
        )
        for name, own in names.items()
    }
    return [
        _answered(image, facts, answers[image], dialect, ids) for image, facts in frames.items()
    ]


def _cleaned(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The table without what R, SPSS or a spreadsheet did to it, and with its numbers parsed.

    `NA` may be an id. It is a missing value only in a table that has it for a missing number too.
    """
    never_ids = [name for name in (*_NUMBERS, "mark", "keypoint", "study") if name in table]
    markers = {cell for n in never_ids for cell in table[n][marks_missing(table[n])].unique()}
    table = table.mask(table.isin(markers), "")
    require_filled(table, [n for n in ("item", "worker", "instrument") if n in table], path)
    ids = [name for name in ("item", "worker", "mark", "procedure") if name in table]
    table = table.assign(
        **{name: table[name].str.replace(r"^(\d+)\.0$", r"\1", regex=True) for name in ids}
    )
    if "worker" in table:
        table = table.assign(worker=_workers(table))
    return table.assign(**{n: _numbers(table[n], path) for n in _NUMBERS if n in table})


def _workers(table: pd.DataFrame) -> "pd.Series[str]":
    """Each worker under their first spelling. A row added to an export is of that study too."""
    names = spelt_as(table["worker"], (), id_key)
    if "study" not in table:
        return names
    studies = table["study"].where(table["study"].str.fullmatch(STUDY_CELL)).ffill().bfill()
    is_pseudonym = names.map(pseudonym_in).notna() & studies.notna()
    return names.mask(is_pseudonym, names + " of " + studies.fillna(""))


def _numbers(column: "pd.Series[str]", path: Path) -> "pd.Series[Any]":
    """Numbers, and None for each empty cell."""
    values = numbers(column[column != ""], path).reindex(column.index)
    return values.astype(object).where(values.notna(), None)


def _read_frame(row: Mapping[str, Any], earlier: FrameFacts | None, where: str) -> FrameFacts:
    procedure = row.get("procedure") or None
    if earlier is None:
        return FrameFacts(
            procedure=procedure,
            phase=row.get("phase") or None,
            index=None if row.get("index") is None else int(row["index"]),
            time_s=row.get("time_s"),
            source=UNFINISHED if row.get("source") == UNFINISHED else None,
        )
    if procedure is None or earlier.procedure is None:
        return earlier.model_copy(update={"procedure": procedure}) if procedure else earlier
    if procedure_key(procedure) != procedure_key(earlier.procedure):
        raise InputError(
            f"{where}: '{row['item']}' is from '{procedure}' here, and from '{earlier.procedure}' "
            "above. If they are two images, write each with its folder."
        )
    return earlier


def _add_row(
    answer: _Answer, row: Mapping[str, Any], instrument: Instrument | NoMark, where: str
) -> None:
    x, y = row["x"], row["y"]
    if (x is None) != (y is None):
        raise InputError(f"{where}: give both x and y, or neither if the point is not visible.")
    if instrument is NoMark.SAYS_NONE and x is not None:
        raise InputError(f"{where}: this row has a point, but no instrument. Name one.")
    number = "" if isinstance(instrument, NoMark) else row.get("mark", "")
    click = _Click(where, row["keypoint"], None if x is None else (x, y))
    answer.setdefault((instrument, number), []).append(click)
    if (NoMark.SAYS_NONE, "") in answer and any(isinstance(i, Instrument) for i, _ in answer):
        raise InputError(f"{where}: this answer names both an instrument and none. Keep one.")


def _answered(
    image: Path, facts: FrameFacts, answers: Mapping[str, _Answer], dialect: Dialect, ids: _Ids
) -> Record:
    marks = {}
    for worker, answer in answers.items():
        found = [
            named if isinstance(named, NoMark) else _read_mark(clicks, named, dialect, ids)
            for (named, _), clicks in answer.items()
        ]
        where = next(iter(answer.values()))[0].where
        marks[worker] = dialect.reference(found, facts, f"{where}: this answer")
    annotations = [Annotation(w, own) for w, own in marks.items() if w and own is not None]
    return replace(facts.record(image, (0, 0), marks.get("")), annotations=tuple(annotations))


def _read_mark(
    clicks: Sequence[_Click], instrument: Instrument, dialect: Dialect, ids: _Ids
) -> Mark:
    """A key point that has no row is not visible."""
    points: dict[str, Point | None] = {}
    for where, name, point in clicks:
        if keypoint := ids.get(instrument.id, {}).get(name):
            if points.setdefault(keypoint, point) != point:
                raise InputError(
                    f"{where}: this answer has '{keypoint}' of '{instrument.id}' already. Delete "
                    "one row or, if there are two such instruments, number them in a column 'mark'."
                )
        elif not name and instrument.keypoints:
            raise InputError(f"{where}: the key point is empty. Name one of '{instrument.id}'.")
        elif point or instrument.keypoints:
            dialect.pass_over(name, instrument, where)
    return Mark(instrument.id, {k.id: points.get(k.id) for k in instrument.keypoints})
