"""A COCO file whose boxes and key points are to get masks. All else in it stays as it is."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from trocar import masks
from trocar.dataset import Mark, Mask, MaskOrigin, Record
from trocar.errors import InputError
from trocar.formats.coco_file import ImageEntry, Listed, read_coco_file
from trocar.formats.coco_import import keypoints_of, locate
from trocar.formats.dialect import VISIBLE, check_flags
from trocar.formats.documents import read_json, write_json
from trocar.formats.image_finder import ImageFinder


class Prompt(NamedTuple):
    """A mark that prompts SAM 2, made from the annotation at this `place` in the file."""

    place: int
    mark: Mark


class PromptFile:
    """`prompts[i]` are the prompts for `frames[i]`. Key points are preferred to a box.

    A mask that the file says a person drew or accepted is kept.
    """

    def __init__(self, path: Path, images: Path | None) -> None:
        file, find = read_coco_file(path), ImageFinder(path, images)
        self._document = read_json(path, dict[str, Any], "a COCO file")
        by_id, found = {image.id: image for image in file.images}, defaultdict(list)
        check_flags((flag for e in file.listed(path) for *_, flag in keypoints_of(e)[1]), path)
        for each in file.listed(path):
            if mark := _prompt(each, by_id[each.entry.image_id]):
                found[each.entry.image_id].append(Prompt(each.place, mark))
        if not found:
            raise InputError(f"{path} has no box and no visible key point that lacks a mask.")
        self.prompts = list(found.values())
        self.frames = [
            Record(locate(image, find), image.size or (0, 0), index=image.frame_number)
            for image in map(by_id.__getitem__, found)
        ]

    def give_mask(self, prompt: Prompt, mask: Mask, confidence: float, is_doubtful: bool) -> None:
        left, top, right, bottom = masks.bounds(mask)
        entry = self._document["annotations"][prompt.place]
        entry |= {
            "segmentation": masks.as_coco(mask),
            "area": masks.area(mask),
            "bbox": entry["bbox"] if prompt.mark.box else [left, top, right - left, bottom - top],
            "iscrowd": 0,
            "mask_origin": MaskOrigin.UNSEEN.value,
            "mask_confidence": round(confidence, 3),
            "doubtful": is_doubtful,
        }

    def write(self, path: Path) -> None:
        write_json(path, self._document)


def _prompt(listed: Listed, image: ImageEntry) -> Mark | None:
    entry, (names, triples) = listed.entry, keypoints_of(listed)
    is_nowhere = image.is_exported and entry.iscrowd
    if is_nowhere or entry.mask_origin in (MaskOrigin.DRAWN, MaskOrigin.ACCEPTED):
        return None
    pairs = zip(names, triples, strict=True)
    if points := {name: (x, y) for name, (x, y, flag) in pairs if flag == VISIBLE}:
        return Mark(listed.category.name, points)
    box = entry.region(listed.where).upright_box
    return (
        Mark(listed.category.name, box=box) if box and box[0] < box[2] and box[1] < box[3] else None
    )
