"""The layouts of phase files, each read as rows of a name, a start and an end."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trocar.errors import InputError, Remedy
from trocar.formats.table import PROCEDURE_HEADINGS, Columns, MissingColumnError, read_table

END_SLACK_S = 1.0
"""People round the last time up to a whole second, and data sets label a frame too many."""
PROCEDURE = {"procedure": ["procedure", "video", "video id", *PROCEDURE_HEADINGS, "file"]}
_LEAST_EVEN_STEPS = 4
_NAME = {"phase": ["phase", "phase name", "step", "steps", "comment"]}
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):(?=[0-5]\d(?!\d)))?(\d+(?:[.,]\d+)?) ?s?")

Edges = NDArray[np.float64]
"""When each frame of a procedure shows, and then when the last one ends."""


@dataclass(frozen=True)
class Row:
    number: int
    name: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Layout:
    columns: Columns
    rows: Callable[[Path, pd.DataFrame, Edges], list[Row]]
    falls_short: Callable[[Path, pd.DataFrame, Edges], int | None] = lambda *_: None
    """The frame that a table stops at, if that is so early that it may count at a lower rate."""


def _timed(path: Path, table: pd.DataFrame, edges_s: Edges) -> list[Row]:
    """A typed table, or Cataract-1K's, whose seconds are right even where its frames are not."""
    rows = []
    for number, name, start, end in table[["phase", "start", "end"]].itertuples():
        where = f"{path}, row {number}"
        start_s, end_s = _seconds(start, where), _seconds(end, where)
        if end_s <= start_s:
            raise InputError(f"{where}: it ends at {end}, which is not after its start at {start}.")
        if end_s > edges_s[-1] + END_SLACK_S:
            raise InputError(
                f"{where}: it ends at {end_s:g} s, but the video ends at {edges_s[-1]:.1f} s. "
                "Times are seconds, mm:ss or hh:mm:ss (a spreadsheet turns 1:30 into 01:30:00). "
                "For frames, head the columns 'start frame' and 'end frame'."
            )
        rows.append(Row(number, name, start_s, end_s))
    return rows


def _framed(path: Path, table: pd.DataFrame, edges_s: Edges) -> list[Row]:
    """A row's last frame belongs to it, unless another row starts there."""
    firsts, lasts = (_frames(path, table[column], edges_s) for column in ("start", "end"))
    if (backward := table.index[lasts < firsts]).size:
        raise InputError(f"{path}, row {backward[0]}: its last frame is before its first.")
    ends = np.where(np.isin(lasts, firsts) & (lasts > firsts), lasts, lasts + 1)
    return _rows(table["phase"], firsts, ends, edges_s)


def _transitions(path: Path, table: pd.DataFrame, edges_s: Edges) -> list[Row]:
    """Cataract-101: each phase's first frame and its number, with the names in `phases.csv`."""
    table, firsts = _in_order(path, table, edges_s)
    names = table["phase"]
    if names.str.isdecimal().any():
        if not (legend := path.with_name("phases.csv")).is_file() or legend == path:
            raise InputError(f"{path} numbers its phases. Put their names beside it in {legend}.")
        meanings = read_table(legend, {"phase": ["phase"], "meaning": ["meaning", "name"]})
        names = names.replace(dict(zip(meanings["phase"], meanings["meaning"], strict=True)))
    return _rows(names, firsts, np.append(firsts[1:], len(edges_s)), edges_s)


def _per_frame(path: Path, table: pd.DataFrame, edges_s: Edges) -> list[Row]:
    """Cholec80 and CATARACTS: a row a frame, counted from 0 or from 1. Rows may be sparser."""
    table, firsts = _in_order(path, table, edges_s)
    end = len(edges_s)
    if step := _even_step(firsts):
        firsts = firsts - (step == 1 and firsts[0] == 1)
        end = firsts[-1] + step
    changes = (table["phase"] != table["phase"].shift()).to_numpy()
    firsts = firsts[changes]
    return _rows(table["phase"][changes], firsts, np.append(firsts[1:], end), edges_s)


def _even_step(frames: NDArray[np.int64]) -> int | None:
    """How many frames a row stands for, unless the rows only mark where phases start."""
    steps = np.diff(frames)
    if steps.size and np.median(steps) == 1:
        return 1
    return int(steps.max()) if steps.size >= _LEAST_EVEN_STEPS and np.ptp(steps) <= 1 else None


