"""Measures of motion from tables of tracks, by phase, and beside a study's ratings of skill."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from trocar.arguments import as_list
from trocar.dataset import Stretch, procedure_key
from trocar.errors import InputError
from trocar.formats import tracks as track_files
from trocar.formats.outputs import Output
from trocar.formats.phases import MOST_FPS, read_phases_as_named
from trocar.formats.table import write_table
from trocar.formats.video_frames import video_size
from trocar.motion import paths, skill, summary
from trocar.motion.flow import camera_step
from trocar.motion.measures import Windows
from trocar.progress import track
from trocar.protocol.sections import Privacy
from trocar.report.motion import write_skill_report
from trocar.study.opening import StudyLike, use_study
from trocar.video.reader import Video
from trocar.video.recording import Recording
from trocar.workflows.rated_clips import Known, known_procedures
from trocar.workflows.small_frames import small_frames

SMOOTH_S = 0.3
WHOLE, NO_PHASE = "all", "no phase"
_FIRST = "procedure", "phase", "instrument", "duration_s", "path_length"
_PARTNER = "partner", "together_s", "both_moving_s", "speed_correlation"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Motion:
    """`measures` is the table at `path`.

    With a study's ratings there are `correlations` and a `report`.
    """

    measures: pd.DataFrame
    path: Path | None
    notes: list[str]
    correlations: pd.DataFrame | None = None
    report: Path | None = None


def measure_motion(
    tracks: str | Path | Sequence[str | Path],
    output: str | Path | None = None,
    *,
    phases: str | Path | None = None,
    study: StudyLike | None = None,
    fps: float | None = None,
    video: str | Path | None = None,
    smooth_s: float = SMOOTH_S,
    idle_speed: float | None = None,
    min_confidence: float | None = None,
) -> Motion:
    """Measure each point of each track, in tables or folders of them. These are research measures.

    Phases come from the file `phases`, or from the timelines of a `study`, whose ratings of clips
    are then set against the measures. `fps` turns frame numbers into times. The camera's motion is
    taken out if `track_instruments` has left it beside the table, or if the table's `video` is
    given. Paths are smoothed over `smooth_s`. Points below `min_confidence` count as out of view.
    """
    _check_numbers(fps, smooth_s, idle_speed, min_confidence)
    files = [file for each in as_list(tracks) for file in _files(Path(each))]
    inputs = [
        *files,
        *map(track_files.camera_file, files),
        *map(Path, filter(None, (phases, video))),
    ]
    table_at = Output(Path(output).resolve(), named=True, inputs=inputs) if output else None
    if table_at:
        table_at.check()
    rows, cameras = _read(files, fps, Path(video) if video else None, min_confidence)
    procedures = [*cameras]
    known: dict[str, Known] = {}
    if study is not None:
        with use_study(study) as opened:
            protocol, known = opened.protocol, known_procedures(opened, procedures)
    stretches = {name: each.stretches for name, each in known.items()}
    if phases:
        stretches = read_phases_as_named(Path(phases), procedures, fps or _rate_of(rows))
    idle_speed = summary.usual_idle_speed(rows) if idle_speed is None else idle_speed
    found, clips = [], []
    for name in track(procedures, "Measuring"):
        own = summary.paths_of(rows[rows["procedure"] == name], cameras[name], smooth_s)
        common = {"procedure": name, "camera": "removed" if cameras[name] else "not removed"}
        for phase, windows in _windows(stretches.get(name, ())).items():
            found += [
                common | {"phase": phase} | row
                for row in summary.measure_all(own, windows, idle_speed)
            ]
        for clip in known[name].clips if known else ():
            if within := [*summary.measure_all(own, [(clip.start_s, clip.end_s)], idle_speed)]:
                place = {"procedure": clip.procedure, "start_s": clip.start_s}
                measures = skill.of_a_clip(pd.DataFrame(within))
                clips += [
                    place | {"question": q, "rating": r} | measures for q, r in clip.ratings.items()
                ]
    if not found:
        raise InputError(f"{files[0]} has no point that is in view in more than one frame.")
    unit = "the table's own" if "z" in rows else "px"
    table = _in_order(pd.DataFrame(found).assign(unit=unit, idle_speed=idle_speed))
    correlations = skill.against_ratings(pd.DataFrame(clips)) if clips else None
    report = None
    if table_at and correlations is not None:
        page = Output(report := table_at.path.with_suffix(".html"), inputs=inputs)
        write_skill_report(page, protocol, pd.DataFrame(clips), correlations)
    if table_at:
        with table_at.replacing() as draft:
            write_table(draft, table)
    return Motion(table, table_at.path if table_at else None, _notes(table), correlations, report)


def _check_numbers(fps: float | None, *others: float | None) -> None:
    if fps is not None and not 0 < fps <= MOST_FPS:
        raise InputError(f"The frame rate must be above 0 and at most {MOST_FPS}, not {fps}.")
    if any(number is not None and not 0 <= number < math.inf for number in others):
        raise InputError(
            "The smoothing, the idle speed and the least confidence must be 0 or more."
        )


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    if not (found := sorted(source.glob(f"*{track_files.ENDING}"))):
        raise InputError(
            f"{source} has no file that ends in {track_files.ENDING}. Name the tables."
        )
    return found


def _read(
    files: Sequence[Path], fps: float | None, video: Path | None, min_confidence: float | None
) -> tuple[pd.DataFrame, dict[str, paths.Camera | None]]:
    """All rows, and each procedure's camera."""
    recording = Recording([Video(video)], Privacy()) if video else None
    fps = fps or (len(recording) / float(recording.edges_s[-1]) if recording else None)
    tables = []
    cameras: dict[str, paths.Camera | None] = {}
    for file in dict.fromkeys(files):
        tables.append(table := track_files.read_tracks(file, fps, min_confidence))
        own = table["procedure"].unique()
        if twice := {*map(procedure_key, own)} & {*map(procedure_key, cameras)}:
            name = next(name for name in own if procedure_key(name) in twice)
            raise InputError(f"{file} is the second table of '{name}'. Join them, or rename one.")
        beside = track_files.camera_file(file)
        has_camera = beside.is_file() and len(own) == 1 and "z" not in table
        cameras |= dict.fromkeys(
            own, paths.Camera(track_files.read_camera(beside)) if has_camera else None
        )
    if len({"z" in table for table in tables}) > 1:
        raise InputError(
            "Some of these tables have a column z, and the others are in pixels. Their lengths "
            "can't share a unit, so measure the two kinds separately."
        )
    rows = pd.concat(tables, ignore_index=True)
    if video and recording:
        if len(cameras) > 1 or "z" in rows:
            raise InputError("A video goes with the tracks of one procedure, in its own pixels.")
        cameras = dict.fromkeys(cameras, _camera_of(recording, video_size(video)[0]))
    return rows, cameras


