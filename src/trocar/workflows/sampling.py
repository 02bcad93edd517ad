"""Drawing frames from videos into a study."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trocar.errors import InputError
from trocar.formats.phases import read_phases
from trocar.formats.videos import find_procedures, no_videos_named
from trocar.progress import track
from trocar.study.folder import Study
from trocar.study.media import clearing
from trocar.study.media.restoring import lost_frames
from trocar.study.media.sources import list_sources, source_file
from trocar.study.media.timeline_edits import take_phases
from trocar.study.media.videos import ProcedureVideo
from trocar.study.opening import StudyLike, use_study
from trocar.video.filter import MIN_CHANGE, Limits
from trocar.video.sampling import Doubt, Draw, most_doubtful
from trocar.workflows.recutting import cut_strips, recut, run_passes
from trocar.workflows.videos import read_videos, register, usual_jobs

CANDIDATES = 5
"""Frames that a model is asked about, for each that is added."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SampledFrame:
    """`index` counts the frames of the file `video`. `time_s` runs across a procedure's files."""

    path: Path
    procedure: str
    phase: str | None
    index: int
    time_s: float
    video: Path


def sample_frames(
    study: StudyLike,
    videos: Sequence[str | Path] = (),
    *,
    manifest: str | Path | None = None,
    phases: str | Path | None = None,
    per_phase: int = 10,
    max_motion: float | None = None,
    min_sharpness: float | None = None,
    min_change: float = MIN_CHANGE,
    uncertain: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> list[SampledFrame]:
    """Draw `per_phase` usable frames from each phase of each procedure, and add them to the study.

    `videos` are files or folders. Each video is a procedure, unless a `manifest` joins several.
    With neither, all that the study knows are sampled. `phases` is a phase file or a folder of
    them, for procedures whose phases are not marked on their timelines.

    The limits are those of `video.measures`; one that is None adapts to the video. The same seed
    draws the same frames, whatever the number of `jobs`, and none is added twice.

    `uncertain` is a run. Five times as many frames are then drawn, and those that its model is
    least sure of are added. This needs the extra `train`.
    """
    limits = Limits(max_motion, min_sharpness, min_change)
    jobs = usual_jobs() if jobs is None else jobs
    _check_numbers(per_phase, jobs, limits)
    doubt = _doubt_of(Path(uncertain)) if uncertain else None
    with use_study(study) as opened:
        if videos or manifest:
            files = find_procedures(map(Path, videos), Path(manifest) if manifest else None)
        else:
            files = _known_files(opened)
        known = _register(opened, files, Path(phases) if phases else None, bool(manifest), jobs)
        if left := recut(opened, known, jobs, lost_frames(opened)):
            log.warning(
                "%d frames of other videos lack the crop and privacy masks in force. "
                "Sample those videos again to apply them.",
                left,
            )
        if doubt:
            for each in known:
                _add_doubtful(each, doubt, per_phase, limits, seed)
        else:
            draws = [partial(each.draw, per_phase, limits, seed) for each in known]
            run_passes(
                "Sampling", draws, jobs, sum(per_phase * len(_phases(each)) for each in known)
            )
        cut_strips(known, jobs)
        clearing.rank(opened)
        return [frame for each in known for frame in _account_for(each, per_phase)]


def _check_numbers(per_phase: int, jobs: int, limits: Limits) -> None:
    if per_phase < 1:
        raise InputError(f"At least one frame must be drawn from a phase, not {per_phase}.")
    if jobs < 1:
        raise InputError(f"At least one video must be read at a time, not {jobs}.")
    for name, limit in vars(limits).items():
        if limit is not None and (math.isnan(limit) or limit < 0):
            raise InputError(f"{name} must be 0 or more, not {limit}.")


def _doubt_of(run: Path) -> Doubt:
    """It imports torch only now, since sampling must work without."""
    from trocar.models.instruct.trained_run import TrainedRun

    return TrainedRun(run).doubt


def _add_doubtful(
    source: ProcedureVideo, doubt: Doubt, per_phase: int, limits: Limits, seed: int
) -> None:
    recording, pool = source.recording, CANDIDATES * per_phase
    drawn = Draw(recording, source.stretches, pool, limits, seed, source.excluded()).frames()
    asked = track(drawn, f"Weighing {source.procedure}", pool * len(_phases(source)))
    for index in most_doubtful(asked, doubt, per_phase):
        source.add(index)


def _register(
    study: Study, files: dict[str, list[Path]], phases: Path | None, rename: bool, jobs: int
) -> list[ProcedureVideo]:
    """Open every video and check the phases, before anything is stored."""
    readings = read_videos(files, jobs)
    edges_s = {name: reading.recording.edges_s for name, reading in readings.items()}
    from_file = read_phases(phases, study.protocol, edges_s) if phases else {}
    known = register(study, readings, rename)
    for name, each in known.items():
        if (timeline := each.timeline()).marked:
            each.stretches = timeline.stretches
            if from_file.get(name, each.stretches) != each.stretches:
                log.warning("%s: the phases on its timeline are used, and not the file's.", name)
        elif name in from_file:
            each.stretches = from_file[name]
            take_phases(study, each.procedure_id, from_file[name])
        else:
            each.stretches = timeline.stretches or None
    return list(known.values())


def _known_files(study: Study) -> dict[str, list[Path]]:
    if not (known := list_sources(study)):
        raise no_videos_named()
    return {own[0].procedure: [source_file(each) for each in own] for own in known.values()}


def _phases(source: ProcedureVideo) -> list[str | None]:
    if source.stretches is None:
        return [None]
    return list(dict.fromkeys(stretch.phase for stretch in source.stretches))


def _account_for(source: ProcedureVideo, per_phase: int) -> list[SampledFrame]:
    """List what was drawn, and warn of each phase that is short."""
    name, recording = source.procedure, source.recording
    sampled = []
    for index, frame in sorted(source.drawn.items()):
        part, within = recording.locate(index)
        path, video = frame.image, recording.parts[part].path.resolve()
        phase = None if source.stretches is None else frame.phase
        time_s = round(float(recording.edges_s[index]), 6)
        sampled.append(SampledFrame(path, name, phase, within, time_s, video))
    counts = Counter(frame.phase for frame in sampled)
    for phase in _phases(source):
        if counts[phase] < per_phase:
            where = f"'{phase}' of {name}" if phase else name
            log.warning("Only %d of %d usable frames in %s.", counts[phase], per_phase, where)
    if not _phases(source):
        log.warning(
            "No frames of %s: it has no phase, or only those that study.toml ignores.", name
        )
    return sampled
