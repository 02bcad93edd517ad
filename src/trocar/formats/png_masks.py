"""A PNG for each image, whose pixels are classes by index or by colour, and a table of them."""

import colorsys
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from trocar import masks
from trocar.dataset import Mark, Mask, Record
from trocar.errors import InputError, Remedy
from trocar.formats.dialect import Dialect, Named, NoMark
from trocar.formats.documents import write_json
from trocar.formats.files import write_atomically
from trocar.formats.frame_facts import FrameFacts, facts_file, facts_of, read_facts
from trocar.formats.image_finder import ImageFinder, absolute
from trocar.formats.images import images_under, open_image
from trocar.formats.mask_table import MaskClass, read_mask_table
from trocar.formats.regions import Region, mark_from, origin_in
from trocar.formats.shapes import shapes
from trocar.formats.table import write_table
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.fields import plain_name
from trocar.protocol.instruments import IGNORE

MASK_FOLDERS = {"masks", "mask", "segmentationclass", "labels", "annotations"}
IMAGE_FOLDERS = {"images", "image", "img", "frames", "jpegimages"}
ENDING = re.compile(r"[_-](mask|label|seg|gt)$", re.IGNORECASE)
"""What a mask's name may add to its image's."""
BACKGROUND, IGNORE_INDEX = "background", 255


class _Facts(FrameFacts):
    mask_origins: dict[str, list[str]] = Field(default_factory=dict)


