"""Recognising an image as one of the study's frames, so that importing it stores nothing."""

from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from sqlalchemy import select

from trocar.dataset import Size
from trocar.formats.images import encode_jpeg
from trocar.formats.text import check_file
from trocar.protocol.sections import Privacy
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item, Procedure
from trocar.study.enums import Clearance
from trocar.study.folder import Study
from trocar.study.media.pictures import name_for
from trocar.study.media.restoring import has_image


class KnownFrame(NamedTuple):
    id: int
    size: Size


class KnownFrames:
    """The frames whose files are intact and have the right masks. `cleared` omits pending ones."""

    def __init__(self, study: Study, *, cleared: bool) -> None:
        columns = Item.id, Item.width, Item.height, Item.digest, Item.unmasked_digest, Item.privacy
        states = [Clearance.CLEARED] if cleared else [Clearance.CLEARED, Clearance.PENDING]
        query = select(*columns, Procedure.name).outerjoin(Procedure)
        query = query.where(Item.type == ItemType.FRAME, ~Item.withheld, Item.clearance.in_(states))
        with study.db.reading() as session:
            rows, privacy = session.execute(query).all(), session.protocol.privacy
        wanted = {name: Privacy().covering(privacy.of(name)).key for name in {r.name for r in rows}}
        self._study, self._by_file = study, {row.digest: row for row in rows}
        self._by_picture = {
            row.unmasked_digest: row
            for row in rows
            if row.unmasked_digest and row.privacy == wanted[row.name]
        }

    def exported_as(self, file: Path) -> KnownFrame | None:
        if not self._by_file:
            return None
        check_file(file, max_mb=200)
        return self._if_whole(self._by_file.get(name_for(file.read_bytes())))

    def imported_as(self, image: Image.Image) -> KnownFrame | None:
        if not self._by_picture:
            return None
        return self._if_whole(self._by_picture.get(name_for(encode_jpeg(image))))

    def _if_whole(self, row: Any) -> KnownFrame | None:
        is_whole = row is not None and has_image(self._study, row)
        return KnownFrame(row.id, (row.width, row.height)) if is_whole else None
