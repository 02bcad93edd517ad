"""The Karpathy layout for captions, in which DAISI is passed around too."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.documents import read_json, write_json
from trocar.formats.image_finder import SPLITS, ImageFinder
from trocar.formats.skeletons import describe
from trocar.protocol import Protocol
from trocar.scoring.tokenizer import tokenize


class _Sentence(BaseModel):
    raw: str


class _Image(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    filename: str
    filepath: str | None = None
    split: str | None = None
    procedure: str | None = None
    phase: str | None = None
    frame: int | None = None
    time_s: float | None = None
    passage: str | None = None
    sentences: list[_Sentence]


class _File(BaseModel):
    images: list[_Image]
    has_split: bool = True


def read_karpathy(path: Path, images: Path | None = None) -> list[Record]:
    file = read_json(path, _File, "a caption file in the Karpathy layout")
    find = ImageFinder(path, images)
    divided = file.has_split or any(entry.split != "train" for entry in file.images)
    return [
        Record(
            find("/".join(filter(None, [entry.filepath, entry.filename])), entry.split),
            procedure=entry.procedure,
            phase=entry.phase,
            index=entry.frame,
            time_s=entry.time_s,
            sentences=tuple(sentence.raw for sentence in entry.sentences),
            split=read_split(entry.split, f"{path}, image '{entry.filename}'") if divided else None,
            passage=entry.passage,
        )
        for entry in file.images
    ]


def write_karpathy(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Image paths are written as given, so make them relative.

    Captioning code wants a split on every image. With none, all are in train and the file says so.
    """
    sentence_ids = count()
    images = [_image(at, record, sentence_ids) for at, record in enumerate(records)]
    has_split = any(record.split for record in records)
    write_json(path, {"dataset": describe(protocol), "has_split": has_split, "images": images})


def read_split(name: str | None, where: str) -> str | None:
    if not name:
        return None
    if name.strip().casefold() not in SPLITS:
        raise InputError(f"{where}: the split is '{name}', not train, val or test.")
    return SPLITS[name.strip().casefold()]


def _image(imgid: int, record: Record, sentence_ids: Iterator[int]) -> dict[str, Any]:
    sentences = [
        {"raw": raw, "tokens": tokenize(raw), "imgid": imgid, "sentid": next(sentence_ids)}
        for raw in record.sentences
    ]
    entry = _Image(
        filename=record.image.as_posix(),
        filepath=".",
        split=record.split or "train",
        procedure=record.procedure,
        phase=record.phase,
        frame=record.index,
        time_s=record.time_s,
        passage=record.passage,
        sentences=[],
    ).model_dump(exclude_none=True)
    sentids = [sentence["sentid"] for sentence in sentences]
    return {"imgid": imgid, "cocoid": imgid, **entry, "sentids": sentids, "sentences": sentences}
