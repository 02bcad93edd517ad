"""What a person who answers about an item may get: its size, its length and its files."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from trocar.dataset import Size
from trocar.errors import NotFoundError
from trocar.protocol.tasks import ItemType
from trocar.study.db.schema.items import Item
from trocar.study.folder import Study
from trocar.study.media.frames import clip_path, find_shown


class Part(Enum):
    IMAGE = auto()
    """A frame, or a clip's still."""
    STRIP = auto()
    VIDEO = auto()


@dataclass(frozen=True)
class Side:
    """One frame or clip. Only a clip has a length and a rate."""

    size: Size
    duration_s: float | None
    frame_rate: float | None


@dataclass(frozen=True)
class View:
    """One side for a frame or a clip. A pair has two, from left to right."""

    sides: tuple[Side, ...]
    has_context: bool


def view_of(item: Item, *, context: bool, swapped: bool = False) -> View:
    """The item's view, which includes its context strip only if `context` is true."""
    sides = (Side(s.size, s.duration_s, s.frame_rate) for s in sides_of(item, swapped))
    return View(tuple(sides), context and item.has_strip)


def sides_of(item: Item, swapped: bool = False) -> list[Item]:
    return item.sides[::-1] if swapped else item.sides


def side_of(item: Item, side: int, swapped: bool = False) -> Item:
    if side >= len(item.sides):
        raise NotFoundError("This item is not a pair, so it has only one side.")
    return sides_of(item, swapped)[side]


def file_of(study: Study, side: Item, part: Part, *, context: bool) -> Path:
    if part is Part.IMAGE:
        return study.image_path(side.digest)
    if part is Part.STRIP and context and side.has_strip:
        return study.strip_path(side.digest)
    if part is Part.VIDEO and side.type is ItemType.CLIP:
        return clip_path(study, side.digest)
    raise NotFoundError(f"This {side.type} has no video to play here.")


def staff_file(study: Study, item_id: int, part: Part, side: int) -> Path:
    with study.db.reading() as session:
        return file_of(study, side_of(find_shown(session, item_id), side), part, context=True)
