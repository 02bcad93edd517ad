"""Boxes and masks: agreement on objects and on their shapes, and the frames in dispute."""

from itertools import islice
from typing import cast

import pandas as pd

from trocar.crowd.analysis.shapes import BETWEEN_WORKERS, ShapeAnalysis
from trocar.dataset import Outcome, Record
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.questions import kinds_of
from trocar.questions.marks.shapes import ShapesKind
from trocar.report.blocks import (
    Block,
    Gallery,
    Line,
    Note,
    Picture,
    Section,
    Table,
    edges_of,
    inline_image,
)
from trocar.report.questions.figures import TITLES, Figure, lead
from trocar.report.questions.marks.disputes import LONGEST_PX, SHOWN, place_in_words
from trocar.report.wording import counted, number, what_intervals_cover, with_interval

_MEANING = (
    "Two answers' marks are matched by their overlap. F1 is the share of one answer's objects that "
    "the other has too, with the same class. Dice is how far two matched shapes overlap: 1 is "
    "pixel for pixel. Kappa is agreement beyond chance on whether an object is there, and on its "
    "class."
)


def shape_figures(analysis: ShapeAnalysis) -> list[Figure]:
    rows = analysis.figures.astype(object).where(analysis.figures.notna(), None).to_dict("records")
    return [
        Figure(
            MARKS,
            r["compared"],
            r["figure"],
            r["frames"],
            r["value"],
            r["low"],
            r["high"],
            r["class"],
        )
        for r in rows
    ]


def objects_section(analysis: ShapeAnalysis, protocol: Protocol) -> Section:
    figures = analysis.figures
    answers = [record.answers[MARKS] for record in analysis.records if MARKS in record.answers]
    blocks = lead(answers, "frame")
    if not figures.empty:
        whole = figures[figures["class"].isna()]
        cells = _side_by_side(whole.assign(row=whole["compared"].str.capitalize()), "")
        drawn = figures.dropna(subset="low")["resampled"]
        cover = f" In brackets are 95% intervals. {what_intervals_cover(drawn)}" * bool(len(drawn))
        blocks.append(Table("All classes", cells, _MEANING + cover, csv="shapes"))
    for compared, own in figures.dropna(subset="class").groupby("compared", sort=False):
        names = own["class"].map(lambda name: protocol.instrument(name).name)
        caption = f"By class: {compared}"
        blocks.append(Table(caption, _side_by_side(own.assign(row=names), "Class"), csv="shapes"))
    if protocol.adaptive.enabled and BETWEEN_WORKERS in {*figures["compared"]}:
        first = counted(protocol.adaptive.first, "annotation")
        blocks.append(Note(f"Agreement between workers uses only each frame's first {first}."))
    return Section("Objects and their shapes", blocks)


def disputed_shapes_section(analysis: ShapeAnalysis, protocol: Protocol) -> Section:
    states = Outcome.DISPUTED, Outcome.DECIDED
    disputed = [r for state in states for r in analysis.records if r.outcome is state]
    pictures = filter(None, (_picture(record, protocol) for record in disputed))
    blocks: list[Block] = [
        f"On {counted(len(disputed), 'frame')}, the workers did not settle some object or its "
        "shape. Each outline was drawn by one worker. Workers who agree share a colour.",
        Gallery(list(islice(pictures, SHOWN))),
    ]
    return Section("Disputed frames", blocks if disputed else [])


def _side_by_side(figures: pd.DataFrame, heading: str) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {}
    for each in figures.to_dict("records"):
        row = cells.setdefault(each["row"], {heading: each["row"], "Frames": f"{each['frames']:,}"})
        title, form = TITLES[each["figure"]]
        row[title] = with_interval(each["value"], each["low"], each["high"], form)
    return pd.DataFrame(list(cells.values()), dtype=object).fillna(number(None))


def _picture(record: Record, protocol: Protocol) -> Picture | None:
    if record.withheld or (image := inline_image(record.image, LONGEST_PX)) is None:
        return None
    kind, lines, edges = cast("ShapesKind", kinds_of(protocol)[MARKS]), [], []
    for style, camp in enumerate(kind.camps(kind.answers_in(record).given, record.size)):
        lines.append(Line(counted(len(camp.given), "worker"), kind.describe(camp.answer), style))
        edges += [edge for a in camp.given for edge in edges_of(a.value, a.worker, style)]
    if record.reference is not None:
        lines.append(Line("Reference", kind.describe(record.reference), "reference"))
        edges += edges_of(record.reference, "Reference", "reference")
    flag = "Needs an expert" if record.outcome is Outcome.DISPUTED else "Decided"
    return Picture(*image, lines, place_in_words(record), [flag], edges=edges)
