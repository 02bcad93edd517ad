"""Adding frames. An image is stored under its digest, so adding it again adds nothing."""

import io
from dataclasses import dataclass
from typing import Any

from PIL import Image
from sqlalchemy import delete, select

from trocar.dataset import Record, Size
from trocar.errors import NotAllowedError
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg, read_image
from trocar.protocol.sections import Privacy
from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Quota
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance, EntryKind
from trocar.study.folder import Study
from trocar.study.media import visibility
from trocar.study.media.frames import Frame, frame_of
from trocar.study.media.pictures import (
    STRIP_QUALITY,
    EncodedFrame,
    clear_again,
    delete_pictures,
    name_for,
    paint_over,
    release,
    swap_image,
)
from trocar.study.media.procedures import procedure_called
from trocar.study.media.restoring import has_image, is_whole_strip, restore_image
from trocar.study.media.sources import VideoFile
from trocar.study.media.timeline import is_excluded, read_timeline
from trocar.study.work import quotas
from trocar.video.context_strips import ContextStrip, tiles_short_of
from trocar.video.picture import masked

_FIRST_EDITION = "first_edition"
"""The setting that holds the edition at which new items start.

SQLite gives a removed frame's id to the next one, and an open page or a cache must not take the new
frame for the old.
"""


@dataclass(frozen=True)
class EncodedStrip:
    jpeg: bytes
    offsets_s: list[float]
    privacy: Privacy


def first_edition(session: StudySession) -> int:
    return session.scalar(select(Setting.value).filter_by(name=_FIRST_EDITION)) or 0


def add_sampled(
    study: Study, source: VideoFile, index: int, time_s: float, encoded: EncodedFrame
) -> Frame:
    """Add a frame from a video. It gets the phase that the timeline has at its time."""
    with study.db.writing() as session:
        timeline = read_timeline(session, source.procedure_id, EntryKind.PHASE, EntryKind.EXCLUDED)
        if timeline.excludes(time_s, time_s):
            raise NotAllowedError(
                f"The frame at {time_s:.2f} s is in a stretch that is excluded. If that was marked "
                "just now, sample again."
            )
        known = session.scalar(select(Item).filter_by(source_id=source.id, source_index=index))
        item = known or _add(
            study,
            session,
            encoded.jpeg,
            encoded.size,
            procedure_id=source.procedure_id,
            source_id=source.id,
            source_index=index,
            time_s=time_s,
            phase=timeline.phase_at(time_s),
            **_geometry(encoded),
        )
        return frame_of(study, session, item)


def add_imported(study: Study, record: Record, *, cleared: bool = False) -> Frame:
    """Add the record's image, with what the privacy settings hide painted black.

    One that this study exported, or has imported before, is recognised as the same frame.
    """
    image = read_image(record.image)
    exported, plain = name_for(record.image.read_bytes()), encode_jpeg(image)
    known = select(Item).where(
        (Item.digest == exported) | (Item.unmasked_digest == name_for(plain))
    )
    with study.db.writing() as session:
        item = session.scalar(known.limit(1))
        wanted = session.protocol.privacy.of(record.procedure)
        privacy = Privacy().covering(visibility.privacy_for(session, item) if item else wanted)
        jpeg = encode_jpeg(masked(image, privacy)) if privacy.masks else plain
        if item is None:
            item = _add(
                study,
                session,
                jpeg,
                image.size,
                procedure=procedure_called(session, record.procedure) if record.procedure else None,
                phase=record.phase,
                source_index=record.index,
                time_s=record.time_s,
                imported_as=record.image.name,
                unmasked_digest=name_for(plain),
                privacy=privacy.key,
            )
        elif item.unmasked_digest == name_for(plain) and _should_replace(session, item, privacy):
            swap_image(study, session, item, jpeg, privacy)
            release(session, item, ask_again=True)
        elif not item.withheld and not has_image(study, item):
            stored = record.image.read_bytes() if item.digest == exported else jpeg
            restore_image(study, session, item, stored, privacy)
        if cleared and item.clearance is Clearance.PENDING:
            item.clearance = Clearance.CLEARED
            quotas.review(session, item)
        return frame_of(study, session, item)


