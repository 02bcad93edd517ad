"""The report of a model that finds things: its scores by class, and its best and worst frames."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from trocar.dataset import Mark
from trocar.formats.evaluation import MEANINGS, MeasuredOn
from trocar.formats.outputs import Output
from trocar.formats.run import Epoch, Example, Setup
from trocar.notices import NOT_A_MEDICAL_DEVICE
from trocar.protocol.instruments import IGNORE
from trocar.report.blocks import (
    Block,
    Dot,
    Gallery,
    Line,
    Picture,
    Section,
    Table,
    edges_of,
    inline_image,
)
from trocar.report.page import Page, write_page
from trocar.report.run.curves import training_section
from trocar.report.wording import counted, number

SHOWN = 6
TITLES = {
    "box_ap": "Box AP",
    "box_ap50": "Box AP50",
    "mask_ap": "Mask AP",
    "mask_ap50": "Mask AP50",
    "mask_iou": "Mask IoU",
    "keypoint_error_px": "Median error of key points, pixels",
    "keypoints_within_15_px": "Key points within 15 pixels",
}
_MEANING = (
    "AP is COCO's average precision, over overlaps from 0.5 to 0.95, and AP50 that at 0.5 alone. "
    "Mask IoU pools a class's pixels over all images. The first row is the mean over the classes, "
    "except that key points are pooled. A point that was not found counts as more than 15 pixels "
    "away."
)


class Judged(NamedTuple):
    """A frame with the model's marks. Its `quality` runs from 0 to 1."""

    example: Example
    marks: Sequence[Mark]
    quality: float


def write_findings(
    output: Output,
    setup: Setup,
    history: Sequence[Epoch],
    scores: Mapping[str, Mapping[str, float]],
    measured_on: MeasuredOn,
    images: int,
    shown: Sequence[Judged],
) -> None:
    """Write a detector's report.

    `scores` are by class, after a first entry for all classes. `shown` must hold only frames that
    may be seen.
    """
    table = pd.DataFrame(scores).T.rename_axis("class")
    cells = table.map(lambda value: number(value, ".3f")).rename(columns=TITLES)
    blocks: list[Block] = [
        f"Scores of {counted(images, 'image')}, of {measured_on}. {MEANINGS[measured_on]}",
        Table("By class", cells.rename_axis("Class").reset_index(), _MEANING, csv="classes"),
    ]
    ranked = sorted(
        (each for each in shown if each.example.marks or each.marks), key=lambda each: each.quality
    )
    worst, best = ranked[:SHOWN], ranked[SHOWN:][: -SHOWN - 1 : -1]
    sections = [
        Section("Scores", blocks),
        Section("The best frames", _gallery(best)),
        Section("The worst frames", _gallery(worst)),
        training_section(history, history[-1].measured_on or measured_on, has_words=False),
    ]
    notice = " ".join(filter(None, [NOT_A_MEDICAL_DEVICE, setup.notice]))
    page = Page(
        f"A model of the recipe '{setup.recipe['name']}'",
        f"Trained with the seed {setup.seed}.",
        notice,
        sections,
    )
    write_page(output, page, {"classes": table.reset_index()})


def _gallery(frames: Sequence[Judged]) -> list[Block]:
    return [Gallery([*filter(None, map(_picture, frames))])] if frames else []


def _picture(judged: Judged) -> Picture | None:
    if (image := inline_image(judged.example.image, 640)) is None:
        return None
    truth = [mark for mark in judged.example.marks or () if mark.instrument != IGNORE]
    sides = [("Labels", truth, 1), ("Model", judged.marks, 0)]
    lines = [
        Line(who, ", ".join(m.instrument for m in own) or "nothing", style)
        for who, own, style in sides
    ]
    dots = [
        Dot(point, style, f"{who}: {mark.instrument}, {name}", large=True)
        for who, own, style in sides
        for mark in own
        for name, point in mark.points.items()
        if point
    ]
    edges = [edge for who, own, style in sides for edge in edges_of(own, who, style)]
    return Picture(*image, lines, judged.example.procedure or "", dots=dots, edges=edges)
