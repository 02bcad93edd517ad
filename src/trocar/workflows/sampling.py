"""Drawing frames from videos into a study."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trocar.errors import InputError
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg
from trocar.formats.phases import read_phases
from trocar.progress import track
from trocar.study.folder import Study
from trocar.study.frames import add_sampled, add_source
from trocar.video.contact_sheet import contact_sheet
from trocar.video.picture import upright
from trocar.video.reader import Video
from trocar.video.sampling import Draw, draw_frames

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SampledFrame:
    path: Path
    procedure: str
    phase: str | None
    index: int
    time_s: float


def sample_frames(
    study: str | Path,
    videos: Sequence[str | Path],
    *,
    phases: str | Path | None = None,
    per_phase: int = 10,
    max_motion: float | None = None,
    seed: int = 0,
) -> list[SampledFrame]:
    """Draw `per_phase` steady frames from each phase of each video, and add them to the study.

    Each video is a procedure, named after its file. `max_motion` is in percent of the frame's
    diagonal a second, and by default adapts to the video. The same seed draws the same frames,
    and a frame that the study has is not added again.
    """
    if per_phase < 1:
        raise InputError(f"At least one frame must be drawn from a phase, not {per_phase}.")
    with Study(Path(study)) as opened:
        by_name = _open_videos([Path(video) for video in videos])
        durations_s = {name: video.duration_s for name, video in by_name.items()}
        stretches = read_phases(Path(phases), opened.protocol.phases, durations_s) if phases else {}
        sampled = []
        for name, video in by_name.items():
            draw = draw_frames(video, stretches.get(name), per_phase, seed, max_motion)
            sampled += _store(opened, video, draw)
            _account_for(opened, name, draw, per_phase)
        return sampled


def _open_videos(paths: list[Path]) -> dict[str, Video]:
    for name, count in Counter(path.stem for path in set(paths)).items():
        if count > 1:
            raise InputError(f"{count} videos are called '{name}'. Give each its own name.")
    return {path.stem: Video(path) for path in paths}


def _store(study: Study, video: Video, draw: Draw) -> list[SampledFrame]:
    source = add_source(study, video.path, video.path.stem)
    phase_of = {kept.index: phase.phase for phase in draw.phases for kept in phase.kept}
    sampled = []
    for index, decoded in track(video.frames(phase_of), "Storing frames", len(phase_of)):
        time_s, phase = round(float(video.times_s[index]), 6), phase_of[index]
        frame = add_sampled(
            study, source, index, time_s, phase, upright(decoded, video.pixel_aspect)
        )
        sampled.append(
            SampledFrame(study.image_path(frame), source.procedure.name, phase, index, time_s)
        )
    return sampled


def _account_for(study: Study, name: str, draw: Draw, per_phase: int) -> None:
    """Say what was kept and dropped, and write the contact sheet that shows it."""
    sheet = study.folder / "contact-sheets" / f"{name}.jpg"
    write_atomically(sheet, encode_jpeg(contact_sheet(draw), quality=85))
    kept = sum(len(phase.kept) for phase in draw.phases)
    reasons = Counter(reason for phase in draw.phases for _, reason in phase.dropped)
    dropped = ", ".join(f"{count} for {reason}" for reason, count in reasons.items()) or "none"
    log.info("%s: kept %d frames, dropped %s. See %s", name, kept, dropped, sheet)
    for phase in draw.phases:
        if len(phase.kept) < per_phase:
            where = f"'{phase.phase}' of {name}" if phase.phase else name
            log.warning("Only %d of %d usable frames in %s.", len(phase.kept), per_phase, where)
