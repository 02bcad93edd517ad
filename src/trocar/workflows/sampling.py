"""Drawing frames from videos into a study."""

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from trocar.errors import InputError
from trocar.formats.phases import read_phases
from trocar.formats.videos import find_procedures
from trocar.progress import track
from trocar.study.folder import Study
from trocar.study.frames import check_crop, outdated_frames
from trocar.study.sources import Part, add_sources, fingerprint
from trocar.video.filter import MIN_CHANGE, Limits
from trocar.video.parallel import run_ahead
from trocar.video.reader import Video
from trocar.video.recording import Recording
from trocar.workflows.footage import Footage, Writes

MOST_JOBS = 8
"""By default. Each job holds a few dozen decoded frames."""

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
    study: str | Path,
    videos: Sequence[str | Path] = (),
    *,
    manifest: str | Path | None = None,
    phases: str | Path | None = None,
    per_phase: int = 10,
    max_motion: float | None = None,
    min_sharpness: float | None = None,
    min_change: float = MIN_CHANGE,
    seed: int = 0,
    jobs: int | None = None,
) -> list[SampledFrame]:
    """Draw `per_phase` usable frames from each phase of each procedure, and add them to the study.

    `videos` are files or folders. Each video is a procedure, unless a `manifest` joins several.
    `phases` is a phase file or a folder of them. The limits are those of `video.measures`; one that
    is None adapts to the video. The same seed draws the same frames, whatever the number of `jobs`,
    and a frame that the study has is not added again.
    """
    limits = Limits(max_motion, min_sharpness, min_change)
    jobs = min(os.cpu_count() or 1, MOST_JOBS) if jobs is None else jobs
    _check_numbers(per_phase, jobs, limits)
    files = find_procedures(map(Path, videos), Path(manifest) if manifest else None)
    with Study(Path(study)) as opened:
        footage = _register(opened, files, Path(phases) if phases else None, bool(manifest), jobs)
        _follow_privacy(opened, footage, jobs)
        draws = [partial(each.draw, per_phase, limits, seed) for each in footage]
        _run("Sampling", draws, jobs, sum(per_phase * len(_phases(each)) for each in footage))
        if opened.protocol.context.enabled:
            total = sum(len(each.drawn) for each in footage)
            _run("Cutting clips", [each.cut_clips for each in footage], jobs, total)
        return [frame for each in footage for frame in _account_for(each, per_phase)]


def _check_numbers(per_phase: int, jobs: int, limits: Limits) -> None:
    if per_phase < 1:
        raise InputError(f"At least one frame must be drawn from a phase, not {per_phase}.")
    if jobs < 1:
        raise InputError(f"At least one video must be read at a time, not {jobs}.")
    for name, limit in vars(limits).items():
        if limit is not None and (math.isnan(limit) or limit < 0):
            raise InputError(f"{name} must be 0 or more, not {limit}.")


def _register(
    study: Study, files: dict[str, list[Path]], phases: Path | None, rename: bool, jobs: int
) -> list[Footage]:
    """Open every video and check the phases, before anything is stored."""
    paths = list(chain(*files.values()))
    with ThreadPoolExecutor(jobs) as pool:
        opened = track(pool.map(Video, paths), "Indexing videos", len(paths))
        videos = {video.path: video for video in opened}
    fingerprints = {path: fingerprint(path) for path in paths}
    recordings = {
        name: Recording([videos[path] for path in of_name], study.protocol.privacy)
        for name, of_name in _without_copies(files, fingerprints).items()
    }
    edges_s = {name: recording.edges_s for name, recording in recordings.items()}
    stretches = read_phases(phases, study.protocol, edges_s) if phases else {}
    footage = []
    for name, recording in recordings.items():
        starts_s = zip(files[name], recording.starts_s.tolist(), strict=False)
        parts = [Part(path, fingerprints[path], start_s) for path, start_s in starts_s]
        sources = add_sources(study, name, parts, rename=rename)
        footage.append(Footage(study, recording, sources, stretches.get(name)))
    return footage


def _without_copies(
    files: dict[str, list[Path]], fingerprints: dict[Path, str]
) -> dict[str, list[Path]]:
    """One patient under two names could land in both training and test."""
    firsts: dict[str, Path] = {}
    kept = dict(files)
    for name, paths in files.items():
        for path in paths:
            if (first := firsts.setdefault(fingerprints[path], path)) == path:
                continue
            if len(paths) > 1:
                raise InputError(f"{path} is a copy of {first}. Take one out of the manifest.")
            log.warning("%s is a copy of %s, and is passed over.", path, first)
            del kept[name]
    return kept


def _follow_privacy(study: Study, footage: list[Footage], jobs: int) -> None:
    """A mask is often added after a look at the first frames. Those frames must get it too."""
    if not (outdated := outdated_frames(study)):
        return
    check_crop(study, outdated)
    cuts = [partial(each.cut_again, outdated) for each in footage]
    _run("Applying the new crop and masks", cuts, jobs, len(outdated))
    if left := outdated_frames(study):
        log.warning(
            "%d frames of other videos lack the crop and masks that study.toml now has. "
            "Sample those videos again to apply them.",
            len(left),
        )


def _run(description: str, passes: Sequence[Callable[[], Writes]], jobs: int, total: int) -> None:
    with run_ahead(passes, jobs) as writes:
        for write in track(chain.from_iterable(writes), description, total):
            write()


def _phases(footage: Footage) -> list[str | None]:
    if footage.stretches is None:
        return [None]
    return list(dict.fromkeys(stretch.phase for stretch in footage.stretches))


def _account_for(footage: Footage, per_phase: int) -> list[SampledFrame]:
    """List what was drawn, and warn of each phase that is short."""
    name, recording = footage.procedure.name, footage.recording
    sampled = []
    for index, frame in sorted(footage.drawn.items()):
        part, within = recording.locate(index)
        path, video = footage.study.image_path(frame), recording.parts[part].path.resolve()
        phase = None if footage.stretches is None else frame.phase
        time_s = round(float(recording.edges_s[index]), 6)
        sampled.append(SampledFrame(path, name, phase, within, time_s, video))
    counts = Counter(frame.phase for frame in sampled)
    for phase in _phases(footage):
        if counts[phase] < per_phase:
            where = f"'{phase}' of {name}" if phase else name
            log.warning("Only %d of %d usable frames in %s.", counts[phase], per_phase, where)
    if not _phases(footage):
        log.warning("No frames of %s: study.toml ignores every phase that it has.", name)
    return sampled
