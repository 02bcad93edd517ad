"""Storing a clip: its video, and its poster, which is kept and named just as a frame's image is.

The poster carries the digest of the video, so the one name covers both files.
"""

import hashlib
import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from trocar.dataset import Size
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media.frames import VIDEO_CLIPS, clip_path
from trocar.study.media.pictures import name_for, swap_image
from trocar.study.media.restoring import has_image
from trocar.study.media.storing import first_edition
from trocar.study.work import quotas
from trocar.video.clips import Cut, write_clip
from trocar.video.recording import Recording

POSTER_QUALITY = 90


@dataclass(frozen=True)
class EncodedClip:
    """Ready to store. Its `video` is a draft in the study's folder."""

    video: Path
    poster: bytes
    size: Size


@contextmanager
def encoding(study: Study, recording: Recording, cut: Cut, called: str) -> Iterator[EncodedClip]:
    """Encode a clip to a draft file, which is deleted unless it is stored.

    Encoding is slow, so call this before the transaction begins.
    """
    (folder := study.folder / VIDEO_CLIPS).mkdir(exist_ok=True)
    draft = folder / f".{secrets.token_hex(16)}.part"
    try:
        still, poster = write_clip(recording, cut, draft, f"Cutting {called}"), io.BytesIO()
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        still.save(poster, "JPEG", quality=POSTER_QUALITY, comment=file_digest(draft))
        yield EncodedClip(draft, poster.getvalue(), still.size)
    finally:
        draft.unlink(missing_ok=True)


def new_clip(session: StudySession, cut: Cut, **columns: Any) -> Item:
    """Add a clip's row. The clip is withheld until its files are stored."""
    item = Item(
        type=ItemType.CLIP,
        digest=name_for(
            repr((cut, columns.get("source_id"), columns.get("unmasked_digest"))).encode()
        ),
        width=0,
        height=0,
        duration_s=cut.duration_s,
        frame_rate=float(cut.rate),
        withheld=True,
        edition=first_edition(session),
        **columns,
    )
    session.add(item)
    session.flush()
    quotas.open_for(session, item)
    return item


def store_files(
    study: Study, session: StudySession, item: Item, encoded: EncodedClip, privacy: Privacy
) -> None:
    """Store a clip's poster and video, in place of any that it had."""
    swap_image(study, session, item, encoded.poster, privacy)
    encoded.video.replace(clip_path(study, item.digest))
    item.width, item.height = encoded.size


def is_whole(study: Study, item: Item) -> bool:
    """Whether both its files are there, as they were stored."""
    video = clip_path(study, item.digest)
    return video.is_file() and video_digest(study, item) == file_digest(video)


def video_digest(study: Study, item: Item) -> str | None:
    """The digest of a clip's video, as its poster records it. None if the poster is lost."""
    if not has_image(study, item):
        return None
    with Image.open(study.image_path(item.digest)) as poster:
        return str(poster.info["comment"].decode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
