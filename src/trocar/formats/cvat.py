"""CVAT for images 1.1. An instrument is a skeleton or, if it has no key points, a tag."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

from pydantic import ValidationError

from trocar.dataset import Mark, Point, Record
from trocar.errors import InputError, explain
from trocar.formats.dialect import Dialect, NoMark
from trocar.formats.documents import write_json
from trocar.formats.files import write_atomically
from trocar.formats.frame_facts import FrameFacts, facts_of
from trocar.formats.image_finder import ImageFinder
from trocar.formats.skeletons import bones, describe
from trocar.formats.text import UNICODE, read_text
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument


def read_cvat(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    """Each image with its skeletons and tags as the reference."""
    try:
        root = fromstring(read_text(path, max_mb=200, encodings=UNICODE))
    except ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}.") from None
    if root.tag != "annotations" or root.find("track") is not None:
        raise InputError(f"{path} is not in the format 'CVAT for images 1.1'. Export it as that.")
    find, declared, records = ImageFinder(path, images), _declared_points(root), []
    for image in root.iterfind("image"):
        where = f"{path}, image '{image.get('name')}'"
        try:
            size = int(image.attrib["width"]), int(image.attrib["height"])
            facts = FrameFacts.model_validate(image.attrib)
            found = [_read_mark(shape, dialect, declared, where) for shape in image]
            reference = dialect.reference(found, facts, where)
            file = find(image.attrib["name"], image.get("subset"))
            records.append(facts.record(file, size, reference))
        except InputError:
            raise
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}.") from None
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{where}: an attribute is missing or is no number ({error})."
            ) from None
    return records


def write_cvat(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Write `path`, and beside it the labels to paste into a new task, which CVAT needs first.

    CVAT knows an image by its path under `images`.
    """
    root = Element("annotations")
    _add(root, "version").text = "1.1"
    project = _add(_add(root, "meta"), "project", name=describe(protocol))
    tasks, labels = _add(project, "tasks"), _add(project, "labels")
    for number, (name, size) in enumerate(Counter(map(_subset, records)).items()):
        _add(tasks, "task", id=number, name=name, size=size, mode="annotation", subset=name)
    for instrument in protocol.instruments:
        _declare(labels, instrument)
    for number, record in enumerate(sorted(records, key=lambda record: record.image)):
        root.append(_image(number, record))
    indent(root)
    write_atomically(path, tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")
    write_json(path.with_suffix(".labels.json"), [_label(i) for i in protocol.instruments])


def _declared_points(root: Element) -> dict[str, list[str]]:
    """The names of each skeleton's points, from the file's head."""
    declared = defaultdict(list)
    for label in root.iterfind("meta/*/labels/label[parent]"):
        declared[label.findtext("parent", "")].append(label.findtext("name", ""))
    return declared


def _read_mark(
    shape: Element, dialect: Dialect, declared: dict[str, list[str]], where: str
) -> Mark | NoMark:
    """CVAT still writes a tracked shape that has been switched off, with all of it `outside`."""
    instrument = dialect.instrument(shape.attrib["label"], where)
    if isinstance(instrument, NoMark):
        return instrument
    points = shape.findall("points")
    outside = {point.get("outside") for point in points}
    if shape.get("outside") == "1" or (shape.tag == "skeleton" and outside <= {"1"}):
        return NoMark.SWITCHED_OFF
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
    return dialect.mark(instrument, [*given, *((name, None) for name in absent)], where)


def _read_point(point: Element) -> Point | None:
    if "1" in (point.get("outside"), point.get("occluded")):
        return None
    x, y = map(float, point.attrib["points"].split(","))
    return x, y


def _add(parent: Element, tag: str, /, **fields: object) -> Element:
    """A new last child, with an element of text for each field."""
    child = SubElement(parent, tag)
    for name, value in fields.items():
        SubElement(child, name).text = str(value)
    return child


def _declare(labels: Element, instrument: Instrument) -> None:
    if not instrument.keypoints:
        _add(labels, "label", name=instrument.id, type="tag")
        return
    _add(labels, "label", name=instrument.id, type="skeleton", svg=_drawing(instrument))
    for keypoint in instrument.keypoints:
        _add(labels, "label", name=keypoint.id, type="points", parent=instrument.id)


def _label(instrument: Instrument) -> dict[str, Any]:
    label = {"name": instrument.id, "type": "tag", "attributes": []}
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


def _image(number: int, record: Record) -> Element:
    width, height = map(str, record.size)
    image = Element("image", id=str(number), name=record.image.name, width=width, height=height)
    image.set("subset", _subset(record))
    image.attrib |= {name: str(value) for name, value in facts_of(record).items()}
    for mark in record.marks or ():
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
