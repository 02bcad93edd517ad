"""A model's marks as COCO, under the ids and names of the data that it learnt from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trocar import masks
from trocar.dataset import Found, Size
from trocar.formats.dialect import VISIBLE
from trocar.formats.documents import write_json
from trocar.formats.run import Finding


@dataclass(frozen=True)
class Looked:
    image: Path
    size: Size
    found: list[Found]


def write_predictions(
    path: Path, results: Sequence[Looked], finding: Finding, home: Path, about: str
) -> None:
    """Write the predictions. Image paths are relative to the folder `home`."""
    ids = dict(zip((each.id for each in finding.classes), finding.category_ids, strict=True))
    images = [
        {"id": at, "file_name": Path(os.path.relpath(each.image, home)).as_posix()}
        | {"width": each.size[0], "height": each.size[1]}
        for at, each in enumerate(results, start=1)
    ]
    entries = [
        {"image_id": at, "category_id": ids[found.mark.instrument]} | _entry(found)
        for at, each in enumerate(results, start=1)
        for found in each.found
    ]
    categories = [
        {"id": number, "name": name} | ({"keypoints": points} if points else {})
        for number, name, points in zip(
            finding.category_ids, finding.names, finding.keypoint_names, strict=True
        )
    ]
    annotations = [{"id": at} | entry for at, entry in enumerate(entries, start=1)]
    write_json(
        path,
        {
            "info": {"description": about},
            "images": images,
            "annotations": annotations,
            "categories": categories,
        },
    )


def _entry(found: Found) -> dict[str, object]:
    mark = found.mark
    left, top, right, bottom = masks.bounds(mark.mask) if mark.mask else mark.box or (0, 0, 0, 0)
    width, height = round(right - left, 2), round(bottom - top, 2)
    entry: dict[str, object] = {
        "bbox": [left, top, width, height],
        "area": round(width * height, 2),
        "iscrowd": 0,
    }
    if mark.mask:
        entry |= {
            "segmentation": masks.as_coco(mark.mask),
            "area": masks.area(mark.mask),
            "mask_origin": mark.mask_origin,
        }
    if mark.points:
        numbers = [
            n for point in mark.points.values() for n in ((*point, VISIBLE) if point else (0, 0, 0))
        ]
        entry |= {"keypoints": numbers, "num_keypoints": sum(map(bool, mark.points.values()))}
    # An import would take a score of 1 for a person's label.
    return entry | {"score": min(round(found.score, 4), 0.9999)}
