"""Reading a table of marks, with a row for each key point, box or mask."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from operator import or_
from pathlib import Path
from typing import Any, NamedTuple, cast

import pandas as pd

from trocar.dataset import (
    UNFINISHED,
    Annotation,
    Box,
    Mark,
    Point,
    Record,
    Size,
    procedure_key,
)
from trocar.errors import InputError
from trocar.formats.coco_file import Rle
from trocar.formats.crowd_table import HEADINGS
from trocar.formats.dialect import Dialect, Named, NoMark
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.image_finder import ImageFinder
from trocar.formats.marks_csv import STUDY_CELL, pseudonym_in
from trocar.formats.regions import Region, beside, mark_from, origin_in
from trocar.formats.spellings import id_key, spelt_as
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    marks_missing,
    numbers,
    pick_columns,
    read_table,
    require_filled,
)
from trocar.formats.video_frames import find_video, frame_size, names_video
from trocar.protocol.instruments import Instrument
from trocar.questions.marks import BOX_COLUMNS, MASK_COLUMNS

_REQUIRED = {
    "item": (*HEADINGS["item"], "filename", "file"),
    "instrument": ("instrument", "tool", "class", "label"),
}
_PLACES = (
    {name: HEADINGS[name] for name in ("keypoint", "x", "y")},
    {name: (name,) for name in BOX_COLUMNS},
    {name: (name,) for name in MASK_COLUMNS if name != "mask_origin"},
)
"""The columns for key points, for boxes and for masks. A table needs one whole set."""
_OPTIONAL = {
    "worker": HEADINGS["worker"],
    "procedure": PROCEDURE_HEADINGS,
    **{name: (name,) for name in ("mark", "phase", "index", "time_s", "source", "study")},
    "split": ("split",),
    "mask_origin": ("mask_origin",),
    **{name: headings for own in _PLACES for name, headings in own.items()},
}
_NUMBERS = "x", "y", "index", "time_s", *BOX_COLUMNS, "mask_width", "mask_height"


class _Click(NamedTuple):
    row: int
    keypoint: str
    point: Point | None
    region: Region | None


_Frame = tuple[Path, int | None]
"""An image, or a video and the number of a frame."""
_Answer = dict[tuple[str | NoMark, str | int], list[_Click]]
"""The rows of one answer, by their instrument's id and the number of their mark."""
_Ids = Mapping[str, Mapping[str, str | None]]
"""By instrument, our id for each of the table's key points."""


class _Reading(NamedTuple):
    path: Path
    dialect: Dialect
    ids: _Ids


class _RowError(Exception):
    """What is wrong with the row that is being read."""


def read_marks(
    path: Path, dialect: Dialect, find: Callable[[str], Path] = Path, images: Path | None = None
) -> list[Record]:
    """A record for each image, which `find` gives for an item.

    With a column of workers the rows are annotations, and without one they are references. An
    exported pseudonym is read together with its study, as in `worker-3 of study-1f2e3d4c`. An item
    may be the number of a frame, if its procedure is a video in `images` or beside the table.
    """
    table = _cleaned(_read(path), path)
    dialect.require(map(Named, table["instrument"].unique()), path)
    image_of, videos = cache(lambda item: find(item.replace("\\", "/"))), ImageFinder(path, images)
    frames: dict[_Frame, FrameFacts] = {}
    answers: dict[_Frame, dict[str, _Answer]] = defaultdict(lambda: defaultdict(dict))
    names: dict[str, set[str]] = defaultdict(set)
    meant: dict[str, Instrument | NoMark] = {}
    has_regions, columns = any(name in table for name in (*BOX_COLUMNS, "rle")), [*table]
    for number, *cells in zip(table.index, *(table[n].tolist() for n in columns), strict=True):
        row = dict(zip(columns, cells, strict=True))
        try:
            if row["item"].isdecimal() and names_video(video := row.get("procedure")):
                row |= {"procedure": None, "index": int(row["item"])}
                image: _Frame = find_video(str(video), videos), row["index"]
            else:
                image = image_of(row["item"]), None
            frames[image] = _read_frame(row, frames.get(image))
            instrument = meant.get(row["instrument"], NoMark.IGNORED)
            if instrument is NoMark.IGNORED:  # Asking again counts each ignored row.
                instrument = dialect.instrument(row["instrument"], _where(path, number))
                meant[row["instrument"]] = instrument
            region = _region(row, _where(path, number)) if has_regions else None
            _add_row(answers[image][row.get("worker", "")], row, number, instrument, region)
        except _RowError as error:
            raise InputError(f"{_where(path, number)}: {error}") from None
        if row["keypoint"] and not isinstance(instrument, NoMark):
            names[instrument.id].add(row["keypoint"])
    del table
    ids = {
        name: dict(
            zip(own, dialect.keypoint_ids([*own], dialect.protocol.instrument(name)), strict=True)
        )
        for name, own in names.items()
    }
    return [
        _answered(frame[0], facts, answers.pop(frame), _Reading(path, dialect, ids))
        for frame, facts in frames.items()
    ]


