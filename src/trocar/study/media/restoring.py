"""Finding the frames and context strips whose files are missing or damaged, and storing them again.

What comes back shows what staff have cleared already, so it does not wait to be cleared again.
"""

from pathlib import Path

from PIL import Image
from sqlalchemy import select

from trocar.formats.files import write_atomically
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.media import frames
from trocar.study.media.frames import Frame, frame_of
from trocar.study.media.pictures import name_for, swap_image


def has_image(study: Study, item: Item) -> bool:
    """Whether the item's file is there, and has the content that it is named after."""
    try:
        jpeg = study.image_path(item.digest).read_bytes()
    except FileNotFoundError:
        return False
    return item.digest in (name_for(jpeg), name_for(jpeg + str(item.id).encode()))


def is_whole_strip(path: Path | None) -> bool:
    """Whether a context strip decodes. Its name is its frame's digest, so no hash can tell."""
    if path is None:
        return False
    try:
        with Image.open(path) as strip:
            strip.draft("L", (1, 1))
            strip.load()
    except OSError:
        return False
    return True


def lost_frames(study: Study) -> list[Frame]:
    """The frames whose image is missing or damaged. Withheld frames need not have one."""
    with study.db.reading() as session:
        shown = session.scalars(select(Item).where(Item.type == ItemType.FRAME, ~Item.withheld))
        lost = [item.id for item in shown if not has_image(study, item)]
        return [frame_of(study, session, frames.find_item(session, each)) for each in lost]


def lost_strips(study: Study) -> list[Frame]:
    """The frames whose context strip is missing or damaged."""
    with study.db.reading() as session:
        shown = session.scalars(select(Item).where(~Item.withheld, Item.has_strip))
        lost = [item.id for item in shown if not is_whole_strip(study.strip_path(item.digest))]
        return [frame_of(study, session, frames.find_item(session, each)) for each in lost]


def restore_image(
    study: Study, session: StudySession, item: Item, jpeg: bytes, privacy: Privacy
) -> None:
    """Store a lost image again. If a newer codec gives other bytes, the frame is renamed."""
    if name_for(jpeg) == item.digest:
        write_atomically(study.image_path(item.digest), jpeg)
        return
    path, had_strip, offsets_s = study.strip_path(item.digest), item.has_strip, item.strip_offsets_s
    strip = path.read_bytes() if path.is_file() else None
    swap_image(study, session, item, jpeg, privacy)
    item.has_strip, item.strip_offsets_s = had_strip, offsets_s
    if strip is not None:
        write_atomically(study.strip_path(item.digest), strip)
