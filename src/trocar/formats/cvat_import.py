"""Reading CVAT for images 1.1: skeletons, boxes, polygons, ellipses, masks and tags."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from pydantic import ValidationError

from trocar import masks
from trocar.dataset import Mark, Mask, Point, Record, Size
from trocar.errors import InputError, explain
from trocar.formats.dialect import Dialect, Named, NoMark
from trocar.formats.documents import read_xml
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.image_finder import ImageFinder
from trocar.formats.images import MAX_PIXELS
from trocar.formats.regions import Region, beside, drawn_mark, origin_in, turned
from trocar.protocol.instruments import Shape

ELLIPSE_CORNERS = 360
_SHAPES: dict[str, Shape] = {"box": "box", "polygon": "mask", "ellipse": "mask", "mask": "mask"}


def read_cvat(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each image with its shapes and tags as the reference."""
    root, find, records = _read_root(path), ImageFinder(path, images), []
    dialect.require(_classes(root), path)
    declared = _declared_points(root)
    for image in root.iterfind("image"):
        where = f"{path}, image '{image.get('name')}'"
        try:
            size = int(image.attrib["width"]), int(image.attrib["height"])
            if not 0 < size[0] * size[1] <= MAX_PIXELS:
                raise InputError(f"{where} is listed as {size[0]}x{size[1]}, which no image is.")
            facts = FrameFacts.model_validate(image.attrib)
            found = [_read_mark(own, size, dialect, declared, where) for own in _objects(image)]
            reference = dialect.reference(found, facts, where)
            file = find(image.attrib["name"], image.get("subset"), size)
            records.append(facts.record(file, size, reference))
        except InputError:
            raise
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}.") from None
        except (KeyError, ValueError, OverflowError) as error:
            raise InputError(
                f"{where}: an attribute is missing or is no number ({error})."
            ) from None
    return records


def cvat_classes(path: Path) -> list[Named]:
    return list(_classes(_read_root(path)))


def _read_root(path: Path) -> Element:
    root = read_xml(path)
    if root.tag != "annotations" or root.find("track") is not None:
        raise InputError(f"{path} is not in the format 'CVAT for images 1.1'. Export it as that.")
    return root


def _classes(root: Element) -> Iterator[Named]:
    for label in root.iterfind("meta/*/labels/label"):
        if label.find("parent") is None:
            yield Named(label.findtext("name", ""), is_used=False)
    for first, *_ in (own for image in root.iterfind("image") for own in _objects(image)):
        if "label" in first.attrib:
            points = tuple(point.get("label", "") for point in first.iterfind("points"))
            shape = "keypoints" if points else _SHAPES.get(first.tag)
            yield Named(first.attrib["label"], shape, points)


def _objects(image: Element) -> list[list[Element]]:
    """Group an image's shapes into objects.

    Outlines with the same label and group are one object, together with at most one box.
    """
    objects: dict[object, list[Element]] = {}
    for shape in sorted(image, key=lambda shape: shape.tag != "box" and "group_id" in shape.attrib):
        group = shape.get("label"), shape.get("group_id", "0")
        joins = group[1] != "0" and shape.tag in _SHAPES
        is_second_box = shape.tag == "box" and group in objects
        objects.setdefault(group if joins and not is_second_box else shape, []).append(shape)
    places = {shape: at for at, shape in enumerate(image)}
    return sorted(objects.values(), key=lambda own: places[own[0]])


def _declared_points(root: Element) -> dict[str, list[str]]:
    """The names of each skeleton's points, from the file's head."""
    declared = defaultdict(list)
    for label in root.iterfind("meta/*/labels/label[parent]"):
        declared[label.findtext("parent", "")].append(label.findtext("name", ""))
    return declared


def _read_mark(
    parts: list[Element], size: Size, dialect: Dialect, declared: dict[str, list[str]], where: str
) -> Mark | NoMark:
    """CVAT still writes a tracked shape that has been switched off, with all of it `outside`."""
    shape = parts[0]
    instrument = dialect.instrument(shape.attrib["label"], where)
    if isinstance(instrument, NoMark):
        return instrument
    points = shape.findall("points")
    outside = {point.get("outside") for point in points}
    if shape.get("outside") == "1" or (shape.tag == "skeleton" and outside <= {"1"}):
        return NoMark.SWITCHED_OFF
    region = reduce(or_, (_region(part, size) for part in parts))
    if instrument.is_drawn:
        if shape.tag not in _SHAPES:
            raise InputError(
                f"{where}: '{instrument.id}' is a <{shape.tag}>, which gives no {instrument.shape}."
            )
        return drawn_mark(instrument, region, size, dialect, where)
    if instrument.keypoints and shape.tag in ("points", "polyline"):
        raise InputError(f"{where}: '{instrument.id}' must be a skeleton, not <{shape.tag}>.")
    if instrument.keypoints and shape.tag != "skeleton":
        return NoMark.BOX_ONLY
    given = [(point.attrib["label"], _read_point(point)) for point in points]
    # A point that the skeleton has, but this shape leaves out, is not visible.
    names = [name for name, _ in given]
    ids = dialect.keypoint_ids(names, instrument)
    ours = [keypoint.id for keypoint in instrument.keypoints if keypoint.id not in ids]
    absent = [n for n in declared.get(shape.attrib["label"], ours) if n not in names]
    mark = dialect.mark(instrument, [*given, *((name, None) for name in absent)], where)
    return beside(mark, instrument, region, size, dialect, where)


def _read_point(point: Element) -> Point | None:
    if "1" in (point.get("outside"), point.get("occluded")):
        return None
    x, y = map(float, point.attrib["points"].split(","))
    return x, y


def _region(shape: Element, size: Size) -> Region:
    def numbers(*names: str) -> list[float]:
        return [*map(float, np.asarray_chkfinite([shape.attrib[name] for name in names], float))]

    degrees = numbers("rotation")[0] if "rotation" in shape.attrib else 0
    origin = origin_in(shape.findtext("attribute[@name='mask_origin']"))
    match shape.tag:
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return Region((left, top, right, bottom), degrees)
        case "polygon":
            corners = (pair.split(",") for pair in shape.attrib["points"].split(";"))
            return Region(polygons=[[(float(x), float(y)) for x, y in corners]], origin=origin)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
            ring = zip(x + across * np.cos(angles), y + down * np.sin(angles), strict=True)
            return Region(polygons=[turned([*ring], degrees)])
        case "mask":
            return Region(masks=[_mask(shape, size)], origin=origin)
    return Region()


def _mask(shape: Element, size: Size) -> Mask:
    """Decode a CVAT mask, whose runs go along each row of its own box in turn."""
    left, top, width, height = (int(shape.attrib[n]) for n in ("left", "top", "width", "height"))
    runs = [int(run) for run in shape.attrib["rle"].split(",")]
    fits = 0 <= left <= left + width <= size[0] and 0 <= top <= top + height <= size[1]
    if not fits or sum(runs) != width * height or min(runs) < 0:
        raise ValueError("a mask's runs don't fill its box, or that is not inside the image")
    bitmap = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return masks.paste(bitmap, np.s_[top : top + height, left : left + width], size)
