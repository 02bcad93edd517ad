"""A page that plays a video with a model's instructions, or its tracks. It needs no server."""

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from urllib.request import pathname2url

import pandas as pd

from trocar.dataset import Size
from trocar.formats.files import write_atomically
from trocar.formats.instructions import Instruction, cues_of, plain
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.report.overlay import SILENCE
from trocar.report.page import TEMPLATES


def write_player(
    path: Path,
    video: Path,
    moments: Sequence[Instruction],
    size: Size,
    end_s: float,
    notice: str,
    run: str = "",
) -> Path:
    """The page holds the answers, and finds `video` by a relative path. `notice` is the study's."""
    _write(
        path,
        "player",
        notice,
        title=moments[0].source.name,
        run=run,
        silence=SILENCE,
        video=pathname2url(os.path.relpath(video.resolve(), path.resolve().parent)),
        size=size,
        cues=cues_of(moments, end_s),
        moments=list(map(plain, moments)),
    )
    return path


def write_trails(
    path: Path, video: str, title: str, rows: pd.DataFrame, size: Size, notice: str, run: str
) -> None:
    """`video` is the name of a file beside the page, and `rows` are its table of tracks."""
    trails = [
        {
            "track": int(own["track"].iloc[0]),
            "instrument": own["instrument"].iloc[0],
            "keypoint": own["keypoint"].iloc[0],
        }
        | {
            name: own[name].round(3 if name == "time_s" else 1).tolist()
            for name in ("frame", "time_s", "x", "y")
        }
        for _, own in rows.groupby(["track", "keypoint"], sort=False)
    ]
    spans = rows.groupby(["track", "instrument"])["time_s"].agg(["min", "max"]).reset_index()
    shown = {"title": title, "run": run, "video": pathname2url(video), "size": size}
    _write(path, "trails", notice, **shown, trails=trails, spans=spans.to_dict("records"))


def _write(path: Path, name: str, notice: str, **values: object) -> None:
    script = files("trocar.report").joinpath(f"templates/{name}.js").read_text(encoding="utf-8")
    html = TEMPLATES.get_template(f"{name}.html").render(
        values,
        notices=[NOT_A_MEDICAL_DEVICE, *[f"Of the training data: {notice}"] * bool(notice)],
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_atomically(path, html.encode(errors="replace"))
