"""Reading COCO's marks, as Trocar, CVAT, Label Studio and Roboflow write them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trocar.dataset import Mark, Record, Size
from trocar.errors import InputError, Remedy
from trocar.formats.coco_file import Annotation, CocoFile, ImageEntry, Listed, Rle, read_coco_file
from trocar.formats.dialect import ABSENT, Dialect, Named, NoMark, check_flags, unnamed
from trocar.formats.image_finder import ImageFinder, MissingImageError
from trocar.formats.regions import Region, beside, drawn_mark
from trocar.formats.video_frames import find_video, frame_size, names_video
from trocar.progress import track
from trocar.protocol.instruments import IGNORE, Instrument

LOOSE_POINTS = "default"
"""Label Studio's category for an image's key points. The instrument is named by a box."""
BOX_MARGIN_PX = 2
"""Label Studio rounds key points to whole pixels, but not boxes."""


class _Object(NamedTuple):
    """An annotation, with x, y and a flag for each of `names`."""

    where: str
    label: str
    names: list[str]
    triples: list[list[float]]
    region: Region
    entry: Annotation

    @property
    def placed(self) -> list[int]:
        return [at for at, (*_, flag) in enumerate(self.triples) if flag != ABSENT]

    def covers(self, x: float, y: float) -> bool:
        left, top, right, bottom = self.region.box or (0, 0, 0, 0)
        return max(left - x, x - right, top - y, y - bottom) <= BOX_MARGIN_PX


def read_coco(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each listed image, with its marks as the reference.

    For a frame of a video, the record's `image` is the video.
    """
    file = read_coco_file(path)
    objects, find, records = _objects(file, path), ImageFinder(path, images), []
    has_loose_points = not dialect.knows(LOOSE_POINTS)
    named = _classes(file, objects)
    dialect.require((n for n in named if not (has_loose_points and n.name == LOOSE_POINTS)), path)
    check_flags((flag for own in objects.values() for o in own for *_, flag in o.triples), path)
    for image in track(file.images, "Reading labels"):
        where, picture = f"{path}, image '{image.file_name or image.id}'", locate(image, find)
        own = _join_points_to_boxes(objects[image.id], dialect, where)
        size = image.size or frame_size(picture)
        found = [_read_mark(each, size, dialect, image.is_exported) for each in own]
        reference = dialect.reference(found, image, where)
        record = image.record(picture, size, reference)
        records.append(replace(record, index=image.frame_number) if image.index is None else record)
    return records


def coco_classes(path: Path) -> list[Named]:
    file = read_coco_file(path)
    return list(_classes(file, _objects(file, path)))


def locate(image: ImageEntry, find: ImageFinder) -> Path:
    """The image's file or, for a frame that has no file of its own, its video."""
    is_frame = image.frame_number is not None
    video = next((n for n in (image.video, image.file_name) if is_frame and names_video(n)), None)
    if video == image.file_name or (video and not image.file_name):
        return find_video(video, find)
    try:
        return find(image.file_name, image.split, image.size)
    except MissingImageError:
        if video:
            return find_video(video, find)
        raise


def keypoints_of(listed: Listed) -> tuple[list[str], list[list[float]]]:
    """The names of an annotation's key points, and x, y and a flag for each."""
    numbers = listed.entry.keypoints or []
    names = listed.category.keypoints or unnamed(len(numbers) // 3)
    if (numbers or listed.entry.num_keypoints) and len(numbers) != 3 * len(names):
        raise InputError(
            f"{listed.where}: its category has {len(names)} key points, so {3 * len(names)} "
            f"numbers were expected under 'keypoints', not {len(numbers)}."
        )
    return names if numbers else [], [numbers[at : at + 3] for at in range(0, len(numbers), 3)]


def _objects(file: CocoFile, path: Path) -> dict[str, list[_Object]]:
    """The annotations by the id of their image, including each image's region to ignore."""
    objects = defaultdict(list)
    for each in file.listed(path):
        where, entry = each.where, each.entry
        objects[entry.image_id].append(
            _Object(where, each.category.name, *keypoints_of(each), entry.region(where), entry)
        )
    for image in (image for image in file.images if isinstance(image.ignore, Rle)):
        where = f"{path}, image '{image.file_name}'"
        entry = Annotation(image_id=image.id, category_id="", segmentation=image.ignore)
        objects[image.id].append(_Object(where, IGNORE, [], [], entry.region(where), entry))
    return objects


def _classes(file: CocoFile, objects: Mapping[str, Sequence[_Object]]) -> Iterator[Named]:
    """The file's classes, with the shape of each annotation.

    Trocar's exports pad the key points with `unused_` names, and give a mark with no visible point
    the whole frame as its box. Neither counts as a shape.
    """
    yield from (Named(category.name, is_used=False) for category in file.categories)
    for image in file.images:
        for each in objects[image.id]:
            names = tuple(name for name in each.names if not name.startswith("unused_"))
            if each.placed:
                yield Named(each.label, "keypoints", names)
            else:
                is_nowhere = image.is_exported and each.entry.iscrowd
                yield Named(each.label, None if is_nowhere else each.region.shape)


def _read_mark(found: _Object, size: Size, dialect: Dialect, is_exported: bool) -> Mark | NoMark:
    where, region, entry = found.where, found.region, found.entry
    if entry.score is not None and entry.score < 1 and not dialect.proposals:
        raise InputError(
            f"{where} has a score of {entry.score:g}, as a model's prediction does. Once a person "
            "has checked the annotations, delete their scores.",
            Remedy("Or have workers correct them", argument="proposals"),
        )
    if isinstance(instrument := dialect.instrument(found.label, where), NoMark):
        return instrument
    if entry.iscrowd and region.masks:
        dialect.changed["Masks with iscrowd 1, which are taken for one object each"] += 1
    if entry.doubtful and instrument.shape != "mask":
        dialect.left_out["Masks that a model made, and doubts"] += 1
        region = Region(region.box)
    if instrument.is_drawn:
        for at in found.placed:
            dialect.pass_over(found.names[at], instrument, where)
        return drawn_mark(instrument, region, size, dialect, where)
    mark = _with_keypoints(found, instrument, dialect, is_exported)
    is_own_outline = is_exported and not region.masks  # A study draws that for itself.
    if is_own_outline and (entry.iscrowd or not dialect.keeps_boxes):
        return mark
    return beside(mark, instrument, region, size, dialect, where)


def _with_keypoints(
    found: _Object, instrument: Instrument, dialect: Dialect, is_exported: bool
) -> Mark | NoMark:
    if is_exported and not found.placed and (found.entry.iscrowd or not instrument.keypoints):
        return Mark(instrument.id, dict.fromkeys(k.id for k in instrument.keypoints))
    left, top, right, bottom = found.region.box or (0, 0, 0, 0)
    has_extent = (right - left) * (bottom - top) or found.entry.segmentation
    has_box = bool(has_extent or found.entry.keypoints is None)
    return dialect.flagged_mark(instrument, found.names, found.triples, has_box, found.where)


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
    """The box that a point belongs to: by its name or, if several fit, by its position."""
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