def restore_sampled(study: Study, frame_id: int, encoded: EncodedFrame) -> None:
    """Store a frame whose file was lost. If it had other privacy settings, it is withheld."""
    with study.db.writing() as session:
        item = session.get(Item, frame_id)
        if item is None or item.withheld or has_image(study, item):
            return
        if item.privacy == encoded.privacy.key:
            restore_image(study, session, item, encoded.jpeg, encoded.privacy)
        else:
            item.withheld = True
            quotas.review(session, item)


def remove_sampled(study: Study, frame_id: int) -> None:
    """Take back a frame that was added by mistake. Taking it back twice is no error."""
    with study.db.writing() as session:
        if (item := session.get(Item, frame_id)) is None:
            return
        in_use = session.scalar(select(Item.id).where(Item.id == frame_id, visibility.WORKED_ON))
        if in_use or item.source_id is None or item.ruled_by is not None:
            raise NotAllowedError(
                "That frame has been used or checked since it was added, so it can't be removed. "
                "Refuse it under Clearing."
            )
        session.execute(delete(Quota).filter_by(item_id=frame_id))
        unused = max(first_edition(session), item.edition + 1)
        session.merge(Setting(name=_FIRST_EDITION, value=unused))
        session.delete(item)
        session.flush()
        delete_pictures(study, item)


def add_strip(study: Study, frame_id: int, strip: EncodedStrip) -> None:
    """Store a sampled frame's context strip, stopped short of what is hidden, if it lacks one."""
    with study.db.writing() as session:
        item = session.get(Item, frame_id)
        if item is None or item.withheld or item.privacy != strip.privacy.key:
            return
        if item.has_strip and is_whole_strip(study.strip_path(item.digest)):
            return
        time_s, hidden_s = item.time_s or 0, visibility.hidden_s(session, item.procedure_id or 0)
        around_s = [(start_s - time_s, end_s - time_s) for start_s, end_s in hidden_s]
        jpeg, offsets_s = strip.jpeg, strip.offsets_s
        if tiles_short_of(offsets_s, around_s) != [*range(len(offsets_s))]:
            short = ContextStrip(Image.open(io.BytesIO(jpeg)), offsets_s).short_of(around_s)
            jpeg, offsets_s = encode_jpeg(short.image, STRIP_QUALITY), short.offsets_s
        write_atomically(study.strip_path(item.digest), jpeg)
        if not item.has_strip or not set(offsets_s) <= set(item.strip_offsets_s or ()):
            clear_again(session, item)
        item.has_strip, item.strip_offsets_s = True, offsets_s


def _should_replace(session: StudySession, item: Item, privacy: Privacy) -> bool:
    """Whether an imported image that comes again should replace what is stored of it."""
    return (item.withheld or item.privacy != privacy.key) and not is_excluded(session, item)


def _add(study: Study, session: StudySession, jpeg: bytes, size: Size, **columns: Any) -> Item:
    item = session.scalar(select(Item).filter_by(digest=name_for(jpeg)))
    if item is None:
        item = Item(digest=name_for(jpeg), width=size[0], height=size[1], **columns)
        item.edition = first_edition(session)
        session.add(item)
        session.flush()
        if is_excluded(session, item):
            item.clearance, item.withheld = Clearance.EXCLUDED, True
        else:
            write_atomically(study.image_path(item.digest), jpeg)
        quotas.open_for(session, item)
        if item.source_id and item.privacy != visibility.privacy_for(session, item).key:
            item.withheld = True
            paint_over(study, session, item.id)
            quotas.review(session, item)
    return item


def _geometry(encoded: EncodedFrame) -> dict[str, Any]:
    return {
        "to_source": list(encoded.to_source),
        "source_size": list(encoded.source_size),
        "privacy": encoded.privacy.key,
    }
