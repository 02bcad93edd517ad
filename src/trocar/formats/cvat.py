"""Writing CVAT for images 1.1. A mark is a skeleton, a box, a mask or, with none of them, a tag."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from trocar import masks
from trocar.dataset import Mark, Mask, MaskOrigin, Record
from trocar.formats.documents import add_element, write_json, write_xml
from trocar.formats.frame_facts import facts_of
from trocar.formats.skeletons import bones, describe
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument

_ORIGIN: dict[str, Any] = {
    "name": "mask_origin",
    "mutable": False,
    "input_type": "select",
    "default_value": MaskOrigin.DRAWN.value,
    "values": [origin.value for origin in MaskOrigin],
}
_SHOWN = {"source": "manual", "occluded": "0", "z_order": "0"}


def write_cvat(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Write `path`, and beside it the labels to paste into a new task, which CVAT needs first.

    CVAT knows an image by its path under `images`.
    """
    root = Element("annotations")
    add_element(root, "version").text = "1.1"
    project = add_element(add_element(root, "meta"), "project", name=describe(protocol))
    tasks, labels = add_element(project, "tasks"), add_element(project, "labels")
    for number, (name, size) in enumerate(Counter(map(_subset, records)).items()):
        add_element(tasks, "task", id=number, name=name, size=size, mode="annotation", subset=name)
    for instrument in protocol.classes:
        _declare(labels, instrument)
    for number, record in enumerate(sorted(records, key=lambda record: record.image)):
        root.append(_image(number, record, protocol))
    write_xml(path, root)
    write_json(path.with_suffix(".labels.json"), [_label(i) for i in protocol.classes])


def _declare(labels: Element, instrument: Instrument) -> None:
    if instrument.is_drawn:
        label = add_element(labels, "label", name=instrument.id, type="any")
        values = "\n".join(_ORIGIN["values"])
        add_element(add_element(label, "attributes"), "attribute", **_ORIGIN | {"values": values})
        return
    if not instrument.keypoints:
        add_element(labels, "label", name=instrument.id, type="tag")
        return
    add_element(labels, "label", name=instrument.id, type="skeleton", svg=_drawing(instrument))
    for keypoint in instrument.keypoints:
        add_element(labels, "label", name=keypoint.id, type="points", parent=instrument.id)


def _label(instrument: Instrument) -> dict[str, Any]:
    label = {"name": instrument.id, "type": "tag", "attributes": []}
    if instrument.is_drawn:
        return label | {"type": "any", "attributes": [_ORIGIN]}
    if not instrument.keypoints:
        return label
    points = [{"name": k.id, "type": "points", "attributes": []} for k in instrument.keypoints]
    return label | {"type": "skeleton", "sublabels": points, "svg": _drawing(instrument)}


def _drawing(instrument: Instrument) -> str:
    """The skeleton as CVAT's editor draws it, in a square of 100."""
    count = len(instrument.keypoints)
    places = [k.at or ((n + 0.5) / count, 0.5) for n, k in enumerate(instrument.keypoints)]
    x, y = zip(*((round(100 * a, 1), round(100 * b, 1)) for a, b in places), strict=True)
    lines = [
        f'<line x1="{x[a]}" y1="{y[a]}" x2="{x[b]}" y2="{y[b]}" data-type="edge" '
        f'data-node-from="{a + 1}" data-node-to="{b + 1}"></line>'
        for a, b in bones(instrument)
    ]
    circles = [
        f'<circle r="1.5" cx="{x[n]}" cy="{y[n]}" data-type="element node" '
        f'data-element-id="{n + 1}" data-node-id="{n + 1}" data-label-name="{k.id}"></circle>'
        for n, k in enumerate(instrument.keypoints)
    ]
    return "".join(lines + circles)


def _subset(record: Record) -> str:
    return record.split or "default"


def _image(number: int, record: Record, protocol: Protocol) -> Element:
    width, height = map(str, record.size)
    image = Element("image", id=str(number), name=record.image.name, width=width, height=height)
    image.set("subset", _subset(record))
    image.attrib |= {name: str(value) for name, value in facts_of(record).items()}
    for group, mark in enumerate(record.marks or (), start=1):
        if protocol.instrument(mark.instrument).is_drawn:
            image.extend(_drawn(mark, group))
            continue
        tag, state = ("skeleton", {"occluded": "0", "z_order": "0"}) if mark.points else ("tag", {})
        shape = SubElement(image, tag, state, label=mark.instrument, source="manual")
        # CVAT wants a place even for a point that it doesn't show.
        anchor = next(filter(None, mark.points.values()), None)
        # A skeleton that is all outside would be switched off.
        hidden = "outside" if anchor else "occluded"
        for name, point in mark.points.items():
            x, y = point or anchor or (0, 0)
            state = {"outside": "0", "occluded": "0", hidden: str(int(point is None))}
            SubElement(
                shape, "points", state, label=name, source="manual", points=f"{x:.2f},{y:.2f}"
            )
    return image


def _drawn(mark: Mark, group: int) -> list[Element]:
    """A box and its mask are one group."""
    common = {"label": mark.instrument, **_SHOWN}
    common |= {"group_id": str(group)} if mark.box and mark.mask else {}
    shapes = []
    if mark.box:
        corners = zip(("xtl", "ytl", "xbr", "ybr"), mark.box, strict=True)
        shapes.append(Element("box", common | {name: f"{at:.3f}" for name, at in corners}))
    if mark.mask:
        shapes.append(mask := Element("mask", common | _runs(mark.mask)))
        origin = mark.mask_origin or MaskOrigin.DRAWN
        SubElement(mask, "attribute", name="mask_origin").text = origin.value
    return shapes


def _runs(mask: Mask) -> dict[str, str]:
    left, top, right, bottom = map(int, masks.bounds(mask))
    pixels = masks.decode(mask)[top:bottom, left:right].ravel()
    runs = np.diff([0, *np.flatnonzero(np.diff(pixels, prepend=False)), pixels.size])
    place = {"left": left, "top": top, "width": right - left, "height": bottom - top}
    return {"rle": ", ".join(map(str, runs))} | {name: str(px) for name, px in place.items()}