def _where(path: Path, row: int) -> str:
    return f"{path}, row {row}"


def _read(path: Path) -> pd.DataFrame:
    table = read_table(path, _REQUIRED, _OPTIONAL)
    found = [own for own in _PLACES if not own.keys().isdisjoint(table)]
    for own in found or _PLACES[:1]:
        pick_columns(table, {name: (name,) for name in [*_REQUIRED, *own]}, {}, path)
    return table if "keypoint" in table else table.assign(keypoint="", x="", y="")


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
        **{name: _by_value(table[name], partial(re.sub, r"^(\d+)\.0$", r"\1")) for name in ids}
    )
    if "worker" in table:
        table = table.assign(worker=_workers(table))
    return table.assign(**{n: _numbers(table[n], path) for n in _NUMBERS if n in table})


def _workers(table: pd.DataFrame) -> "pd.Series[str]":
    """The workers, each in their first spelling.

    A row that was added to an export takes its study from the rows around it.
    """
    names = spelt_as(table["worker"], (), id_key)
    if "study" not in table:
        return names
    studies = table["study"].where(table["study"].str.fullmatch(STUDY_CELL)).ffill().bfill()
    is_pseudonym = _by_value(names, pseudonym_in).notna() & studies.notna()
    return names.mask(is_pseudonym, names + " of " + studies.fillna(""))


def _by_value(column: "pd.Series[str]", change: Callable[[str], Any]) -> "pd.Series[Any]":
    """Apply `change` once to each distinct value. A crowd's table repeats a few many times."""
    return column.map({value: change(value) for value in column.unique()})


def _numbers(column: "pd.Series[str]", path: Path) -> "pd.Series[Any]":
    """Numbers, and None for each empty cell."""
    values = numbers(column[column != ""], path).reindex(column.index)
    return values.astype(object).where(values.notna(), None)


def _read_frame(row: Mapping[str, Any], earlier: FrameFacts | None) -> FrameFacts:
    procedure = row.get("procedure") or None
    if earlier is None:
        return FrameFacts(
            procedure=procedure,
            phase=row.get("phase") or None,
            index=None if row.get("index") is None else int(row["index"]),
            time_s=row.get("time_s"),
            split=None if "worker" in row else row.get("split"),
            source=UNFINISHED if row.get("source") == UNFINISHED else None,
        )
    if procedure is None or earlier.procedure is None:
        return earlier.model_copy(update={"procedure": procedure}) if procedure else earlier
    is_spelt_alike = procedure == earlier.procedure
    if not is_spelt_alike and procedure_key(procedure) != procedure_key(earlier.procedure):
        raise _RowError(
            f"'{row['item']}' is from '{procedure}' here, and from '{earlier.procedure}' "
            "above. If they are two images, write each with its folder."
        )
    return earlier


