"""Cutting clips from videos into a study."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trocar.errors import Action, InputError, Remedy, TrocarError
from trocar.protocol import Protocol
from trocar.protocol.tasks import ItemType
from trocar.study.media import clearing, sampled_clips
from trocar.study.media.frames import Frame, list_frames
from trocar.study.media.sampled_clips import ClipDraw
from trocar.study.media.videos import ProcedureVideo
from trocar.study.media.visibility import BARRED, cut_of
from trocar.study.opening import StudyLike, use_study
from trocar.video.clip_sampling import Times, draw_cuts, free_parts, seconds_in
from trocar.video.clips import LONGEST_S, Cut, DamagedVideoError
from trocar.workflows.phased_videos import phased_videos
from trocar.workflows.recutting import has_items_to_cut, recut_frames
from trocar.workflows.videos import VideoPaths, usual_jobs

SHORTEST_S = 1
"""A part of a phase that is shorter than this, such as beside a hidden stretch, gives no clip."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SampledClip:
    """`path` is its MP4. It starts at `time_s`, which runs across a procedure's files."""

    path: Path
    procedure: str
    phase: str | None
    time_s: float
    duration_s: float


def sample_clips(
    study: StudyLike,
    videos: VideoPaths = (),
    *,
    manifest: str | Path | None = None,
    phases: str | Path | None = None,
    phase_fps: float | None = None,
    clips_per_phase: int | None = None,
    clip_seconds: float | None = None,
    whole_phases: bool = False,
    seed: int = 0,
) -> list[SampledClip]:
    """Give each phase of each procedure `clips_per_phase` random clips of `clip_seconds`.

    A phase's existing clips of that length count toward the number, and none overlaps another. With
    `whole_phases`, each unbroken stretch of a phase is one clip instead. A setting that is not
    given keeps its value from the last call, and starts as 3 clips of 30 s. The other arguments are
    as for `sample_frames`.
    """
    _check(clips_per_phase, clip_seconds, whole_phases)
    asks_for_draw = any((videos, manifest, phases, clips_per_phase, clip_seconds, whole_phases))
    with use_study(study) as opened:
        require_clip_task(opened.protocol)
        if not asks_for_draw and has_items_to_cut(opened):
            recut_frames(opened)
            log.info("The study's clips were cut again, and no new one was drawn.")
            return [
                _described(item) for item in list_frames(opened) if item.video and item.source_id
            ]
        known = phased_videos(opened, videos, manifest, phases, phase_fps, usual_jobs())
        draw = sampled_clips.settle_draw(opened, clips_per_phase, clip_seconds, whole=whole_phases)
        clips = [clip for video in known for clip in _sample(video, draw, seed)]
        clearing.rank(opened)
        return clips


def cut_clips(study: StudyLike, clips: Sequence[int]) -> None:
    """Cut the video files of these clips, by id, unless they have been cut already."""
    with use_study(study) as opened:
        for procedure_id, waiting in sampled_clips.uncut_clips(opened).items():
            for clip in (clip for clip in waiting if clip.id in clips):
                sampled_clips.cut_again(ProcedureVideo.open(opened, procedure_id), clip)


def require_clip_task(protocol: Protocol) -> None:
    if ItemType.CLIP not in protocol.item_types:
        raise InputError(
            'study.toml asks nothing about clips: no task has item_type = "clip".',
            Remedy("Add such a task. Or, to draw frames from a video, add it", Action.ADD_VIDEOS),
        )


def _check(per_phase: int | None, seconds: float | None, whole: bool) -> None:
    if whole and (per_phase is not None or seconds is not None):
        raise InputError("A whole phase is one clip of its own length. Give no number or length.")
    if per_phase is not None and per_phase < 1:
        raise InputError(f"At least one clip must be cut from a phase, not {per_phase}.")
    if seconds is not None and not 0 < seconds <= LONGEST_S:
        raise InputError(f"A clip lasts more than 0 and at most {LONGEST_S} s, not {seconds:g}.")


