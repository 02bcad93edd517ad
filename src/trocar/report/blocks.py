"""What a report is made of. Each block is drawn by the macro of its name in `blocks.html`."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trocar import masks
from trocar.dataset import Mark, Point, Size
from trocar.errors import InputError
from trocar.formats.images import read_image


@dataclass(frozen=True)
class Note:
    """A line in small print: a caveat, or how a figure was made."""

    text: str


@dataclass(frozen=True)
class Quote:
    """Somebody's text, with its line breaks."""

    text: str


@dataclass(frozen=True)
class Card:
    title: str
    value: str
    detail: str = ""
    meaning: str = ""


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]


@dataclass(frozen=True)
class Table:
    """`cells` are shown as they are. The first `text_columns` hold words, and the rest figures.

    `csv` names the report's file that has the same table in full.
    """

    caption: str
    cells: pd.DataFrame
    meaning: str = ""
    csv: str | None = None
    text_columns: int = 1
    most_rows: int = 60


@dataclass(frozen=True)
class Plot:
    uri: str
    meaning: str


@dataclass(frozen=True)
class Dot:
    """A point on a picture. Dots of one `style` share a colour and a shape."""

    at: Point
    style: int | str
    title: str
    large: bool


@dataclass(frozen=True)
class Edge:
    """The edge of a shape, as an SVG path, in the colour of the dots of its `style`."""

    path: str
    style: int | str
    title: str


@dataclass(frozen=True)
class Line:
    """A line under a picture. With a `style`, it is the key to the dots of that style."""

    label: str
    text: str
    style: int | str | None = None


@dataclass(frozen=True)
class Picture:
    uri: str
    size: Size
    lines: Sequence[Line]
    title: str = ""
    flags: Sequence[str] = ()
    dots: Sequence[Dot] = ()
    edges: Sequence[Edge] = ()


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]


Block = str | Note | Quote | Cards | Table | Plot | Gallery


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def inline_image(path: Path, longest_px: int) -> tuple[str, Size] | None:
    """A small copy, free of metadata, and the size of the original. None if it can't be read."""
    try:
        image = read_image(path)
    except InputError:
        return None
    size, buffer = image.size, io.BytesIO()
    image.thumbnail((longest_px, longest_px))
    image.info.clear()
    image.save(buffer, "JPEG", quality=85)
    return data_uri(buffer.getvalue(), "image/jpeg"), size


def edges_of(marks: Iterable[Mark], who: str, style: int | str) -> Iterator[Edge]:
    for mark in marks:
        title = f"{who}: {mark.instrument}"
        if mark.box:
            yield Edge("M{0:.1f},{1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z".format(*mark.box), style, title)
        elif mark.mask:
            yield Edge(masks.svg_path(mark.mask), style, title)