def _add_row(
    answer: _Answer,
    row: Mapping[str, Any],
    number: int,
    instrument: Instrument | NoMark,
    region: Region | None,
) -> None:
    x, y = row["x"], row["y"]
    if (x is None) != (y is None):
        raise _RowError("give both x and y, or neither if the point is not visible.")
    if instrument is NoMark.SAYS_NONE and x is not None:
        raise _RowError("this row has a point, but no instrument. Name one.")
    mark: tuple[str | NoMark, str | int]
    if isinstance(instrument, NoMark):
        mark = instrument, ""
    else:
        mark = instrument.id, row.get("mark") or (number if instrument.is_drawn else "")
    click = _Click(number, row["keypoint"], None if x is None else (x, y), region)
    answer.setdefault(mark, []).append(click)
    if (
        len(answer) > 1
        and (NoMark.SAYS_NONE, "") in answer
        and not all(isinstance(i, NoMark) for i, _ in answer)
    ):
        raise _RowError("this answer names both an instrument and none. Keep one.")


def _region(row: Mapping[str, Any], where: str) -> Region | None:
    left, top, right, bottom = edges = [row.get(name) for name in BOX_COLUMNS]
    if 0 < edges.count(None) < len(edges):
        raise InputError(f"{where}: give all four edges of the box.")
    box = None if left is None else cast("Box", (left, top, right, bottom))
    if not row.get("rle"):
        return box and Region(box)
    size = int(row["mask_height"] or 0), int(row["mask_width"] or 0)
    mask = Rle(size=size, counts=row["rle"]).mask(where)
    return Region(box, masks=[mask], origin=origin_in(row.get("mask_origin")))


def _answered(
    image: Path, facts: FrameFacts, answers: Mapping[str, _Answer], reading: _Reading
) -> Record:
    marks, size = {}, cache(partial(frame_size, image))
    for worker, answer in answers.items():
        found = [
            named if isinstance(named, NoMark) else _read_mark(clicks, named, size, reading)
            for (named, _), clicks in answer.items()
        ]
        where = _where(reading.path, next(iter(answer.values()))[0].row)
        marks[worker] = reading.dialect.reference(found, facts, f"{where}: this answer")
    annotations = [Annotation(w, own) for w, own in marks.items() if w and own is not None]
    return replace(facts.record(image, (0, 0), marks.get("")), annotations=tuple(annotations))


def _read_mark(
    clicks: Sequence[_Click], instrument_id: str, size: Callable[[], Size], reading: _Reading
) -> Mark | NoMark:
    dialect, instrument = reading.dialect, reading.dialect.protocol.instrument(instrument_id)
    regions = [click.region for click in clicks if click.region]
    if not (regions or instrument.is_drawn):
        return _at_points(clicks, instrument, reading)
    where = _where(reading.path, clicks[0].row)
    if sum(bool(region.box) for region in regions) > 1:
        raise InputError(f"{where}: this mark has several boxes. Give each its own number.")
    rest = [click for click in clicks if click.keypoint or not click.region]
    mark, region = _at_points(rest, instrument, reading), reduce(or_, regions, Region())
    if instrument.is_drawn or not rest:
        return mark_from(instrument, region, size(), dialect, where)
    return beside(mark, instrument, region, size(), dialect, where)


def _at_points(clicks: Sequence[_Click], instrument: Instrument, reading: _Reading) -> Mark:
    """A key point that has no row is not visible."""
    points: dict[str, Point | None] = {}
    ids, where = reading.ids.get(instrument.id, {}), partial(_where, reading.path)
    for row, name, point, _ in clicks:
        if keypoint := ids.get(name):
            if points.setdefault(keypoint, point) != point:
                raise InputError(
                    f"{where(row)}: this answer has '{keypoint}' of '{instrument.id}' already. "
                    "Delete one row or, if there are two such instruments, number them in a column "
                    "'mark'."
                )
        elif not name and instrument.keypoints:
            raise InputError(
                f"{where(row)}: the key point is empty. Name one of '{instrument.id}'."
            )
        elif point or instrument.keypoints:
            reading.dialect.pass_over(name, instrument, where(row))
    return Mark(instrument.id, {k.id: points.get(k.id) for k in instrument.keypoints})
