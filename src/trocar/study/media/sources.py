"""The videos that frames were drawn from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from trocar.errors import Action, InputError, NotFoundError, Remedy
from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.items import Item, Procedure, Source
from trocar.study.folder import UPLOADS, Study
from trocar.study.media import frames, visibility
from trocar.study.media.frames import Frame, frame_of
from trocar.study.media.procedures import procedure_called
from trocar.study.results import splits
from trocar.study.work import quotas

READING = 2
"""The version of the rules that give a file's frames their indices and times. A file keeps the one
that it was added with, since its frames and timeline rest on it. See `Video` for the first."""
_READINGS = "video_readings"


@dataclass(frozen=True)
class Part:
    """One file of a procedure."""

    path: Path
    fingerprint: str
    start_s: float
    duration_s: float


@dataclass(frozen=True)
class VideoFile:
    """A file that the study knows, at the `path` where it was last seen."""

    id: int
    procedure_id: int
    procedure: str
    path: Path
    fingerprint: str
    start_s: float
    duration_s: float


def fingerprint(video: Path) -> str:
    """A digest of the size and 16 spread-out pieces, since a video may have many gigabytes."""
    size = video.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with video.open("rb") as file:
        for sixteenth in range(16):
            file.seek(size * sixteenth // 16)
            digest.update(file.read(2**16))
    return digest.hexdigest()[:24]


def add_sources(study: Study, name: str, parts: Sequence[Part], *, rename: bool) -> list[VideoFile]:
    """Register a procedure's files. Each is known by its content, wherever it has moved.

    A known file keeps its procedure, unless `rename` says that the name is from a manifest. Then
    it moves there with its frames, so that parts which were sampled singly become one procedure.
    """
    with study.db.writing() as session:
        known = {
            source.fingerprint: source
            for source in session.scalars(
                select(Source).where(Source.fingerprint.in_([part.fingerprint for part in parts]))
            )
        }
        owners = [source.procedure for source in known.values()]
        owner = owners[0] if owners and not rename else procedure_called(session, name)
        _refuse_other_files(session, owner, parts)
        added = {part.fingerprint: READING for part in parts if part.fingerprint not in known}
        session.merge(Setting(name=_READINGS, value=_readings(session) | added))
        sources = []
        for part in parts:
            source = known.get(part.fingerprint) or Source(fingerprint=part.fingerprint, start_s=0)
            if source.id and (source.procedure, source.start_s) != (owner, part.start_s):
                _move_frames(session, source, owner, part.start_s)
            source.path, source.start_s = _as_stored(study, part.path), part.start_s
            source.duration_s = part.duration_s
            session.add(source)
            source.procedure = owner
            sources.append(source)
        session.flush()
        if known and rename:  # Under another name they may have other privacy settings.
            visibility.follow_privacy(session)
            hidden = select(Item).filter_by(procedure_id=owner.id, withheld=True)
            quotas.review(session, *session.scalars(hidden))
        return [_video_file(study, source) for source in sources]


def list_sources(study: Study) -> dict[int, list[VideoFile]]:
    """By procedure id, the procedure's video files in playing order."""
    query = select(Source).options(joinedload(Source.procedure))
    with study.db.reading() as session:
        found = map(
            partial(_video_file, study),
            session.scalars(query.order_by(Source.procedure_id, Source.start_s)),
        )
        return {key: list(own) for key, own in groupby(found, lambda each: each.procedure_id)}


def sources_of(study: Study, procedure_id: int) -> list[VideoFile]:
    query = select(Source).filter_by(procedure_id=procedure_id).order_by(Source.start_s)
    with study.db.reading() as session:
        if not (found := list(session.scalars(query.options(joinedload(Source.procedure))))):
            raise NotFoundError("There is no such video.")
        return [_video_file(study, source) for source in found]


def source_file(source: VideoFile) -> Path:
    if not (path := source.path).is_file() or fingerprint(path) != source.fingerprint:
        raise NotFoundError(
            f"The video of '{source.procedure}' is no longer at {path}.",
            Remedy(
                "Add it again, or its manifest, from where it is now",
                Action.ADD_VIDEOS,
            ),
        )
    return path


def frames_from(study: Study, sources: Sequence[VideoFile]) -> list[Frame]:
    with study.db.reading() as session:
        own = frames.WHOLE.where(Item.source_id.in_([source.id for source in sources]))
        return [frame_of(study, session, item) for item in session.scalars(own)]


def not_as_played(study: Study) -> set[str]:
    """The fingerprints of the files that were added under the first rules of reading."""
    with study.db.reading() as session:
        return set(session.scalars(select(Source.fingerprint))) - set(_readings(session))


def _readings(session: Session) -> dict[str, int]:
    return dict(session.scalar(select(Setting.value).filter_by(name=_READINGS)) or {})


def _as_stored(study: Study, path: Path) -> str:
    """The path to store. An upload's is relative to the study, so that the folder can move."""
    is_uploaded = (path := path.resolve()).is_relative_to(study.folder / UPLOADS)
    return path.relative_to(study.folder).as_posix() if is_uploaded else str(path)


def _video_file(study: Study, row: Source) -> VideoFile:
    owner = row.procedure_id, row.procedure.name
    return VideoFile(
        row.id, *owner, study.folder / row.path, row.fingerprint, row.start_s, row.duration_s
    )


def _refuse_other_files(session: Session, owner: Procedure, parts: Sequence[Part]) -> None:
    others = select(Source.path).where(
        Source.procedure_id == owner.id,
        Source.fingerprint.not_in([part.fingerprint for part in parts]),
    )
    if other := session.scalar(others):
        raise InputError(
            f"The procedure '{owner.name}' was sampled from another file too ({other}). If "
            f"{parts[0].path} is part of the same operation, list both in a manifest. If not, "
            "give it another name, so that two operations are not taken for one."
        )


def _move_frames(session: Session, source: Source, owner: Procedure, start_s: float) -> None:
    splits.merge(source.procedure, into=owner)
    session.execute(
        update(Item)
        .where(Item.source_id == source.id)
        .values(procedure_id=owner.id, time_s=Item.time_s + (start_s - source.start_s))
    )
