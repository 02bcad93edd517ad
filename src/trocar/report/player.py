"""The page that plays a video with a model's instructions. It needs no server."""

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from urllib.request import pathname2url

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
    script = files("trocar.report").joinpath("templates/player.js").read_text(encoding="utf-8")
    html = TEMPLATES.get_template("player.html").render(
        title=moments[0].source.name,
        notices=[NOT_A_MEDICAL_DEVICE, *[f"Of the training data: {notice}"] * bool(notice)],
        run=run,
        silence=SILENCE,
        video=pathname2url(os.path.relpath(video.resolve(), path.resolve().parent)),
        size=size,
        cues=cues_of(moments, end_s),
        moments=list(map(plain, moments)),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_atomically(path, html.encode(errors="replace"))
    return path
