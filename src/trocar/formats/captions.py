"""Images with sentences, from a Karpathy or COCO caption file or from a table."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from trocar.dataset import NO_INSTRUMENT, Mark, Marks, Record, procedure_key
from trocar.errors import InputError
from trocar.formats.documents import read_json
from trocar.formats.image_finder import ImageFinder
from trocar.formats.karpathy import read_karpathy, read_split
from trocar.formats.sentences import CocoCaptions
from trocar.formats.spellings import id_key, spelt_as
from trocar.formats.table import (
    PROCEDURE_HEADINGS,
    Source,
    marks_missing,
    name_of,
    pick_columns,
    read_table,
    require_filled,
)

ANSWERS = {
    "text": ["text", "instruction", "caption", "sentence"],
    "phase": ["phase", "phase name", "surgical phase"],
    "instruments": ["instruments", "instrument", "tools", "tool"],
}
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
    "text, phase or instruments": [heading for own in ANSWERS.values() for heading in own],
}
OPTIONAL = {"procedure": PROCEDURE_HEADINGS, "split": ["split", "subset", "partition"], **ANSWERS}
_BETWEEN_INSTRUMENTS = r"\s*(?:[,;|+\n]|\s(?:and|&)\s)\s*"


def read_captions(path: Source, images: Path | None = None) -> list[Record]:
    """Read one record for each image, however often it is listed. Procedures get one spelling."""
    if not isinstance(path, Path) or path.suffix.lower() != ".json":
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


def _merge(group: list[Record], path: Source) -> Record:
    """Join the records of one image, with all of their sentences and instruments."""
    facts = {
        name: {value for record in group if (value := getattr(record, name))}
        for name in ("split", "procedure", "phase")
    }
    for name, values in facts.items():
        if len(values) > 1:
            raise InputError(
                f"{name_of(path)} puts {group[0].image.name} in more than one {name}: "
                f"{' and '.join(sorted(values))}. Keep one."
            )
    marked = [record.reference for record in group if record.reference is not None]
    names = sorted({mark.instrument for marks in marked for mark in marks})
    return replace(
        group[0],
        sentences=tuple(sentence for record in group for sentence in record.sentences),
        reference=tuple(map(Mark, names)) if marked else None,
        split=min(facts["split"], default=None),
        procedure=min(facts["procedure"], default=None),
        phase=min(facts["phase"], default=None),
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


def _read_table(source: Source, images: Path | None) -> list[Record]:
    table = read_table(source, COLUMNS, OPTIONAL) if isinstance(source, Path) else _as_text(source)
    has_text, table = "text" in table, table.reindex(columns=["image", *OPTIONAL], fill_value="")
    require_filled(table, ["image"], source)
    for name in OPTIONAL:
        table.loc[marks_missing(table[name]), name] = ""
    table["phase"] = spelt_as(table["phase"], (), id_key)
    find = ImageFinder(source if isinstance(source, Path) else Path(name_of(source)), images)
    spellings = {NO_INSTRUMENT: ""}
    return [
        Record(
            find(image, split or None),
            procedure=procedure or None,
            phase=phase or None,
            reference=_marks(named, spellings) if named else None,
            sentences=(text,) * has_text,
            split=read_split(split, f"{name_of(source)}, row {row}"),
        )
        for row, image, procedure, split, text, phase, named in table.itertuples()
    ]


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame as text, as if read from a file. Cells may list sentences or instruments."""
    table = pick_columns(table.rename(columns=str), COLUMNS, OPTIONAL, table)
    table = table[[name for name in ("image", *OPTIONAL) if name in table]]
    if "instruments" in table:
        table["instruments"] = table["instruments"].map(
            lambda cell: ("|".join(map(str, cell)) or NO_INSTRUMENT) if is_list_like(cell) else cell
        )
    table = table.explode("text") if "text" in table else table
    table = table.convert_dtypes().astype(object)
    return table.map(lambda cell: "" if pd.isna(cell) else str(cell).strip()).reset_index(drop=True)


def _marks(named: str, spellings: dict[str, str]) -> Marks:
    """The instruments that a cell names, each spelt as it was the first time."""
    names = (name.strip("[]'\" ") for name in re.split(_BETWEEN_INSTRUMENTS, named))
    return tuple(Mark(own) for name in names if (own := spellings.setdefault(id_key(name), name)))
