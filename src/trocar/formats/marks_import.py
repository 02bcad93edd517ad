"""Reading a table of marks, with a row for each key point, box or mask."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce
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
"""A table has all the columns of at least one of these."""
_OPTIONAL = {
    "worker": HEADINGS["worker"],
    "procedure": PROCEDURE_HEADINGS,
    **{name: (name,) for name in ("mark", "phase", "index", "time_s", "source", "study")},
    "mask_origin": ("mask_origin",),
    **{name: headings for own in _PLACES for name, headings in own.items()},
}
_NUMBERS = "x", "y", "index", "time_s", *BOX_COLUMNS, "mask_width", "mask_height"


class _Click(NamedTuple):
    where: str
    keypoint: str
    point: Point | None
    region: Region | None


_Frame = tuple[Path, int | None]
"""An image, or a video and the number of a frame."""
_Answer = dict[tuple[Instrument | NoMark, str], list[_Click]]
"""The rows of one answer, by their instrument and the number of their mark."""
_Ids = Mapping[str, Mapping[str, str | None]]
"""By instrument, our id for each of the table's key points."""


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
    rows: list[dict[Any, Any]] = table.to_dict("records")
    for number, row in zip(table.index, rows, strict=True):
        where = f"{path}, row {number}"
        if row["item"].isdecimal() and names_video(video := row.get("procedure")):
            row |= {"procedure": None, "index": int(row["item"])}
            image: _Frame = find_video(str(video), videos), row["index"]
        else:
            image = image_of(row["item"]), None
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
        _answered(frame[0], facts, answers[frame], dialect, ids) for frame, facts in frames.items()
    ]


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
    click = _Click(where, row["keypoint"], None if x is None else (x, y), _region(row, where))
    number = "" if isinstance(instrument, NoMark) else row.get("mark", "")
    if not number and isinstance(instrument, Instrument) and instrument.is_drawn:
        number = where
    answer.setdefault((instrument, number), []).append(click)
    if (NoMark.SAYS_NONE, "") in answer and any(isinstance(i, Instrument) for i, _ in answer):
        raise InputError(f"{where}: this answer names both an instrument and none. Keep one.")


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
    image: Path, facts: FrameFacts, answers: Mapping[str, _Answer], dialect: Dialect, ids: _Ids
) -> Record:
    marks, size = {}, cache(lambda: frame_size(image))
    for worker, answer in answers.items():
        found = [
            named if isinstance(named, NoMark) else _read_mark(clicks, named, size, dialect, ids)
            for (named, _), clicks in answer.items()
        ]
        where = next(iter(answer.values()))[0].where
        marks[worker] = dialect.reference(found, facts, f"{where}: this answer")
    annotations = [Annotation(w, own) for w, own in marks.items() if w and own is not None]
    return replace(facts.record(image, (0, 0), marks.get("")), annotations=tuple(annotations))


def _read_mark(
    clicks: Sequence[_Click],
    instrument: Instrument,
    size: Callable[[], Size],
    dialect: Dialect,
    ids: _Ids,
) -> Mark | NoMark:
    regions, where = [click.region for click in clicks if click.region], clicks[0].where
    if sum(bool(region.box) for region in regions) > 1:
        raise InputError(f"{where}: this mark has several boxes. Give each its own number.")
    rest = [click for click in clicks if click.keypoint or not click.region]
    mark = _at_points(rest, instrument, dialect, ids)
    if not (regions or instrument.is_drawn):
        return mark
    region = reduce(or_, regions, Region())
    if instrument.is_drawn or not rest:
        return mark_from(instrument, region, size(), dialect, where)
    return beside(mark, instrument, region, size(), dialect, where)


def _at_points(
    clicks: Sequence[_Click], instrument: Instrument, dialect: Dialect, ids: _Ids
) -> Mark:
    """A key point that has no row is not visible."""
    points: dict[str, Point | None] = {}
    for where, name, point, _ in clicks:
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
