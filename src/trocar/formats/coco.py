"""COCO key points. Each instrument is a category, and each mark an annotation."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import BaseModel

from trocar.crowd.outline import outline
from trocar.dataset import Mark, Record, Size
from trocar.errors import InputError
from trocar.formats.documents import read_json, write_json
from trocar.formats.images import image_finder
from trocar.protocol import Instrument, Protocol

VISIBLE = 2


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int = 0
    height: int = 0
    procedure: str | None = None
    phase: str | None = None
    index: int | None = None
    time_s: float | None = None


class _Category(BaseModel):
    id: int | str
    name: str
    keypoints: list[str | int] = []


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    keypoints: list[float] = []


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_coco(path: Path, protocol: Protocol, images: Path | None = None) -> list[Record]:
    """Each listed image with its marks as the reference. No annotation means no instrument."""
    file = read_json(path, _File, "a COCO key-point file")
    categories = {str(category.id): category for category in file.categories}
    listed = {str(image.id) for image in file.images}
    if len(listed) < len(file.images):
        raise InputError(f"{path} gives two images the same id.")
    marks: dict[str, list[Mark]] = defaultdict(list)
    for number, annotation in enumerate(file.annotations, start=1):
        where = f"{path}, annotation {number}"
        category = categories.get(str(annotation.category_id))
        if category is None or str(annotation.image_id) not in listed:
            raise InputError(f"{where}: its {'image' if category else 'category'} is not listed.")
        marks[str(annotation.image_id)].append(_read_mark(annotation, category, protocol, where))
    find = image_finder(path, images)
    return [
        Record(
            find(image.file_name),
            (image.width, image.height),
            image.procedure,
            image.phase,
            image.index,
            image.time_s,
            reference=tuple(marks[str(image.id)]),
        )
        for image in file.images
    ]


def write_coco(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Write each record's best marks. Image paths are written as given, so make them relative."""
    category_ids = {item.id: number for number, item in enumerate(protocol.instruments, start=1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, record in enumerate(records, start=1):
        images.append(_image_entry(image_id, record))
        for mark in record.marks or ():
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": category_ids[mark.instrument],
                    "iscrowd": 0,
                    **_geometry(mark, protocol.instrument(mark.instrument), record.size),
                }
            )
    categories = [
        {
            "id": category_ids[instrument.id],
            "name": instrument.id,
            "supercategory": "instrument",
            "keypoints": [keypoint.id for keypoint in instrument.keypoints],
            "skeleton": [],
        }
        for instrument in protocol.instruments
    ]
    info = {
        "description": f"{protocol.title}. {protocol.notice}" if protocol.notice else protocol.title
    }
    write_json(
        path, {"info": info, "images": images, "annotations": annotations, "categories": categories}
    )


def _read_mark(entry: _Annotation, category: _Category, protocol: Protocol, where: str) -> Mark:
    by_name = {name.casefold(): i for i in protocol.instruments for name in (i.name, i.id)}
    instrument = by_name.get(category.name.strip().casefold())
    if instrument is None:
        known = ", ".join(instrument.id for instrument in protocol.instruments)
        raise InputError(
            f"{where}: study.toml has no instrument '{category.name}'. It has: {known}."
        )
    ours = [keypoint.id for keypoint in instrument.keypoints]
    if not ours:
        return Mark(instrument.id)
    if len(entry.keypoints) != 3 * len(ours):
        raise InputError(
            f"{where}: '{instrument.id}' has {len(ours)} key points in study.toml, so "
            f"{3 * len(ours)} numbers were expected under 'keypoints', not {len(entry.keypoints)}."
        )
    # Points are matched by name where the file uses ours, and otherwise by their order.
    theirs = [str(name).casefold() for name in category.keypoints]
    names = theirs if sorted(theirs) == sorted(ours) else ours
    triples = np.reshape(entry.keypoints, (-1, 3)).tolist()
    points = {
        name: (x, y) if flag == VISIBLE else None
        for name, (x, y, flag) in zip(names, triples, strict=True)
    }
    return Mark(instrument.id, {name: points[name] for name in ours})


def _image_entry(image_id: int, record: Record) -> dict[str, Any]:
    entry = _Image(
        id=image_id,
        file_name=record.image.as_posix(),
        width=record.size[0],
        height=record.size[1],
        procedure=record.procedure,
        phase=record.phase,
        index=record.index,
        time_s=record.time_s,
    ).model_dump(exclude_none=True)
    if record.reference is None and record.consensus:
        consensus = record.consensus
        return entry | {
            "source": "consensus",
            "confidence": consensus.confidence,
            "tie": consensus.tie,
        }
    return entry | {"source": "reference"}


def _geometry(mark: Mark, instrument: Instrument, size: Size) -> dict[str, Any]:
    """The box and the area are the outline's or, where there is none, those of the key points."""
    points = [mark.points[keypoint.id] for keypoint in instrument.keypoints]
    visible = [point for point in points if point is not None]
    polygons = outline(mark, instrument, size)
    corners = np.array(
        [corner for polygon in polygons for corner in polygon] or visible or [(0, 0)]
    )
    box = [*corners.min(axis=0), *np.ptp(corners, axis=0)]
    area = sum(cv2.contourArea(np.array(polygon, np.float32)) for polygon in polygons)
    triples = [(round(p[0], 2), round(p[1], 2), VISIBLE) if p else (0, 0, 0) for p in points]
    return {
        "keypoints": [number for triple in triples for number in triple],
        "num_keypoints": len(visible),
        "segmentation": [np.round(polygon, 2).ravel().tolist() for polygon in polygons],
        "bbox": np.round(box, 2).tolist(),
        "area": round(float(area or box[2] * box[3]), 2),
    }