def read_png_masks(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """`path` is the table. All pixels of one class in an image are one mark."""
    table, (home, files) = _table(path), _mask_files(path)
    folder = images or _subfolder([path.parent, path.parent.parent], IMAGE_FOLDERS) or path.parent
    find, exported = ImageFinder(path, folder), read_facts(path, _Facts)
    by_file = {file: _masks_in(file, table, path) for file in track(files, "Reading masks")}
    dialect.require((Named(name) for own in by_file.values() for name in own), path)
    records = []
    for file, own in by_file.items():
        name = ENDING.sub("", file.relative_to(home).with_suffix("").as_posix())
        if absolute(image := _image_for(name, file, find)) == absolute(file):
            raise InputError(
                f"{file} is a mask, and no image of that name was found beside it.",
                Remedy("Name the folder of images", argument="images"),
            )
        facts = exported.get(image.name) or _Facts()
        found = [_read_mark(*each, facts, dialect, str(file)) for each in own.items()]
        reference = dialect.reference(found or [NoMark.SAYS_NONE], facts, str(file))
        records.append(facts.record(image, open_image(file).size, reference))
    return records


def mask_classes(path: Path) -> list[Named]:
    return [Named(each.name, "mask") for each in _table(path) if not _is_background(each.name)]


def write_png_masks(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """`path` is the table, and the masks go to `masks` beside it, with a palette."""
    indices = {BACKGROUND: 0} | _indices(protocol)
    palette = [_colour(index) for index in range(256)]
    for record in track(records, "Writing masks"):
        image = Image.fromarray(_painted(record, protocol)[0])
        image.putpalette([channel for colour in palette for channel in colour])
        image.save(buffer := io.BytesIO(), "PNG")
        write_atomically(path.parent / "masks" / f"{record.name}.png", buffer.getvalue())
    rows = [(index, name, *palette[index]) for name, index in indices.items()]
    write_table(path, pd.DataFrame(rows, columns=["index", "name", "r", "g", "b"]))
    facts = {r.image.name: facts_of(r) | {"mask_origins": _origins(r, protocol)} for r in records}
    write_json(facts_file(path), facts)


def covered_pixels(records: Sequence[Record], protocol: Protocol) -> int:
    """How many pixels of masks are lost under another class's."""
    return sum(_painted(record, protocol)[1] for record in records)


def _painted(record: Record, protocol: Protocol) -> tuple[NDArray[np.uint8], int]:
    """The smaller mask lies on top, so none vanishes inside another. Also gives the pixels lost."""
    indices = _indices(protocol)
    own = [
        (shape.mask(record.size), indices[shape.instrument.id])
        for shape in shapes(record, protocol)
        if shape.instrument.id in indices
    ]
    pixels = np.zeros(record.size[::-1], np.uint8)
    for mask, index in sorted(own, key=lambda each: (-masks.area(each[0]), each[1])):
        pixels[masks.decode(mask)] = index
    classes = (masks.union(m for m, i in own if i == index) for index in {i for _, i in own})
    return pixels, sum(map(masks.area, classes)) - int(np.count_nonzero(pixels))


def _indices(protocol: Protocol) -> dict[str, int]:
    outlined = [each.id for each in protocol.placed if each.is_outlined]
    if len(outlined) >= IGNORE_INDEX:
        raise InputError(f"A PNG mask holds {IGNORE_INDEX - 1} classes at most. Export COCO.")
    has_ignored = any(each.id == IGNORE and each.is_outlined for each in protocol.classes)
    ignored = {IGNORE: IGNORE_INDEX} if has_ignored else {}
    return {name: index for index, name in enumerate(outlined, start=1)} | ignored


def _origins(record: Record, protocol: Protocol) -> dict[str, list[str]]:
    origins = defaultdict(list)
    for shape in (shape for shape in shapes(record, protocol) if shape.has_pixels):
        origins[shape.instrument.id].append(shape.origin.value)
    return origins


def _colour(index: int) -> list[int]:
    """Each hue is a golden angle from the last, so that no two are near."""
    if index in (0, IGNORE_INDEX):
        return [index] * 3
    return [round(255 * part) for part in colorsys.hsv_to_rgb(index * 0.382 % 1, 0.8, 1)]


def _table(path: Path) -> list[MaskClass]:
    if not (table := read_mask_table(path)):
        raise InputError(f"{path} needs the column 'name', and 'index' or 'colour'.")
    return table


def _subfolder(parents: Sequence[Path], names: set[str]) -> Path | None:
    inside = (each for parent in map(absolute, parents) for each in sorted(parent.iterdir()))
    return next((e for e in inside if e.name.casefold() in names and e.is_dir()), None)


def _mask_files(table: Path) -> tuple[Path, list[Path]]:
    """The masks' folder and their files. Where they lie among images, `ENDING` picks them out."""
    home = _subfolder([table.parent], MASK_FOLDERS) or table.parent
    found = images_under(home)
    files = [file for file in found if ENDING.search(file.stem)] or found
    lossy = {file for file in files if file.suffix.lower() in (".jpg", ".jpeg")}
    files = [file for file in files if file not in lossy]
    if not files:
        blurred = " JPEG blurs a mask's values." * bool(lossy)
        raise InputError(f"{table} is a table of classes, and {home} has no PNG masks.{blurred}")
    return home, files


def _image_for(name: str, mask: Path, find: ImageFinder) -> Path:
    """A mask may lie beside a JPEG of its own name."""
    beside_it = (mask.with_suffix(suffix) for suffix in (".jpg", ".jpeg"))
    return next((file for file in beside_it if file.is_file()), None) or find(name)


def _masks_in(file: Path, table: Sequence[MaskClass], table_path: Path) -> dict[str, Mask]:
    values, by_index = _values(file, table)
    names: dict[int | None, set[str]] = defaultdict(set)
    for each in table:
        names[each.index if by_index else each.colour].add(each.name)
    present = [value for value in np.unique(values).tolist() if value or value in names]
    if odd := [value for value in present if len(names[value]) != 1]:
        listed = ", ".join(str(v) if by_index else f"#{v:06x}" for v in odd[:20])
        more = f" and {len(odd) - 20} more" * (len(odd) > 20)
        raise InputError(
            f"{file} has values that are not exactly one class in {table_path}: {listed}{more}. "
            "Give each a row. If they lie along edges, the mask was resized with smoothing."
        )
    by_name = defaultdict(list)
    for value in present:
        by_name[min(names[value])].append(value)
    return {
        name: masks.encode(np.isin(values, own))
        for name, own in by_name.items()
        if not _is_background(name)
    }


def _values(file: Path, table: Sequence[MaskClass]) -> tuple[NDArray[np.int64], bool]:
    """Each pixel's index if both the file and the table have indices, and else its colour."""
    image, has_indices = open_image(file), table[0].index is not None
    if has_indices and len(image.getbands()) == 1:
        return np.asarray(image).astype(np.int64), True
    rgb = np.asarray(image.convert("RGB")).astype(np.int64)
    if table[0].colour is not None:
        return rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2], False
    if (rgb != rgb[..., :1]).any():
        raise InputError(f"{file} is in colour, and its table has only indices. Add 'colour'.")
    return rgb[..., 0], True


def _is_background(name: str) -> bool:
    return plain_name(name) == BACKGROUND


def _read_mark(name: str, mask: Mask, facts: _Facts, dialect: Dialect, where: str) -> Mark | NoMark:
    if isinstance(instrument := dialect.instrument(name, where), NoMark):
        return instrument
    origin = max(filter(None, map(origin_in, facts.mask_origins.get(name, ()))), default=None)
    region = Region(masks=[mask], origin=origin)
    return mark_from(instrument, region, mask.size, dialect, where)
