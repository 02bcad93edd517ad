"""The layouts that an export can have, and what each of them can hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from trocar.dataset import Mark, Record
from trocar.errors import InputError
from trocar.formats import chat, coco, cvat, deeplabcut, karpathy, marks_csv, png_masks, voc, yolo
from trocar.formats.answers_csv import write_answers
from trocar.formats.labels_csv import write_labels
from trocar.formats.shapes import shapes
from trocar.formats.votes_csv import votes_file, write_votes
from trocar.protocol import Protocol
from trocar.protocol.instruments import IGNORE

Writer = Callable[[Path, Sequence[Record], Protocol], None]
Holds = Literal["marks", "boxes", "outlines", "annotations", "sentences", "answers", "labels"]
Part = Literal["key points", "boxes", "masks", "masks beside key points", "regions to ignore"]


@dataclass(frozen=True)
class Layout:
    """One variant of an export format. `holds` says what it writes of a frame.

    With "boxes" or "outlines", every mark needs one. `keeps` lists the parts of a mark that the
    format has a place for.
    """

    format: str
    variant: str
    file_name: str
    write: Writer
    holds: Holds = "marks"
    image_folder: Callable[[Record], Path] = lambda _: Path("images")
    keeps: tuple[Part, ...] = get_args(Part)

    @property
    def holds_any_item(self) -> bool:
        """Whether it can hold clips and pairs. Every other layout holds only frames."""
        return self.holds in ("answers", "labels")

    @property
    def name(self) -> str:
        """Its name and folder in a release: the format, and the variant unless it is the first."""
        return self.format if find_layout(self.format) is self else f"{self.format}-{self.variant}"

    def can_hold(self, record: Record, protocol: Protocol) -> bool:
        """False where leaving a mark out would teach a model that its instrument is not there."""
        if self.holds == "boxes":
            return all(s.area for s in shapes(record, protocol) if s.instrument.is_placed)
        if self.format == "deeplabcut":  # Its reader takes an empty first row for a heading.
            return any(any(mark.points.values()) for mark in record.marks or ())
        if self.holds == "outlines":
            return all(s.has_pixels for s in shapes(record, protocol) if s.instrument.is_outlined)
        return True


def parts_of(mark: Mark) -> list[Part]:
    if mark.instrument == IGNORE:
        return ["regions to ignore"]
    has: dict[Part, object] = {"key points": mark.points, "boxes": mark.box}
    has["masks beside key points" if mark.points else "masks"] = mark.mask
    return [part for part, value in has.items() if value]


def _with_each_split(write: Writer) -> Writer:
    """COCO's tools expect a file for each split, so those go beside the whole."""

    def write_all(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
        write(path, records, protocol)
        for name in {record.split for record in records if record.split}:
            part = [record for record in records if record.split == name]
            write(path.with_stem(f"{path.stem}_{name}"), part, protocol)

    return write_all


def _with_votes(write: Writer) -> Writer:
    def write_both(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
        write(path, records, protocol)
        write_votes(votes_file(path), records)

    return write_both


def _as_table(write: Callable[[Path, Sequence[Record]], None]) -> Writer:
    return lambda path, records, _: write(path, records)


_PIXELS: tuple[Part, ...] = "masks", "masks beside key points"

LAYOUTS = (
    Layout("coco", "keypoints", "annotations.json", _with_each_split(coco.write_coco)),
    Layout(
        "coco",
        "polygons",
        "instances.json",
        _with_each_split(coco.write_coco_polygons),
        "outlines",
        keeps=(*_PIXELS, "regions to ignore"),
    ),
    Layout(
        "coco",
        "captions",
        "coco_captions.json",
        _with_each_split(coco.write_coco_captions),
        "sentences",
    ),
    Layout(
        "yolo",
        "pose",
        "data.yaml",
        _with_votes(yolo.write_yolo_pose),
        "boxes",
        yolo.image_folder,
        ("key points", "boxes"),
    ),
    Layout(
        "yolo",
        "detect",
        "data.yaml",
        _with_votes(yolo.write_yolo_boxes),
        "boxes",
        yolo.image_folder,
        ("boxes",),
    ),
    Layout(
        "yolo",
        "segment",
        "data.yaml",
        _with_votes(yolo.write_yolo_segments),
        "outlines",
        yolo.image_folder,
        _PIXELS,
    ),
    Layout(
        "voc",
        "boxes",
        "labels.txt",
        _with_votes(voc.write_voc),
        "boxes",
        lambda _: voc.IMAGES,
        ("boxes",),
    ),
    Layout(
        "png",
        "masks",
        "classes.csv",
        _with_votes(png_masks.write_png_masks),
        "outlines",
        keeps=(*_PIXELS, "regions to ignore"),
    ),
    Layout(
        "cvat",
        "skeletons",
        "annotations.xml",
        _with_votes(cvat.write_cvat),
        keeps=("key points", "boxes", "masks", "regions to ignore"),
    ),
    Layout(
        "deeplabcut",
        "project",
        "config.yaml",
        _with_votes(deeplabcut.write_deeplabcut),
        "marks",
        deeplabcut.image_folder,
        ("key points",),
    ),
    Layout("csv", "marks", "marks.csv", _as_table(marks_csv.write_marks)),
    Layout(
        "csv",
        "annotations",
        "annotations.csv",
        _as_table(marks_csv.write_annotations),
        "annotations",
    ),
    Layout("csv", "answers", "answers.csv", write_answers, "answers"),
    Layout("csv", "labels", "labels.csv", write_labels, "labels"),
    Layout("captions", "karpathy", "captions.json", karpathy.write_karpathy, "sentences"),
    Layout("chat", "messages", "chat.jsonl", _with_each_split(chat.write_chat), "sentences"),
)


def find_layout(format: str, variant: str | None = None) -> Layout:
    """A format's first variant is its default."""
    variants = {layout.variant: layout for layout in LAYOUTS if layout.format == format}
    if not variants:
        formats = ", ".join(dict.fromkeys(layout.format for layout in LAYOUTS))
        raise InputError(f"There is no format '{format}'. Choose from: {formats}.")
    if variant and variant not in variants:
        raise InputError(
            f"{format} has no variant '{variant}'. Choose from: {', '.join(variants)}."
        )
    return variants[variant or next(iter(variants))]