def _sample(video: ProcedureVideo, draw: ClipDraw, seed: int) -> Iterator[SampledClip]:
    sampled_clips.cut_missing(video)
    if not (by_phase := _times_by_phase(video)):
        log.warning(
            "No clips of %s: it has no phase, or only those that study.toml ignores.",
            video.procedure,
        )
    for phase, times_s in by_phase.items():
        where = f"'{phase}' of {video.procedure}" if phase else video.procedure
        if draw.whole:
            cuts = list(_whole(video, times_s, where))
        else:
            rng = np.random.default_rng([seed, zlib.crc32(where.encode())])
            cuts = _topped_up(video, times_s, where, draw, rng)
        for cut in cuts:
            try:
                clip = sampled_clips.add_clip(video, cut)
            except DamagedVideoError as error:
                log.warning("%s A clip of %s is left out.", error, where)
            else:
                yield _described(clip)


def _times_by_phase(video: ProcedureVideo) -> dict[str | None, list[Times]]:
    if video.stretches is None:
        return {None: [(0, float(video.recording.edges_s[-1]))]}
    by_phase: dict[str | None, list[Times]] = {}
    for stretch in video.stretches:
        by_phase.setdefault(stretch.phase, []).append((stretch.start_s, stretch.end_s))
    return by_phase


def _whole(video: ProcedureVideo, times_s: list[Times], where: str) -> Iterator[Cut]:
    recording = video.recording
    parts = free_parts(recording, times_s, sampled_clips.hidden_s(video))
    if parts != free_parts(recording, times_s, ()):
        log.warning("Some of %s is excluded or refused, so only the rest of it is cut.", where)
    for part in parts:
        if seconds_in(recording, part) < SHORTEST_S:
            log.warning("A stretch of %s lasts under %d s, and is left out.", where, SHORTEST_S)
            continue
        try:
            yield Cut.of(recording, part)
        except InputError:
            cause = (
                f"A stretch of {where} lasts {seconds_in(recording, part):.0f} s, and is left out: "
                f"a clip lasts {LONGEST_S} s at most."
            )
            advice = "Mark its clips on the timeline, or draw shorter ones"
            log.warning(TrocarError(cause, Remedy(advice, argument="clip_seconds")))


def _topped_up(
    video: ProcedureVideo,
    times_s: list[Times],
    where: str,
    draw: ClipDraw,
    rng: np.random.Generator,
) -> list[Cut]:
    """The phase's clips of this length, and new ones in place of those that it lacks."""
    recording, hidden_s = video.recording, sampled_clips.hidden_s(video)
    stored = sampled_clips.clips_of(video.study, video.procedure_id)
    cuts = (cut_of(clip) for clip in stored if clip.clearance not in BARRED)
    alike = [cut for cut in cuts if cut.frames == max(1, round(draw.seconds * cut.rate))]
    has = [cut for cut in alike if any(start <= cut.moment_s(0) < end for start, end in times_s)]
    parts = free_parts(recording, times_s, [*hidden_s, *((c.start_s, c.end_s) for c in alike)])
    has += draw_cuts(recording, parts, draw.seconds, max(0, draw.per_phase - len(has)), rng)
    if len(has) < draw.per_phase:
        usable_s = sum(seconds_in(recording, p) for p in free_parts(recording, times_s, hidden_s))
        cause = (
            f"Only {len(has)} of {draw.per_phase} clips of {draw.seconds:g} s fit in {where}, of "
            f"which {usable_s:.1f} s may be shown."
        )
        log.warning(TrocarError(cause, Remedy("Draw shorter ones", argument="clip_seconds")))
    return sorted(has, key=lambda cut: cut.start_s)


def _described(clip: Frame) -> SampledClip:
    cut = cut_of(clip)
    path = clip.video or clip.image
    return SampledClip(path, clip.procedure or "", clip.phase, cut.start_s, cut.duration_s)
