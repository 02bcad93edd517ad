"""Writing the files of an export: its labels, its pictures and its card."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trocar.dataset import Placement, Record
from trocar.errors import Action, InputError, Remedy
from trocar.formats.data_card import Card, write_card
from trocar.formats.images import encode_jpeg, read_image
from trocar.formats.layouts import Layout
from trocar.formats.shapes import image_in_source, record_in_source
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.report.wording import counted
from trocar.workflows.export_contents import Sizes

CLIPS = Path("clips")
_UNMOVED = (1, 0, 0, 0, 1, 0)


def card_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.card.md")


def _require_files(records: Sequence[Record]) -> None:
    if lost := [record.file for record in records if not record.file.is_file()]:
        raise InputError(
            f"The study lacks the file of {counted(len(lost), 'item')}, such as {lost[0]}. "
            "Nothing was exported.",
            Remedy("Make what is lost again", Action.REPAIR_STUDY),
        )


def write_export(file: Path, card: Card, layout: Layout, size: Sizes) -> list[Record]:
    """Write into an empty folder. Gives the records as written, with paths relative to it."""
    _require_files([record for record in card.records if not record.sides])
    for images in {layout.image_folder(record) for record in card.records if record.is_frame}:
        (file.parent / images).mkdir(parents=True, exist_ok=True)
    records = [
        _write_image(record, card.protocol, file.parent, layout, size)
        for record in track(card.records, "Writing frames")
    ]
    layout.write(file, records, card.protocol)
    write_card(card_of(file), card)
    return records


def _write_image(
    record: Record, protocol: Protocol, folder: Path, layout: Layout, size: Sizes
) -> Record:
    """Gives the record as it is to be written: at the size asked for, with a relative path."""
    if record.sides:
        return record
    if record.video:
        (folder / CLIPS).mkdir(exist_ok=True)
        shutil.copyfile(record.video, folder / CLIPS / record.video.name)
        return replace(record, video=CLIPS / record.video.name)
    relative, placement = layout.image_folder(record) / record.image.name, record.placement
    if size == "stored" or placement is None or placement == Placement(record.size, _UNMOVED):
        shutil.copyfile(record.image, folder / relative)
        return replace(record, image=relative)
    relative = relative.with_stem(f"{relative.stem}-source")
    (folder / relative).write_bytes(
        encode_jpeg(image_in_source(read_image(record.image), placement))
    )
    return replace(record_in_source(record, placement, protocol), image=relative)