def _camera_of(recording: Recording, width: int) -> paths.Camera:
    greys = (
        (f, np.asarray(Image.fromarray(f.pixels).convert("L"))) for f in small_frames(recording)
    )
    steps = [
        (frame.number, frame.time_s, camera_step(before, after, width / after.shape[1]))
        for (_, before), (frame, after) in pairwise(greys)
    ]
    return paths.Camera(track_files.camera_table([(0, 0.0, None), *steps]))


def _rate_of(rows: pd.DataFrame) -> float | None:
    if "frame" not in rows or not (span_s := rows["time_s"].max() - rows["time_s"].min()):
        return None
    return float((rows["frame"].max() - rows["frame"].min()) / span_s) or None


def _windows(stretches: Sequence[Stretch]) -> Mapping[str, Windows]:
    """The time windows of each phase. Stretches of one phase that touch are one window."""
    windows: dict[str, list[tuple[float, float]]] = defaultdict(list)
    edges_s = [
        -math.inf,
        *(at for each in stretches for at in (each.start_s, each.end_s)),
        math.inf,
    ]
    for each in stretches:
        own = windows[each.phase]
        own.append(
            (own.pop()[0] if own and own[-1][1] >= each.start_s else each.start_s, each.end_s)
        )
    between = zip(edges_s[::2], edges_s[1::2], strict=True)
    return windows | {NO_PHASE if stretches else WHOLE: [(a, b) for a, b in between if a < b]}


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    last = *_PARTNER, "camera", "unit", "idle_speed"
    middle = [name for name in table if name not in (*_FIRST, *last)]
    return table.reindex(columns=[*_FIRST, *middle, *last]).round(4)


def _notes(table: pd.DataFrame) -> list[str]:
    notes = []
    if gap_s := table["gap_s"].sum():
        notes.append(f"Gaps, across which nothing is measured: {gap_s:.4g} s over all points.")
    if unknown_s := table["camera_unknown_s"].sum():
        notes.append(
            f"Left out, the camera's motion being unknown: {unknown_s:.4g} s over all points."
        )
    if ((table["camera"] != "removed") & (table["unit"] == "px")).any():
        notes.append(
            "Some tracks come with no video, so their measures include any motion of the camera."
        )
    return notes
