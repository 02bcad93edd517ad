"""Changing a stored frame's picture: cutting it again, painting over it, and deleting it."""

import hashlib
from dataclasses import dataclass
from typing import Self

from sqlalchemy import event, select

from trocar.dataset import Size
from trocar.errors import InputError
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg, read_image
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.enums import Clearance
from trocar.study.folder import Study
from trocar.study.media import frames, visibility
from trocar.study.media.frames import Frame, clip_path, frame_of
from trocar.study.media.timeline import is_excluded
from trocar.study.work import quotas
from trocar.video.picture import Affine, Picture, masked

STRIP_QUALITY = 80


@dataclass(frozen=True)
class EncodedFrame:
    """A picture from a video, ready to store, with the privacy settings that it was cut with.

    Those may have been replaced while it was being cut. It is then withheld like any other.
    """

    jpeg: bytes
    size: Size
    to_source: Affine
    source_size: Size
    privacy: Privacy

    @classmethod
    def of(cls, picture: Picture, privacy: Privacy) -> Self:
        image = picture.image
        return cls(encode_jpeg(image), image.size, picture.to_source, picture.source_size, privacy)


def withheld_frames(study: Study) -> list[Frame]:
    """The frames that wait to be cut again. Those in an excluded stretch are left out."""
    with study.db.reading() as session:
        withheld = frames.WHOLE.where(Item.type == ItemType.FRAME, Item.withheld)
        found = session.scalars(withheld.where(Item.clearance != Clearance.EXCLUDED))
        return [
            frame_of(study, session, item)
            for item in found
            if item.clearance is not Clearance.REFUSED or not is_excluded(session, item)
        ]


def is_worked_on(study: Study, frame_id: int) -> bool:
    with study.db.reading() as session:
        worked_on = select(Item.id).where(Item.id == frame_id, visibility.WORKED_ON)
        return session.scalar(worked_on) is not None


def replace_image(study: Study, frame_id: int, encoded: EncodedFrame) -> None:
    """Store a withheld frame as the protocol now cuts it, and delete its old image and strip.

    Nothing changes if the settings have changed again, or another process has cut it meanwhile.
    """
    with study.db.writing() as session:
        item = session.get(Item, frame_id)
        if item is None or not item.withheld or is_excluded(session, item):
            return
        if encoded.privacy.key != visibility.privacy_for(session, item).key:
            return
        swap_image(study, session, item, encoded.jpeg, encoded.privacy)
        item.width, item.height = encoded.size
        item.to_source, item.source_size = list(encoded.to_source), list(encoded.source_size)
        release(session, item, ask_again=True)


def paint_over(study: Study, session: StudySession, frame_id: int) -> None:
    """Hide in a withheld frame's stored picture what must now be hidden, and delete its strip.

    An imported image has no video to be cut from, so with that it is shown again.
    """
    item = session.get(Item, frame_id)
    if item is None or not item.withheld or not (path := study.image_path(item.digest)).exists():
        return
    has, wanted = visibility.privacy_of(item), visibility.privacy_for(session, item)
    try:
        jpeg = encode_jpeg(masked(read_image(path), wanted, shows=has.crop))
    except InputError:  # The file is damaged, and only the original can bring it back.
        delete_pictures(study, item)
        return
    swap_image(study, session, item, jpeg, has.covering(wanted))
    if item.source_id is None:
        release(session, item, ask_again=False)


def release_painted(study: Study, session: StudySession, frame_id: int) -> None:
    """Paint over a frame whose video is lost, and stop withholding it."""
    paint_over(study, session, frame_id)
    if study.image_path((item := session.get_one(Item, frame_id)).digest).exists():
        release(session, item, ask_again=False)


def delete_pictures(study: Study, item: Item) -> None:
    item.withheld = True
    _delete_files(study, item.digest)
    _delete_strip(study, item)


def _delete_files(study: Study, digest: str) -> None:
    clip_path(study, digest).unlink(missing_ok=True)
    study.image_path(digest).unlink(missing_ok=True)


def _delete_strip(study: Study, item: Item) -> None:
    item.has_strip, item.strip_offsets_s = False, None
    study.strip_path(item.digest).unlink(missing_ok=True)


def swap_image(
    study: Study, session: StudySession, item: Item, jpeg: bytes, privacy: Privacy
) -> None:
    """Replace an item's image. The old files are deleted only after the commit."""
    digest, old = name_for(jpeg), item.digest
    if session.scalar(select(Item.id).where(Item.digest == digest, Item.id != item.id)):
        digest = name_for(jpeg + str(item.id).encode())  # They differed only under a mask.
    write_atomically(study.image_path(digest), jpeg)
    _delete_strip(study, item)
    if digest != item.digest:
        event.listen(session, "after_commit", lambda _: _delete_files(study, old))
    item.digest, item.privacy, item.edition = digest, privacy.key, item.edition + 1


def release(session: StudySession, item: Item, *, ask_again: bool) -> None:
    item.withheld = False
    if ask_again:
        clear_again(session, item)
    else:
        quotas.review(session, item)


def clear_again(session: StudySession, item: Item) -> None:
    """Send a changed item back for clearing, since staff have not seen it in this form."""
    item.edition, item.outlier_score = item.edition + 1, None
    if item.clearance is Clearance.CLEARED:
        item.clearance = Clearance.PENDING
    quotas.review(session, item)


def name_for(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
