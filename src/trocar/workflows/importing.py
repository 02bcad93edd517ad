"""Bringing images and references into a study."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.coco import read_coco
from trocar.formats.images import images_under, is_image, read_image
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.study import catalogue, links, readiness
from trocar.study.answers import check_marks
from trocar.study.folder import Study
from trocar.study.frames import add_imported
from trocar.study.references import save_reference
from trocar.study.schema.frames import Use


@dataclass(frozen=True)
class Imported:
    """`missing` is what the study still needs before it admits workers."""

    images: int
    new_frames: int
    references: int
    missing: list[str]


def import_frames(
    study: str | Path,
    path: str | Path,
    *,
    images: str | Path | None = None,
    procedure: str | None = None,
    use: Literal["training", "qualification", "gold"] | None = None,
) -> Imported:
    """Add an image, a folder of images, or a COCO key-point file as references.

    `images` is the folder of a COCO file's images, and `use` sets its frames aside. Everything is
    checked before anything is added.
    """
    with Study(Path(study)) as opened:
        records = _read(Path(path), Path(images) if images else None, opened.protocol)
        if use and records[0].reference is None:
            raise InputError(f"A {use} frame needs a reference, so import a COCO key-point file.")
        for record in track(records, "Checking images"):
            _check(record, opened.protocol)
        before = catalogue.count_frames(opened)
        for record in track(records, "Importing"):
            frame = add_imported(opened, replace(record, procedure=procedure or record.procedure))
            if record.reference is not None:
                author, purpose = (
                    links.expert_called(opened, "import"),
                    Use(use) if use else frame.use,
                )
                save_reference(opened, author, frame.id, record.reference, None, purpose)
        return Imported(
            images=len(records),
            new_frames=catalogue.count_frames(opened) - before,
            references=sum(record.reference is not None for record in records),
            missing=readiness.missing(opened),
        )


def _read(path: Path, images: Path | None, protocol: Protocol) -> list[Record]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        records = [Record(image) for image in images_under(path)]
    elif is_image(path):
        records = [Record(path)]
    elif path.suffix.lower() == ".json":
        records = read_coco(path, protocol, images)
    else:
        raise InputError(
            f"{path} is no image, folder or COCO file. For video, use `trocar sample`."
        )
    if not records:
        raise InputError(f"{path} has no images in it.")
    return records


def _check(record: Record, protocol: Protocol) -> None:
    width, height = size = read_image(record.image).size
    if record.size not in (size, (0, 0)):
        raise InputError(
            f"{record.image} is {width}x{height} when upright, but is listed as "
            f"{record.size[0]}x{record.size[1]}. Was it annotated before it was resized or turned?"
        )
    try:
        check_marks(record.reference or (), protocol, size)
    except InputError as error:
        raise InputError(f"The reference for {record.image.name}: {error}") from None
