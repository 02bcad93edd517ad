"""Making a lab's videos known to a study, for their timelines and for sampling."""

import logging
import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from trocar.arguments import as_list
from trocar.errors import InputError, Remedy
from trocar.formats.videos import find_procedures, listed_files
from trocar.progress import track
from trocar.protocol.sections import Privacy
from trocar.study.folder import Study
from trocar.study.media import purging
from trocar.study.media.previews import Preview
from trocar.study.media.sources import Part, add_sources, fingerprint, list_sources, not_as_played
from trocar.study.media.videos import ProcedureVideo
from trocar.study.opening import StudyLike, use_study
from trocar.video.continuity import continuations
from trocar.video.reader import Video, read_parts
from trocar.video.recording import Recording

MOST_JOBS = 8
"""The most videos that are read at once by default. Each holds a few dozen decoded frames."""
MOST_NAMED = 8

VideoPaths = str | Path | Sequence[str | Path]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AddedVideo:
    """`page` is the path of its timeline on the study's server.

    `proxy` is always true: the page plays a small copy of the video, and never the file itself.
    """

    procedure: str
    frames: int
    duration_s: float
    proxy: bool
    page: str


@dataclass(frozen=True)
class OpenedVideo:
    """A procedure's files, opened and not yet stored."""

    recording: Recording
    parts: list[Part]


def add_videos(
    study: StudyLike, videos: VideoPaths = (), *, manifest: str | Path | None = None
) -> list[AddedVideo]:
    """Give each procedure a timeline page, and make the proxies that browsers will need.

    `videos` and `manifest` are as for `sample_frames`. The study notes where the files are and
    does not copy them. Adding one again, after it has moved, tells the study its new place.
    """
    with use_study(study) as opened:
        readings = read_named_videos(opened, videos, manifest, usual_jobs())
        return [_prepare(each) for each in register(opened, readings, bool(manifest)).values()]


def prepare_video(study: StudyLike, procedure_id: int) -> AddedVideo:
    """Make what the timeline page of a known procedure still lacks."""
    with use_study(study) as opened:
        return _prepare(ProcedureVideo.open(opened, procedure_id))


def usual_jobs() -> int:
    return min(os.cpu_count() or 1, MOST_JOBS)


def read_named_videos(
    study: Study, videos: VideoPaths, manifest: str | Path | None, jobs: int
) -> dict[str, OpenedVideo]:
    """Open the videos that a user names, and make sure that no operation is taken for two."""
    paths, listing = [Path(each) for each in as_list(videos)], Path(manifest) if manifest else None
    readings = read_videos(study, find_procedures(paths, listing), jobs)
    _refuse_split_operations(study, readings.values(), listed_files(paths, listing))
    return readings


def read_videos(study: Study, files: dict[str, list[Path]], jobs: int) -> dict[str, OpenedVideo]:
    if missing := next((path for path in chain(*files.values()) if not path.is_file()), None):
        raise InputError(f"{missing} {'is no file' if missing.exists() else 'does not exist'}.")
    fingerprints = {path: fingerprint(path) for path in chain(*files.values())}
    files, earlier = _without_copies(files, fingerprints), not_as_played(study)
    read = partial(
        read_parts, not_as_played={p for p, key in fingerprints.items() if key in earlier}
    )
    with ThreadPoolExecutor(jobs) as pool:
        opened = list(track(pool.map(read, files.values()), "Indexing videos", len(files)))
    readings = {}
    for name, videos in zip(files, opened, strict=True):
        recording = Recording(videos, Privacy())
        parts = [
            Part(video.path, fingerprints[video.path], start_s, video.duration_s)
            for video, start_s in zip(videos, recording.starts_s.tolist(), strict=False)
        ]
        readings[name] = OpenedVideo(recording, parts)
    return readings


def register(
    study: Study, readings: dict[str, OpenedVideo], rename: bool
) -> dict[str, ProcedureVideo]:
    """Each gets the privacy settings of the procedure that the study knows it as."""
    videos = {}
    for name, each in readings.items():
        sources = add_sources(study, name, each.parts, rename=rename)
        privacy = study.protocol.privacy.of(sources[0].procedure)
        videos[name] = ProcedureVideo(study, Recording(each.recording.parts, privacy), sources)
    if rename:
        purging.purge(study)
    return videos


def _prepare(video: ProcedureVideo) -> AddedVideo:
    preview, name, recording = Preview.of(video), video.procedure, video.recording
    for _ in track(preview.prepare(), f"Preparing {name}", len(recording)):
        pass
    purging.delete_outdated_copies(video.study)  # More may have been hidden meanwhile.
    return AddedVideo(
        procedure=name,
        frames=len(recording),
        duration_s=float(recording.edges_s[-1]),
        proxy=True,
        page=f"/staff/videos/{video.procedure_id}",
    )


def _refuse_split_operations(
    study: Study, readings: Collection[OpenedVideo], listed: set[Path]
) -> None:
    """Refuse new files that seem to be parts of one operation, unless a manifest lists them.

    As separate procedures, the parts could land in both training and test.
    """
    known = {each.fingerprint: each.path for own in list_sources(study).values() for each in own}
    new: list[Video] = []
    settled: list[Video] = []
    for reading in readings:
        for part, video in zip(reading.parts, reading.recording.parts, strict=True):
            if len(video):
                (settled if part.fingerprint in known or part.path in listed else new).append(video)
    if not new:
        return
    named = {part.fingerprint for reading in readings for part in reading.parts}
    settled += _neighbours(new, {path for key, path in known.items() if key not in named})
    found = list(track(continuations(new, settled), "Comparing where the videos start and end"))
    if found:
        pairs = [f"{p.later.path} continues {p.earlier.path} ({p.evidence})" for p in found]
        more = f"; and {len(pairs) - MOST_NAMED} more" if len(pairs) > MOST_NAMED else ""
        raise InputError(
            f"Some files seem to be parts of one operation: {'; '.join(pairs[:MOST_NAMED])}{more}. "
            "As procedures of their own, they could land in both training and test.",
            Remedy(
                "Write a table with the columns file, procedure and order, in which an "
                "operation's files share a procedure and others don't, and give it",
                argument="manifest",
            ),
        )


def _neighbours(videos: Sequence[Video], known: set[Path]) -> list[Video]:
    """The known files that come just before or after one of these by name, and are still there."""
    own = {video.path.resolve() for video in videos}
    in_order = sorted(own | known, key=lambda path: (path.parent, len(path.name), path.name))
    near = {path for pair in pairwise(in_order) if not own.isdisjoint(pair) for path in pair}
    opened = []
    for path in sorted(near - own):
        with suppress(InputError):
            opened.append(Video(path))
    return opened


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
