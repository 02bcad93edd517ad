"""What a model says of a picture, and the files that hold what it says of a whole video."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import pandas as pd

from trocar.dataset import Cue, Size
from trocar.formats.documents import write_json
from trocar.formats.files import write_atomically
from trocar.formats.subtitles import as_webvtt
from trocar.formats.table import write_table
from trocar.notices import NOT_A_MEDICAL_DEVICE

FORMAT = 1


@dataclass(frozen=True)
class Detection:
    """An instrument in view. One that was never marked with a tip has no `tip_xy`."""

    instrument: str
    tip_xy: tuple[int, int] | None


@dataclass(frozen=True)
class Instruction:
    """What a model says of one picture.

    A field is None if the run was not trained to predict it, or if the model has `abstained`.

    `confidence` is the chance that the instruction is word for word what a reference would be or,
    from a run with no sentences, that the phase and the instruments are all right.
    """

    source: Path
    instruction: str | None
    confidence: float
    time_s: float | None = None
    phase: str | None = None
    instruments: tuple[Detection, ...] | None = None
    abstained: bool = False
    notice: str = NOT_A_MEDICAL_DEVICE


def cues_of(moments: Sequence[Instruction], end_s: float) -> list[Cue]:
    """A cue for each stretch with one instruction or, from a run with no sentences, one phase."""
    stretches = groupby(moments, key=lambda moment: moment.instruction or moment.phase)
    starts = [(next(group).time_s or 0, text) for text, group in stretches]
    ends_s = [start_s for start_s, _ in starts[1:]] + [end_s]
    return [
        Cue(start_s, until_s, text)
        for (start_s, text), until_s in zip(starts, ends_s, strict=True)
        if text
    ]


def write_timed(
    stem: Path, moments: Sequence[Instruction], size: Size, end_s: float, run: str
) -> None:
    """Write `stem` with .vtt, with .json and, if the run has heads, with .csv. Each names `run`."""
    cues = cues_of(moments, end_s)
    header, _, body = as_webvtt(cues).partition("\n")
    notes = f"NOTE {NOT_A_MEDICAL_DEVICE}\n\nNOTE Written by the run {html.escape(run)}."
    write_atomically(Path(f"{stem}.vtt"), f"{header}\n\n{notes}\n{body}".encode())
    document = {
        "format": FORMAT,
        "notice": NOT_A_MEDICAL_DEVICE,
        "run": run,
        "video": moments[0].source.name,
        "size": size,
        "cues": list(map(asdict, cues)),
        "moments": list(map(plain, moments)),
    }
    write_json(Path(f"{stem}.json"), document)
    if any(moment.phase or moment.instruments is not None for moment in moments):
        table = pd.DataFrame(row for moment in moments for row in _rows(moment))
        write_table(Path(f"{stem}.csv"), table.assign(run=run))


def plain(moment: Instruction) -> dict[str, object]:
    """A moment as a dict, without the fields that all moments of a video share."""
    return {key: value for key, value in asdict(moment).items() if key not in ("source", "notice")}


def _rows(moment: Instruction) -> Iterator[dict[str, object]]:
    """A row for each instrument in view, or a single row if there is none."""
    for seen in moment.instruments or [Detection("", None)]:
        x, y = seen.tip_xy or ("", "")
        yield {
            "time_s": moment.time_s,
            "phase": moment.phase,
            "instrument": seen.instrument,
            "tip_x": x,
            "tip_y": y,
            "abstained": moment.abstained,
        }