def _rows_fall_short(path: Path, table: pd.DataFrame, edges_s: Edges) -> int | None:
    """The frame at which a table stops, if that is suspiciously early.

    A row for every frame should reach the end, and counting 25 a second in a video of 30 reaches
    83%. Where rows only mark the starts of phases, the last phase may be long.
    """
    frames, count = _in_order(path, table, edges_s)[1], len(edges_s) - 1
    if step := _even_step(frames):
        end = int(frames[-1] + step - (frames[0] == 1))
        return end if end < 0.85 * count else None
    return int(frames[-1]) if len(frames) > 2 and frames[-1] < count / 5 else None


def _stretches_fall_short(path: Path, table: pd.DataFrame, edges_s: Edges) -> int | None:
    """The frame at which a table stops, if it has several phases that all lie in the first half."""
    last = int(_frames(path, table["end"], edges_s).max())
    return last + 1 if len(table) > 1 and last <= (len(edges_s) - 1) / 2 else None


def _spellings(words: list[str], units: list[str]) -> list[str]:
    return [f"{word} {unit}".strip() for word in words for unit in units]


_TIME_UNITS = ["", "s", "sec", "seconds", "time", "time s", "mm:ss", "hh:mm:ss"]
TIMED = Layout(
    _NAME
    | {
        "start": [*_spellings(["start", "begin", "from"], _TIME_UNITS), "sec"],
        "end": _spellings(["end", "stop", "to"], _TIME_UNITS),
    },
    _timed,
)
FRAMED = Layout(
    _NAME
    | {
        "start": [
            *_spellings(["start", "first", "from"], ["frame", "frames"]),
            "frame start",
            "frame",
        ],
        "end": [*_spellings(["end", "last", "to"], ["frame", "frames"]), "frame end"],
    },
    _framed,
    _stretches_fall_short,
)
TRANSITIONS = Layout(_NAME | {"frame": ["FrameNo"]}, _transitions, _rows_fall_short)
CATARACTS = Layout({"phase": ["steps", "step"], "frame": ["frame"]}, _per_frame, _rows_fall_short)
PER_FRAME = Layout(
    {"phase": ["phase", "phase name", "comment"], "frame": ["frame"]}, _per_frame, _rows_fall_short
)


def read_phase_table(path: Path) -> tuple[Layout, pd.DataFrame]:
    """The first layout whose headings the file has, and its columns."""
    for layout in (TIMED, FRAMED, TRANSITIONS, PER_FRAME, CATARACTS):
        try:
            return layout, read_table(path, layout.columns, PROCEDURE)
        except MissingColumnError:
            continue
    raise MissingColumnError(
        f"{path} has no header row with the columns 'phase', 'start' and 'end' (or 'start frame' "
        "and 'end frame'), and is not laid out as Cataract-1K, Cataract-101, Cholec80 or CATARACTS."
    )


def _seconds(text: str, where: str) -> float:
    if not (match := _TIME.fullmatch(text)):
        raise InputError(f"{where}: '{text}' is not a time. Write seconds, mm:ss or hh:mm:ss.")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _frames(path: Path, column: "pd.Series[str]", edges_s: Edges) -> NDArray[np.int64]:
    if (bad := column.index[~column.str.fullmatch(r"[0-9]{1,12}([.,]00?)?")]).size:
        raise InputError(
            f"{path}, row {bad[0]}: '{column[bad[0]]}' is not a frame number. Write digits only."
        )
    frames = np.asarray(column.str.replace(",", ".").astype(float), np.int64)
    count = len(edges_s) - 1
    if (late := column.index[frames > count * (1 + END_SLACK_S / edges_s[-1])]).size:
        raise InputError(
            f"{path}, row {late[0]}: frame {column[late[0]]} is past the end of the video, which "
            f"has {count} frames. Is it the right video?",
            Remedy("If so, give the frames a second that the file counts", argument="phase_fps"),
        )
    return frames


def _in_order(
    path: Path, table: pd.DataFrame, edges_s: Edges
) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    frames = _frames(path, table["frame"], edges_s)
    if (again := table.index[pd.Series(frames).duplicated()]).size:
        raise InputError(f"{path}, row {again[0]}: an earlier row has the same frame.")
    order = np.argsort(frames)
    return table.iloc[order], frames[order]


def _rows(
    names: "pd.Series[str]", firsts: NDArray[np.int64], ends: NDArray[np.int64], edges_s: Edges
) -> list[Row]:
    starts_s, ends_s = (edges_s.take(frames, mode="clip").tolist() for frames in (firsts, ends))
    return list(map(Row, names.index.tolist(), names, starts_s, ends_s))
