"""Images with sentences, from a Karpathy or COCO caption file or from a table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from trocar.dataset import Record, procedure_key
from trocar.errors import InputError
from trocar.formats.documents import read_json
from trocar.formats.image_finder import ImageFinder
from trocar.formats.karpathy import read_karpathy, read_split
from trocar.formats.sentences import CocoCaptions
from trocar.formats.table import PROCEDURE_HEADINGS, marks_missing, read_table, require_filled

COLUMNS = {
    "image": [
        "image",
        "filename",
        "file",
        "path",
        "image path",
        "image name",
        "image file",
        "file path",
    ],
    "text": ["text", "instruction", "caption", "sentence"],
}
OPTIONAL = {"procedure": PROCEDURE_HEADINGS, "split": ["split", "subset", "partition"]}


def read_captions(path: Path, images: Path | None = None) -> list[Record]:
    """One record an image, however many times it is listed, and one spelling a procedure."""
    if path.suffix.lower() != ".json":
        listed = _read_table(path, images)
    elif "annotations" in read_json(path, dict[str, Any], "a caption file"):
        listed = _read_coco(path, images)
    else:
        listed = read_karpathy(path, images)
    groups: dict[Path, list[Record]] = {}
    spellings: dict[str, str] = {}
    for record in listed:
        name = (record.procedure or "").strip()
        procedure = spellings.setdefault(procedure_key(name), name) or None
        groups.setdefault(record.image, []).append(replace(record, procedure=procedure))
    return [_merge(group, path) for group in groups.values()]


def _merge(group: list[Record], path: Path) -> Record:
    splits = {record.split for record in group if record.split}
    procedures = {record.procedure for record in group if record.procedure}
    if clash := next((" and ".join(sorted(s)) for s in (splits, procedures) if len(s) > 1), None):
        raise InputError(
            f"{path} puts {group[0].image.name} in more than one split or procedure: {clash}. "
            "Keep one."
        )
    return replace(
        group[0],
        sentences=tuple(sentence for record in group for sentence in record.sentences),
        split=min(splits, default=None),
        procedure=min(procedures, default=None),
    )


def _read_coco(path: Path, images: Path | None) -> list[Record]:
    file = read_json(path, CocoCaptions, "a COCO caption file")
    listed = {image.id: image for image in file.images}
    find = ImageFinder(path, images)
    records = []
    for image_id, sentences in file.sentences().items():
        image = listed.get(image_id)
        if image is None or not image.file_name:
            raise InputError(f"{path} has captions for image {image_id}, but no file name for it.")
        records.append(
            Record(
                find(image.file_name, image.split),
                procedure=image.procedure,
                sentences=tuple(sentences),
                split=read_split(image.split, f"{path}, image {image_id}"),
            )
        )
    return records


def _read_table(path: Path, images: Path | None) -> list[Record]:
    table = read_table(path, COLUMNS, OPTIONAL).reindex(
        columns=[*COLUMNS, *OPTIONAL], fill_value=""
    )
    require_filled(table, ["image"], path)
    for name in ("text", *OPTIONAL):
        table.loc[marks_missing(table[name]), name] = ""
    find = ImageFinder(path, images)
    return [
        Record(
            find(image, split or None),
            procedure=procedure or None,
            sentences=(text,),
            split=read_split(split, f"{path}, row {row}"),
        )
        for row, image, text, procedure, split in table.itertuples()
    ]
