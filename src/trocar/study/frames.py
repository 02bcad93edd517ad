"""Adding frames. An image is stored under its digest, so adding it again adds nothing."""

import hashlib
from pathlib import Path
from typing import Any

from PIL import Image
from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg, read_image
from trocar.study import quotas
from trocar.study.folder import Study
from trocar.study.schema.frames import Frame, Procedure, Source
from trocar.video.picture import Picture


def add_source(study: Study, video: Path, procedure: str) -> Source:
    """Register a video. One that is known by its content keeps its procedure, even if renamed."""
    fingerprint = _fingerprint(video)
    with study.db.writing() as session:
        source = session.scalar(select(Source).filter_by(fingerprint=fingerprint))
        if source is None:
            owner = _procedure(session, procedure)
            if other := session.scalar(select(Source.path).filter_by(procedure_id=owner.id)):
                raise InputError(
                    f"{video} is not the video that '{procedure}' was sampled from ({other}). "
                    "Give it another name, so that two operations are not taken for one."
                )
            session.add(source := Source(fingerprint=fingerprint, procedure=owner))
        source.path = str(video.resolve())
        session.flush()
        session.refresh(source, ["procedure"])
        return source


def add_sampled(
    study: Study, source: Source, index: int, time_s: float, phase: str | None, picture: Picture
) -> Frame:
    with study.db.writing() as session:
        known = session.scalar(select(Frame).filter_by(source_id=source.id, source_index=index))
        frame = known or _add(
            study,
            session,
            picture.image,
            procedure_id=source.procedure_id,
            source_id=source.id,
            source_index=index,
            time_s=time_s,
            to_source=list(picture.to_source),
        )
        frame.phase = phase or frame.phase
        return frame


def add_imported(study: Study, record: Record) -> Frame:
    """Add the record's image. One that this study exported is recognised as the same frame."""
    image = read_image(record.image)
    exported = _digest(record.image.read_bytes())
    with study.db.writing() as session:
        return session.scalar(select(Frame).filter_by(digest=exported)) or _add(
            study,
            session,
            image,
            procedure=_procedure(session, record.procedure) if record.procedure else None,
            phase=record.phase,
            source_index=record.index,
            time_s=record.time_s,
            imported_as=record.image.name,
        )


def _add(study: Study, session: Session, image: Image.Image, **columns: Any) -> Frame:
    jpeg = encode_jpeg(image)
    frame = session.scalar(select(Frame).filter_by(digest=_digest(jpeg)))
    if frame is None:
        frame = Frame(digest=_digest(jpeg), width=image.width, height=image.height, **columns)
        write_atomically(study.image_path(frame), jpeg)
        session.add(frame)
        session.flush()
        quotas.open_for(session, study.protocol, frame)
    return frame


def _procedure(session: Session, name: str) -> Procedure:
    if (procedure := session.scalar(select(Procedure).filter_by(name=name))) is None:
        session.add(procedure := Procedure(name=name))
        session.flush()
    return procedure


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _fingerprint(video: Path) -> str:
    """A digest of the size and 16 spread-out pieces, since a video may have many gigabytes."""
    size = video.stat().st_size
    pieces = [str(size).encode()]
    with video.open("rb") as file:
        for sixteenth in range(16):
            file.seek(size * sixteenth // 16)
            pieces.append(file.read(2**16))
    return _digest(b"".join(pieces))
