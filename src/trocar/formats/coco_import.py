"""Reading COCO key points, as Trocar, CVAT, Label Studio and Roboflow write them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from trocar.dataset import Mark, Record
from trocar.errors import InputError
from trocar.formats.dialect import ABSENT, Dialect, NoMark, check_flags, unnamed
from trocar.formats.documents import read_json
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.image_finder import ImageFinder
from trocar.protocol.instruments import Instrument

LOOSE_POINTS = "default"
"""Label Studio's category for an image's key points. The instrument is named by a box."""
BOX_MARGIN_PX = 2
"""Label Studio rounds key points to whole pixels, but not boxes."""


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Image(FrameFacts):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(_Entry):
    id: str
    name: str
    keypoints: list[str] | None = None


class _Annotation(_Entry):
    image_id: str
    category_id: str
    keypoints: list[float] | None = None
    num_keypoints: int | None = None
    bbox: list[float] | None = None
    segmentation: Any = None
    score: float | None = None


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


class _Object(NamedTuple):
    """An annotation, with x, y and a flag for each of `names`."""

    where: str
    label: str
    names: list[str]
    triples: list[list[float]]
    box_xywh: list[float]
    has_extent: bool

    @property
    def placed(self) -> list[int]:
        return [at for at, (*_, flag) in enumerate(self.triples) if flag != ABSENT]

    def covers(self, x: float, y: float) -> bool:
        left, top, width, height = self.box_xywh
        return max(left - x, x - left - width, top - y, y - top - height) <= BOX_MARGIN_PX


def read_coco(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each listed image, with its marks as the reference."""
    file = read_json(path, _File, "a COCO key-point file")
    objects, find, records = _objects(file, path), ImageFinder(path, images), []
    check_flags((flag for own in objects.values() for o in own for *_, flag in o.triples), path)
    for image in file.images:
        where = f"{path}, image '{image.file_name}'"
        found = [
            _read_mark(each, dialect, image.is_exported)
            for each in _join_points_to_boxes(objects[image.id], dialect, where)
        ]
        reference, size = dialect.reference(found, image, where), (image.width, image.height)
        found_image = find(image.file_name, image.split)
        records.append(image.record(found_image, (size[0] or 0, size[1] or 0), reference))
    foreign = {image.id for image in file.images if not image.is_exported}
    if drawn := sum(bool(a.segmentation) for a in file.annotations if a.image_id in foreign):
        dialect.left_out["Outlines, since a study draws its own from the key points"] += drawn
    return records


def _objects(file: _File, path: Path) -> dict[str, list[_Object]]:
    """By the id of their image."""
    for what, entries in (("images", file.images), ("categories", file.categories)):
        for twice, count in Counter(entry.id for entry in entries).most_common(1):
            if count > 1:
                raise InputError(
                    f"{path} gives two {what} the same id, {twice}. Give each its own."
                )
    categories, listed = {c.id: c for c in file.categories}, {image.id for image in file.images}
    objects = defaultdict(list)
    for number, annotation in enumerate(file.annotations, start=1):
        where, category = f"{path}, annotation {number}", categories.get(annotation.category_id)
        if category is None or annotation.image_id not in listed:
            raise InputError(f"{where}: its {'image' if category else 'category'} is not listed.")
        objects[annotation.image_id].append(_object(annotation, category, where))
    return objects


def _object(entry: _Annotation, category: _Category, where: str) -> _Object:
    if entry.score is not None and entry.score < 1:
        raise InputError(
            f"{where} has a score of {entry.score:g}, as a model's prediction does. Once a person "
            "has checked the annotations, delete their scores."
        )
    numbers, box = entry.keypoints or [], [*(entry.bbox or ()), 0, 0, 0, 0][:4]
    names = category.keypoints or unnamed(len(numbers) // 3)
    if (numbers or entry.num_keypoints) and len(numbers) != 3 * len(names):
        raise InputError(
            f"{where}: its category has {len(names)} key points, so {3 * len(names)} numbers were "
            f"expected under 'keypoints', not {len(numbers)}."
        )
    triples = [numbers[at : at + 3] for at in range(0, len(numbers), 3)]
    has_extent = bool(box[2] * box[3] or entry.segmentation or entry.keypoints is None)
    return _Object(where, category.name, names if numbers else [], triples, box, has_extent)


def _read_mark(entry: _Object, dialect: Dialect, is_exported: bool) -> Mark | NoMark:
    instrument = dialect.instrument(entry.label, entry.where)
    if isinstance(instrument, NoMark):
        return instrument
    if is_exported and not entry.placed:
        return Mark(instrument.id, dict.fromkeys(k.id for k in instrument.keypoints))
    return dialect.flagged_mark(
        instrument, entry.names, entry.triples, entry.has_extent, entry.where
    )


def _join_points_to_boxes(objects: list[_Object], dialect: Dialect, where: str) -> list[_Object]:
    """Give each of Label Studio's loose key points to the one box that it can belong to."""
    loose = [o for o in objects if o.label == LOOSE_POINTS and not dialect.knows(o.label)]
    if not loose:
        return objects
    joined = [each for each in objects if each.label != LOOSE_POINTS]
    boxes = {
        at: instrument
        for at, each in enumerate(joined)
        if not each.placed and (instrument := dialect.with_keypoints(each.label, each.where))
    }
    for points in loose:
        for at in boxes:
            if not joined[at].names:
                blank = [[0.0, 0.0, ABSENT] for _ in points.names]
                joined[at] = joined[at]._replace(names=points.names, triples=blank)
        for place in points.placed:
            triples = joined[_owner(points, place, joined, boxes, dialect, where)].triples
            if triples[place][2] != ABSENT:
                raise _unmatched(points, place, where)
            triples[place] = points.triples[place]
    return joined


def _owner(
    points: _Object,
    place: int,
    objects: Sequence[_Object],
    boxes: dict[int, Instrument],
    dialect: Dialect,
    where: str,
) -> int:
    """By the point's name and then, if that leaves several boxes, by its position."""
    named = [at for at, i in boxes.items() if dialect.keypoint_ids(points.names, i)[place]]
    if not named and boxes:
        return min(boxes)  # Reading that mark refuses the name, or ignores it.
    around = [at for at in named if objects[at].covers(*points.triples[place][:2])]
    if len(owners := named if len(named) == 1 else around) != 1:
        raise _unmatched(points, place, where)
    return owners[0]


def _unmatched(points: _Object, place: int, where: str) -> InputError:
    return InputError(
        f"{where}: Label Studio writes key points apart from the boxes that name their "
        f"instruments, and '{points.names[place]}' does not belong to exactly one box. Draw one "
        "box around each instrument's points, or import the points as a table."
    )
