"""Tables of tracks: with a row for each point, or DeepLabCut's with a row for each frame."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from trocar.dataset import procedure_key
from trocar.errors import InputError, Remedy
from trocar.formats.cells import read_cells
from trocar.formats.spellings import id_key, spelt_as
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    marks_missing,
    numbers,
    read_table,
    require_filled,
    write_table,
)
from trocar.motion.flow import CameraStep
from trocar.protocol.fields import plain_name

ENDING = ".tracks.csv"
LEAST_LIKELIHOOD = 0.6
"""DeepLabCut places every point in every frame, and by default plots none that is less likely."""

_REQUIRED = {
    "instrument": ("instrument", "tool", "class", "label"),
    "x": ("x", "x px"),
    "y": ("y", "y px"),
}
_OPTIONAL = {
    "frame": ("frame", "frame number", "frame index", "frame id"),
    "time_s": ("time_s", "time", "seconds", "t"),
    "z": ("z",),
    "procedure": PROCEDURE_HEADINGS,
    "track": ("track", "track id"),
    "keypoint": ("keypoint", "landmark", "bodypart"),
    "confidence": ("confidence", "likelihood", "score"),
}
_NAMES = ["procedure", "instrument", "track", "keypoint"]
_NUMBERS = "frame", "time_s", "x", "y", "z", "confidence"
_CAMERA = "time_s", "turn_real", "turn_imaginary", "shift_x", "shift_y"


def read_tracks(path: Path, fps: float | None, min_confidence: float | None) -> pd.DataFrame:
    """Read a table with the columns `_NAMES`, `time_s`, `x` and `y`, and maybe `frame` and `z`.

    A point out of view has NaN.
    """
    cells = read_cells(path, lambda row: (int(plain_name("".join(row[:1])) == "bodyparts"),))
    if is_deeplabcut := not cells.empty and plain_name(cells.columns[0]) == "bodyparts":
        table = _from_deeplabcut(path)
    else:
        table = read_table(path, _REQUIRED, _OPTIONAL)
    if "frame" not in table and "time_s" not in table:
        raise InputError(f"{path} needs a column 'frame' or 'time_s'.")
    require_filled(table, ["instrument", "time_s" if "time_s" in table else "frame"], path)
    table = table.assign(
        **{name: _numbers(table[name], path) for name in _NUMBERS if name in table}
    )
    least = LEAST_LIKELIHOOD * is_deeplabcut if min_confidence is None else min_confidence
    if "confidence" in table:
        table.loc[table["confidence"] < least, ["x", "y"]] = np.nan
    if "time_s" not in table:
        if fps is None:
            raise InputError(
                f"{path} counts frames, and gives no times.",
                Remedy("Give its frames a second", argument="fps"),
            )
        table["time_s"] = table["frame"] / fps
    names = {name: spelt_as(table[name], (), id_key) if name in table else "" for name in _NAMES}
    table = table.assign(**names)
    table["procedure"] = spelt_as(
        table["procedure"].replace("", procedure_of(path)),
        (),
        lambda name: procedure_key(str(name)),
    )
    return _without_repeats(_with_depth_or_none(table, path), path)


def procedure_of(path: Path) -> str:
    """`case1.tracks.csv` is of `case1`, and so is DeepLabCut's `case1DLC_resnet50.csv`."""
    return re.sub(r"\.tracks$|DLC_.*", "", path.stem) or path.stem


def camera_file(tracks: Path) -> Path:
    return tracks.with_name(f"{procedure_of(tracks)}.camera.csv")


def camera_table(steps: Iterable[tuple[int, float, CameraStep | None]]) -> pd.DataFrame:
    rows = [
        (frame, time_s, *((s.turn, s.shift) if s else (np.nan, np.nan)))
        for frame, time_s, s in steps
    ]
    return pd.DataFrame(rows, columns=["frame", "time_s", "turn", "shift"])


def write_camera(path: Path, steps: pd.DataFrame) -> None:
    turns, shifts = (
        np.where(steps[n].isna(), complex(np.nan, np.nan), steps[n].to_numpy(complex))
        for n in ("turn", "shift")
    )
    cells = steps["time_s"], turns.real, turns.imag, shifts.real, shifts.imag
    write_table(
        path,
        pd.DataFrame({"frame": steps["frame"], **dict(zip(_CAMERA, cells, strict=True))}).round(6),
    )


def read_camera(path: Path) -> pd.DataFrame:
    table = read_table(path, {name: (name,) for name in _CAMERA})
    require_filled(table, ["time_s"], path)
    time_s, real, imaginary, x, y = (_numbers(table[name], path) for name in _CAMERA)
    steps = {"time_s": time_s, "turn": real + 1j * imaginary, "shift": x + 1j * y}
    return pd.DataFrame(steps).sort_values("time_s")


def _numbers(column: "pd.Series[str]", path: Path) -> "pd.Series[float]":
    return numbers(column[~marks_missing(column)], path).reindex(column.index)


def _from_deeplabcut(path: Path) -> pd.DataFrame:
    """Its header has the rows scorer, bodyparts and coords, and maybe individuals."""
    cells = read_cells(
        path, lambda row: (int(plain_name("".join(row[:1])) in ("individuals", "bodyparts")),)
    )
    cells = cells.set_axis(range(cells.shape[1]), axis=1).apply(lambda column: column.str.strip())
    kinds = cells[0].map(plain_name)
    head = {
        kind: cells[kinds == kind].iloc[0]
        for kind in ("individuals", "bodyparts", "coords")
        if (kinds == kind).any()
    }
    if "coords" not in head:
        raise InputError(f"{path} has DeepLabCut's row 'bodyparts', but not its row 'coords'.")
    body = cells[~kinds.isin([*head]) & (cells != "").any(axis=1)]
    points: dict[tuple[str, str], dict[str, object]] = {}
    for column in cells.columns[1:]:
        part, coordinate = head["bodyparts"][column], head["coords"][column].lower()
        owner = head["individuals"][column] if "individuals" in head else part
        if name := {"x": "x", "y": "y", "z": "z", "likelihood": "confidence"}.get(coordinate):
            points.setdefault((owner, part), {})[name] = body[column]
    if body.empty or not points or not all({"x", "y"} <= own.keys() for own in points.values()):
        raise InputError(f"{path} needs rows of frames, with an x and a y for every body part.")
    parts = (
        pd.DataFrame({"frame": body[0], "instrument": o, "keypoint": k, **own})
        for (o, k), own in points.items()
    )
    return pd.concat(parts, ignore_index=True).fillna("")


def _with_depth_or_none(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """An empty column `z` counts as none. Otherwise every instrument needs it."""
    if "z" not in table or table["z"].isna().all():
        return table.drop(columns="z", errors="ignore")
    counts = table.groupby("instrument")[["x", "z"]].count()
    if flat := counts.index[(counts["x"] > 0) & (counts["z"] == 0)].tolist():
        raise InputError(
            f"{path} gives z for some instruments, but not for '{flat[0]}'. Fill it in, or remove "
            "that column."
        )
    return table


def _without_repeats(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    keys = [*_NAMES, "time_s"]
    table = table.drop_duplicates([*keys, "x", "y"])
    if (twice := table.duplicated(keys)).any():
        row = table[twice].iloc[0]
        raise InputError(
            f"{path} has '{row['instrument']}' in two places at {row['time_s']:g} s. Tell them "
            "apart in a column 'track', 'keypoint' or 'procedure'."
        )
    return table
