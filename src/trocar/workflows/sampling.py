"""Drawing frames from videos into a study."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trocar.errors import InputError, Remedy
from trocar.formats.run import RunFolder
from trocar.progress import track
from trocar.study.folder import Study
from trocar.study.media import clearing
from trocar.study.media.draws import DrawnPhases, drawn_phases, note_drawn_phases
from trocar.study.media.restoring import lost_frames
from trocar.study.media.sources import VideoFile, frames_from, list_sources
from trocar.study.media.videos import ProcedureVideo, Writes
from trocar.study.opening import StudyLike, use_study
from trocar.video.filter import MIN_CHANGE, Limits
from trocar.video.sampling import PER_PHASE, Doubt, Draw, most_doubtful
from trocar.workflows.phased_videos import phased_videos
from trocar.workflows.recutting import cut_strips, has_items_to_cut, recut, recut_frames, run_passes
from trocar.workflows.videos import VideoPaths, usual_jobs

CANDIDATES = 5
"""With `uncertain`, the model looks at this many frames for each one that is added."""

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
    videos: VideoPaths = (),
    *,
    manifest: str | Path | None = None,
    phases: str | Path | None = None,
    phase_fps: float | None = None,
    per_phase: int | None = None,
    max_motion: float | None = None,
    min_sharpness: float | None = None,
    min_change: float | None = None,
    uncertain: str | Path | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> list[SampledFrame]:
    """Draw `per_phase` usable frames from each phase of each procedure, and add them to the study.

    `videos` are files or folders. Each video is a procedure, unless a `manifest` joins several.
    With neither, all that the study knows are sampled. `phases` is a phase file or a folder of
    them, for procedures whose phases are not marked on their timelines. `phase_fps` is the rate at
    which it counts frames, if that is not the video's.

    The limits are those of `video.measures`; one that is None adapts to the video. The same seed
    draws the same frames, whatever the number of `jobs`, and none is added twice.

    `uncertain` is a run. Five times as many frames are then drawn, and those that its model is
    least sure of are added. This needs the extra `train`.

    Frames that are withheld or lost are cut again. A phase that has been drawn from is drawn from
    again only if `per_phase`, `seed`, a limit or `uncertain` is given.
    """
    settings = per_phase, max_motion, min_sharpness, min_change, uncertain, seed
    asks_for_draw = any(setting is not None for setting in settings)
    limits = Limits(max_motion, min_sharpness, MIN_CHANGE if min_change is None else min_change)
    per_phase = PER_PHASE if per_phase is None else per_phase
    jobs = usual_jobs() if jobs is None else jobs
    _check_numbers(per_phase, jobs, limits)
    doubt = _doubt_of(Path(uncertain)) if uncertain else None
    with use_study(study) as opened:
        if not (videos or manifest or asks_for_draw or phases) and has_items_to_cut(opened):
            recut_frames(opened)
            log.info("The study's frames were cut again, and no new one was drawn.")
            return [each for own in list_sources(opened).values() for each in _listed(opened, own)]
        known = phased_videos(opened, videos, manifest, phases, phase_fps, jobs)
        if left := recut(opened, known, jobs, lost_frames(opened)):
            log.warning(
                "%d frames of other videos lack the crop and privacy masks in force. "
                "Sample those videos again to apply them.",
                left,
            )
        counts = [per_phase if asks_for_draw else _narrow_to_new_phases(each) for each in known]
        wanted = [(each, count) for each, count in zip(known, counts, strict=True) if count]
        _draw(wanted, limits, seed or 0, doubt, jobs)
        cut_strips(known, jobs)
        clearing.rank(opened)
        return [
            frame
            for each, count in zip(known, counts, strict=True)
            for frame in (_account_for(each, count) if count else _listed(opened, each.sources))
        ]


def _narrow_to_new_phases(source: ProcedureVideo) -> int:
    """Keep only the phases that were never sampled, and give the number of frames for each."""
    if (before := drawn_phases(source.study, source.procedure_id)) is None:
        return PER_PHASE
    if new := [each for each in source.stretches or () if each.phase not in before.phases]:
        source.stretches = new
        return before.per_phase
    remedy = Remedy("Draw more", argument="per_phase")
    log.info(InputError(f"{source.procedure} has its frames already.", remedy))
    return 0


def _draw(
    wanted: Sequence[tuple[ProcedureVideo, int]],
    limits: Limits,
    seed: int,
    doubt: Doubt | None,
    jobs: int,
) -> None:
    def draw(source: ProcedureVideo, per_phase: int) -> Writes:
        yield from source.draw(per_phase, limits, seed)
        yield partial(_note, source, per_phase)

    if doubt:
        for source, per_phase in wanted:
            _add_doubtful(source, doubt, per_phase, limits, seed)
            _note(source, per_phase)
    else:
        total = sum(per_phase * len(_phases(source)) for source, per_phase in wanted)
        run_passes("Sampling", [partial(draw, *each) for each in wanted], jobs, total)


def _note(source: ProcedureVideo, per_phase: int) -> None:
    if source.drawn:
        drawn = DrawnPhases(per_phase, frozenset(_phases(source)))
        note_drawn_phases(source.study, source.procedure_id, drawn)


def _check_numbers(per_phase: int, jobs: int, limits: Limits) -> None:
    if per_phase < 1:
        raise InputError(f"At least one frame must be drawn from a phase, not {per_phase}.")
    if jobs < 1:
        raise InputError(f"At least one video must be read at a time, not {jobs}.")
    for name, limit in vars(limits).items():
        if limit is not None and (math.isnan(limit) or limit < 0):
            raise InputError(f"{name} must be 0 or more, not {limit}.")


def _doubt_of(run: Path) -> Doubt:
    """Torch is imported only here, since sampling must work without it."""
    from trocar.models.detect.detector import Detector
    from trocar.workflows.trained_runs import open_run

    finds_things = RunFolder(run).read_setup().kind == "detect"
    return Detector.load(run).doubt if finds_things else open_run(run).doubt


def _add_doubtful(
    source: ProcedureVideo, doubt: Doubt, per_phase: int, limits: Limits, seed: int
) -> None:
    recording, pool = source.recording, CANDIDATES * per_phase
    drawn = Draw(recording, source.stretches, pool, limits, seed, source.excluded()).frames()
    asked = track(drawn, f"Weighing {source.procedure}", pool * len(_phases(source)))
    for index in most_doubtful(asked, doubt, per_phase):
        source.add(index)


def _phases(source: ProcedureVideo) -> list[str | None]:
    if source.stretches is None:
        return [None]
    return list(dict.fromkeys(stretch.phase for stretch in source.stretches))


def _listed(study: Study, sources: Sequence[VideoFile]) -> list[SampledFrame]:
    """The frames that the study has of a procedure, from whichever draw."""
    paths, name = {source.id: source.path for source in sources}, sources[0].procedure
    return [
        SampledFrame(f.image, name, f.phase, f.source_index or 0, f.time_s or 0, paths[f.source_id])
        for f in sorted(frames_from(study, sources), key=lambda frame: frame.time_s or 0)
        if f.source_id and not f.video and f.image.is_file()
    ]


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
