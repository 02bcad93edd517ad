"""The table that says which index or colour of a PNG mask is which class."""

import re
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageColor

from trocar.errors import InputError
from trocar.formats.table import MissingColumnError, read_table, require_filled
from trocar.formats.text import read_text

FILE_NAMES = re.compile(
    r"_?(class(es|_?dict|_?map)|label_?(map|colou?rs)|colou?r(s|_?map)|palette)\.(csv|tsv|txt|xlsx)",
    re.IGNORECASE,
)
"""The file names by which the table is found in a folder."""

_NAME = {"name": ("name", "class name", "class", "label", "category")}
_VALUES = {
    "index": ("index", "pixel value", "value", "class id", "id", "grey", "gray"),
    "colour": ("colour", "color", "hex", "rgb", "color rgb"),
    "r": ("r", "red"),
    "g": ("g", "green"),
    "b": ("b", "blue"),
}
_OF_MARKS = {"item": ("item", "image", "frame", "filename", "file", "worker")}
_LABEL_MAP = re.compile(r"^([^#:\n][^:\n]*):(\d+, ?\d+, ?\d+):", re.MULTILINE)


@dataclass(frozen=True)
class MaskClass:
    """A `colour` is 0xRRGGBB."""

    name: str
    index: int | None
    colour: int | None


def read_mask_table(path: Path) -> list[MaskClass] | None:
    """Read a table of classes, or CVAT's `labelmap.txt`. None if it is another kind of table."""
    if path.suffix.lower() == ".txt" and (lines := _LABEL_MAP.findall(read_text(path))):
        return [MaskClass(name, None, _colour(rgb, str(path))) for name, rgb in lines]
    try:
        table = read_table(path, _NAME, _VALUES | _OF_MARKS)
    except MissingColumnError:
        return None
    if {"r", "g", "b"} <= {*table}:
        r, g, b = (table[name].str.replace(r"[.,]0+$", "", regex=True) for name in "rgb")
        table["colour"] = r + "," + g + "," + b
    if "item" in table or not ("index" in table or "colour" in table):
        return None
    require_filled(table, [name for name in ("name", "index", "colour") if name in table], path)
    return [
        MaskClass(
            row["name"],
            _index(row["index"], f"{path}, row {number}") if "index" in row else None,
            _colour(row["colour"], f"{path}, row {number}") if "colour" in row else None,
        )
        for number, row in table.iterrows()
    ]


def _index(cell: str, where: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,5})([.,]0+)?", cell)):
        raise InputError(f"{where}: the index '{cell}' is no whole number.")
    return int(found[1])


def _colour(cell: str, where: str) -> int:
    parts = re.split(r"[,; ]+", re.sub(r"^(rgb)?[(\[]|[)\]]$", "", cell).strip())
    text = f"rgb({','.join(parts)})" if len(parts) == 3 else f"#{cell.lstrip('#')}"
    try:
        return int.from_bytes(bytes(ImageColor.getrgb(text)[:3]))
    except ValueError:
        raise InputError(f"{where}: '{cell}' is no colour, such as #ff8000 or 255,128,0.") from None
