"""Clips that come as files of their own. The study keeps no tie to those files."""

from itertools import count
from pathlib import Path

import numpy as np
from sqlalchemy import select

from trocar.errors import InputError
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item, Procedure
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance
from trocar.study.folder import Study
from trocar.study.media import clips, visibility
from trocar.study.media.frames import WHOLE, Frame, clip_path, frame_of
from trocar.study.media.pictures import delete_pictures, release
from trocar.study.media.procedures import procedure_called
from trocar.study.work import quotas
from trocar.video.clips import Cut
from trocar.video.reader import Video
from trocar.video.recording import Recording

MARGIN_PX = 2
"""Masks grow by this much, since making a clip's sides even can shift its picture by a pixel."""


def add_imported_clip(
    study: Study, path: Path, procedure: str | None = None, *, cleared: bool = False
) -> Frame:
    """Add the whole video, cropped and masked. With no `procedure`, it is one of its own.

    One that this study has, or has exported, is recognised as the same clip. Its files are made
    again if they are lost, or if the privacy settings are no longer those that it came in under.
    """
    digest = clips.file_digest(path)
    with study.db.reading() as session:
        known = _known(study, session, path, digest)
        privacy = session.protocol.privacy.of(_procedure_for(session, known, procedure, path))
    if known is None or (
        known.unmasked_digest == digest and _needs_encoding(study, known, privacy)
    ):
        _encode_and_store(study, Recording([Video(path)], privacy), digest, procedure)
    with study.db.writing() as session:
        if (item := _known(study, session, path, digest)) is None:
            raise InputError(f"The privacy settings changed while {path} was cut. Import it again.")
        if cleared and item.clearance is Clearance.PENDING:
            item.clearance = Clearance.CLEARED
            quotas.review(session, item)
        return frame_of(study, session, item)


def is_known(study: Study, path: Path) -> bool:
    with study.db.reading() as session:
        return _known(study, session, path, clips.file_digest(path)) is not None


def paint_over_clip(study: Study, clip_id: int) -> None:
    """Hide in a withheld clip's stored video what must now be hidden, and show it again."""
    with study.db.reading() as session:
        item = session.get_one(Item, clip_id)
        has, wanted = visibility.privacy_of(item), visibility.privacy_for(session, item)
    if not clips.is_whole(study, item):  # Only the original can bring it back.
        with study.db.writing() as session:
            if (current := session.get_one(Item, clip_id)).digest == item.digest:
                delete_pictures(study, current)
        return
    privacy = has.covering(wanted)
    recording = Recording([Video(clip_path(study, item.digest))], _within_crop(privacy, item))
    cut = Cut.of(recording, range(len(recording)))
    with (
        clips.encoding(study, recording, cut, f"{item.imported_as} again") as encoded,
        study.db.writing() as session,
    ):
        if (current := session.get_one(Item, clip_id)).digest == item.digest:
            clips.store_files(study, session, current, encoded, privacy)
            if privacy.key == privacy.covering(visibility.privacy_for(session, current)).key:
                release(session, current, ask_again=False)


def _encode_and_store(
    study: Study, recording: Recording, digest: str, procedure: str | None
) -> None:
    path, privacy = recording.parts[0].path, recording.privacy
    cut = Cut.of(recording, range(len(recording)))
    with clips.encoding(study, recording, cut, path.name) as encoded, study.db.writing() as session:
        item = _known(study, session, path, digest)
        name = _procedure_for(session, item, procedure, path)
        if privacy.key != session.protocol.privacy.of(name).key:
            return
        item = item or clips.new_clip(
            session,
            cut,
            procedure=procedure_called(session, name),
            imported_as=path.name,
            unmasked_digest=digest,
        )
        is_different = item.privacy != privacy.key
        clips.store_files(study, session, item, encoded, privacy)
        release(session, item, ask_again=is_different)


def _known(study: Study, session: StudySession, path: Path, digest: str) -> Item | None:
    alike = WHOLE.where(Item.type == ItemType.CLIP)
    if item := session.scalar(alike.where(Item.unmasked_digest == digest)):
        return item
    exported = session.scalar(alike.where(Item.digest == path.stem))
    return exported if exported and clips.video_digest(study, exported) == digest else None


def _procedure_for(session: StudySession, known: Item | None, given: str | None, path: Path) -> str:
    """The name of the clip's procedure. Two files of one name get two, unless one is `given`."""
    if known and known.procedure:
        return known.procedure.name
    names = (path.stem if number == 1 else f"{path.stem} ({number})" for number in count(1))
    return given or next(
        n for n in names if not session.scalar(select(Procedure).filter_by(name=n))
    )


def _needs_encoding(study: Study, item: Item, privacy: Privacy) -> bool:
    return item.withheld or item.privacy != privacy.key or not clips.is_whole(study, item)


def _within_crop(privacy: Privacy, item: Item) -> Privacy:
    """The privacy masks as fractions of the stored picture, which is cropped already."""
    origin, extent = np.tile(privacy.crop[:2], 2), np.subtract(privacy.crop[2:], privacy.crop[:2])
    margin = np.array([-1, -1, 1, 1]) * MARGIN_PX / np.tile(item.size, 2)
    boxes = (((box - origin) / np.tile(extent, 2) + margin).clip(0, 1) for box in privacy.masks)
    return Privacy(masks=tuple(tuple(b.tolist()) for b in boxes if (b[:2] < b[2:]).all()))
