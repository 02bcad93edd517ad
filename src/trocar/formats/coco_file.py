"""The entries of a COCO file, checked against each other."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from trocar import masks
from trocar.dataset import Mask, Size
from trocar.errors import InputError
from trocar.formats.documents import read_json
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.images import MAX_PIXELS
from trocar.formats.regions import Region, origin_in


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class Rle(_Entry):
    size: tuple[int, int]
    counts: Annotated[list[int] | str, Field(union_mode="left_to_right")]

    def mask(self, where: str) -> Mask:
        height, width = self.size
        try:
            if width * height > MAX_PIXELS:
                raise InputError(f"The mask has more than the limit of {MAX_PIXELS:,} pixels.")
            if isinstance(self.counts, str):
                return masks.checked(Mask(width, height, self.counts))
            return masks.from_runs(self.counts, (width, height))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None


class ImageEntry(FrameFacts):
    """An image. In place of a file, it may name a `video` and a `frame`, counted from 0."""

    id: str
    file_name: str = ""
    width: int | None = None
    height: int | None = None
    video: Any = None
    frame: Any = None
    ignore: Rle | Any = Field(None, union_mode="left_to_right")

    @property
    def size(self) -> Size | None:
        if self.width and self.height and 0 < self.width * self.height <= MAX_PIXELS:
            return self.width, self.height
        return None

    @property
    def frame_number(self) -> int | None:
        return int(self.frame) if str(self.frame).isdecimal() else None


class Category(_Entry):
    id: str
    name: str
    keypoints: list[str] | None = None


class Annotation(_Entry):
    image_id: str
    category_id: str
    keypoints: list[float] | None = None
    num_keypoints: int | None = None
    bbox: list[float] | None = None
    segmentation: Rle | list[list[float]] | list[float] | None = None
    iscrowd: Any = None
    attributes: Any = None
    score: float | None = None
    track: Any = None
    mask_origin: Any = None
    doubtful: Any = None

    def region(self, where: str) -> Region:
        """CVAT keeps a box's rotation among its attributes."""
        left, top, width, height = [*(self.bbox or ()), 0, 0, 0, 0][:4]
        turn = self.attributes.get("rotation") if isinstance(self.attributes, dict) else None
        drawn: Any = self.segmentation
        parts = [] if isinstance(drawn, Rle) or not drawn else drawn
        parts = [parts] if parts and not isinstance(parts[0], list) else [*filter(None, parts)]
        if any(len(part) % 2 for part in parts):
            raise InputError(f"{where}: its outline has an odd count of numbers.")
        return Region(
            (left, top, left + width, top + height) if any(self.bbox or ()) else None,
            turn if isinstance(turn, int | float) else 0,
            [list(zip(part[::2], part[1::2], strict=True)) for part in parts],
            [drawn.mask(where)] if isinstance(drawn, Rle) else [],
            origin_in(self.mask_origin),
        )


class Listed(NamedTuple):
    """An annotation at its `place` in the file."""

    place: int
    where: str
    entry: Annotation
    category: Category


class CocoFile(BaseModel):
    images: list[ImageEntry]
    annotations: list[Annotation]
    categories: list[Category]

    def listed(self, path: Path) -> Iterator[Listed]:
        categories, images = {c.id: c for c in self.categories}, {i.id for i in self.images}
        for at, entry in enumerate(self.annotations):
            where, category = f"{path}, annotation {at + 1}", categories.get(entry.category_id)
            if category is None or entry.image_id not in images:
                lacking = "image" if category else "category"
                raise InputError(f"{where}: its {lacking} is not listed.")
            yield Listed(at, where, entry, category)


def read_coco_file(path: Path) -> CocoFile:
    file = read_json(path, CocoFile, "a COCO file")
    for what, entries in (("images", file.images), ("categories", file.categories)):
        for twice, count in Counter(entry.id for entry in entries).most_common(1):
            if count > 1:
                raise InputError(
                    f"{path} gives two {what} the same id, {twice}. Give each its own."
                )
    return file
