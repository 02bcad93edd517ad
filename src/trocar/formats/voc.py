"""Pascal VOC's boxes: an XML file for each image. Pixels count from 1, with both ends inside."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from pydantic import ValidationError

from trocar.dataset import Box, Mark, Record, Size
from trocar.errors import InputError, explain
from trocar.formats.dialect import Dialect, Named, NoMark
from trocar.formats.documents import add_element, read_xml, write_xml
from trocar.formats.files import write_atomically
from trocar.formats.frame_facts import FrameFacts, facts_of
from trocar.formats.image_finder import ImageFinder, MissingImageError
from trocar.formats.images import read_image
from trocar.formats.regions import Region, mark_from
from trocar.formats.shapes import shapes
from trocar.progress import track
from trocar.protocol import Protocol

IMAGES = Path("JPEGImages")
_EDGES = "xmin", "ymin", "xmax", "ymax"


def voc_files(path: Path) -> list[Path]:
    """The VOC files in and below a folder, or the one file that `path` is."""
    files = [path] if path.is_file() else sorted(path.rglob("[!.]*.[xX][mM][lL]"))
    return [file for file in files if _is_voc(file)]


def read_voc(path: Path, dialect: Dialect, images: Path | None = None) -> list[Record]:
    roots = {file: read_xml(file) for file in track(voc_files(path), "Reading labels")}
    dialect.require((named for root in roots.values() for named in _classes(root)), path)
    find, records = ImageFinder(path / "*.xml" if path.is_dir() else path, images), []
    for file, root in roots.items():
        image = _image_of(file, root, find, listed := _listed_size(root, file))
        size = listed or read_image(image).size
        found = [_read_mark(each, size, dialect, str(file)) for each in root.iterfind("object")]
        try:
            facts = FrameFacts.model_validate(root.attrib)
        except ValidationError as error:
            raise InputError(f"{file}: {explain(error)}.") from None
        records.append(facts.record(image, size, dialect.reference(found, facts, str(file))))
    return records


def voc_classes(path: Path) -> list[Named]:
    return [named for file in voc_files(path) for named in _classes(read_xml(file))]


def write_voc(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """`path` lists the classes. Beside it go `Annotations`, and the split in `ImageSets`."""
    for record in records:
        root = Element("annotation", {name: str(value) for name, value in facts_of(record).items()})
        add_element(root, "folder").text = IMAGES.name
        add_element(root, "filename").text = record.image.name
        add_element(root, "size", width=record.size[0], height=record.size[1], depth=3)
        for shape in (s for s in shapes(record, protocol) if s.instrument in protocol.placed):
            left, top, width, height = shape.box_xywh
            edges = (
                f"{round(at, 3):.10g}" for at in (left + 1, top + 1, left + width, top + height)
            )
            entry = add_element(root, "object", name=shape.instrument.id, truncated=0, difficult=0)
            add_element(entry, "bndbox", **dict(zip(_EDGES, edges, strict=True)))
        write_xml(path.parent / "Annotations" / f"{record.name}.xml", root)
    for part in {record.split or "train" for record in records}:
        names = "".join(f"{r.name}\n" for r in records if (r.split or "train") == part)
        write_atomically(path.parent / "ImageSets" / "Main" / f"{part}.txt", names.encode())
    write_atomically(path, "".join(f"{each.id}\n" for each in protocol.placed).encode())


def _is_voc(file: Path) -> bool:
    """Whether it starts as a VOC file does. A damaged one is then refused, and not skipped."""
    with file.open("rb") as opened:
        head = opened.read(1024).replace(b"\0", b"")
    return b"<annotation>" in head or b"<annotation " in head


def _classes(root: Element) -> Iterator[Named]:
    return (Named(each.findtext("name", "").strip(), "box") for each in root.iterfind("object"))


def _image_of(file: Path, root: Element, find: ImageFinder, size: Size | None) -> Path:
    """Find the image by the XML file's name first, since `filename` goes stale on renaming."""
    try:
        return find(f"{file.parent.name}/{file.stem}", size=size)
    except MissingImageError:
        return find(root.findtext("filename", "").strip() or file.stem, size=size)


def _listed_size(root: Element, file: Path) -> Size | None:
    width, height = (int(_number(root, f"size/{side}", file, "0")) for side in ("width", "height"))
    return (width, height) if width and height else None


def _read_mark(entry: Element, size: Size, dialect: Dialect, where: str) -> Mark | NoMark:
    instrument = dialect.instrument(entry.findtext("name", "").strip(), where)
    if isinstance(instrument, NoMark):
        return instrument
    region = Region(_box(entry, where))
    return mark_from(instrument, region, size, dialect, where)


def _box(entry: Element, where: str) -> Box:
    """A 0 comes from a tool that counts from zero, and is the first pixel too."""
    left, top, right, bottom = (_number(entry, f"bndbox/{edge}", where) for edge in _EDGES)
    left, top = (edge if edge < 0 else max(edge - 1, 0) for edge in (left, top))
    return left, top, right, bottom


def _number(parent: Element, name: str, where: object, default: str = "") -> float:
    try:
        if math.isfinite(number := float(parent.findtext(name) or default)):
            return number
    except ValueError:
        pass
    raise InputError(f"{where}: <{name.rpartition('/')[2]}> is missing or is no number.")
