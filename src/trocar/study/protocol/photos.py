"""Photos of instruments that the owner uploads for the protocol."""

import re
import time
from pathlib import Path

from trocar.errors import InputError, NotFoundError
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg, read_image
from trocar.formats.scratch import scratch_folder
from trocar.protocol import Protocol
from trocar.study.folder import Study
from trocar.study.media.pictures import name_for
from trocar.study.media.uploads import ABANDONED_AFTER_S

LONGEST_PX = 1200
_NAME = re.compile(r"instruments/photo-[0-9a-f]{24}\.jpg")


def add_photo(study: Study, content: bytes) -> str:
    """Store a photo without its metadata, and return its name for the protocol."""
    with scratch_folder() as folder:
        (file := folder / "photo").write_bytes(content)
        try:
            image = read_image(file)
        except InputError:
            raise InputError("Trocar can't read that picture. Use a JPEG or a PNG.") from None
    image.thumbnail((LONGEST_PX, LONGEST_PX))
    name = f"instruments/photo-{name_for(jpeg := encode_jpeg(image, quality=85))}.jpg"
    write_atomically(study.folder / name, jpeg)
    return name


def photo_path(study: Study, name: str, known: Protocol) -> Path:
    """The file of an uploaded photo, or of a picture in `known`. A browser may name no other."""
    is_allowed = _NAME.fullmatch(name) or name in {each.picture for each in known.classes}
    if not (is_allowed and (study.folder / name).is_file()):
        raise NotFoundError("An instrument's picture is not there. Upload it again.")
    return study.folder / name


def clear_unused(study: Study, known: Protocol) -> None:
    """Delete unused photos. Each is kept for a day, since an open form might still use it."""
    used = {each.picture for each in (*known.classes, *study.protocol.classes)}
    for file in study.folder.glob("instruments/photo-*.jpg"):
        name = file.relative_to(study.folder).as_posix()
        is_old = time.time() - file.stat().st_mtime > ABANDONED_AFTER_S
        if is_old and _NAME.fullmatch(name) and name not in used:
            file.unlink(missing_ok=True)
