"""The frames that an expert should look at: the most disputed, with every click, and the ties."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from trocar.crowd.analysis import Analysis
from trocar.crowd.analysis.frames import most_disputed
from trocar.dataset import Marks, Outcome, Record, category
from trocar.protocol import Protocol
from trocar.report.blocks import Block, Dot, Gallery, Line, Picture, Section, Table, inline_image
from trocar.report.questions.marks.titles import answer
from trocar.report.wording import counted

SHOWN = 8
LONGEST_PX = 800


def disputes_section(analysis: Analysis) -> Section:
    heading, disputed = "Disputed frames", most_disputed(analysis.frames)
    if disputed.empty:
        return Section(heading, [])
    pictures = (
        picture
        for place, row in zip(disputed.index, disputed.to_dict("records"), strict=True)
        if (picture := _picture(analysis.records[place], row, analysis.protocol))
    )
    blocks: list[Block] = [
        f"On {len(disputed):,} of {counted(len(analysis.frames), 'frame')}, somebody named "
        "another instrument or clicked far from a tip. These are the most disputed. Each dot is "
        "one worker's click, and its colour and shape show that worker's answer. The large dots "
        "are tips.",
        Gallery(list(islice(pictures, SHOWN))),
    ]
    if len(ties := disputed.index[disputed["tie"] & disputed["reference"].isna()]):
        blocks.append(_ties(analysis, ties))
    return Section(heading, blocks)


def _votes(record: Record) -> list[tuple[str, int]]:
    votes = Counter(category(annotation.marks) for annotation in record.annotations)
    return sorted(votes.items(), key=lambda vote: (-vote[1], vote[0]))


def place_in_words(record: Record) -> str:
    time = None if record.time_s is None else "{}:{:02}".format(*divmod(int(record.time_s), 60))
    return ", ".join(filter(None, (record.procedure, record.phase, time))) or record.image.name


def _picture(record: Record, row: dict[Any, Any], protocol: Protocol) -> Picture | None:
    if record.withheld or (image := inline_image(record.image, LONGEST_PX)) is None:
        return None
    votes = _votes(record)
    styles = {label: style for style, (label, _) in enumerate(votes)}
    lines = [
        Line(counted(n, "worker"), answer(label, protocol), styles[label]) for label, n in votes
    ]
    dots = [
        dot
        for given in record.annotations
        for dot in _dots(given.marks, given.worker, styles[category(given.marks)], protocol)
    ]
    if record.reference is not None:
        lines.append(Line("Reference", answer(row["reference"], protocol), "reference"))
        dots = [*_dots(record.reference, "Reference", "reference", protocol), *dots]
    flags = {
        "Tie": row["tie"],
        "Needs an expert": row["state"] == Outcome.DISPUTED,
        "Decided": row["state"] == Outcome.DECIDED,
        counted(row["stray_tips"], "stray tip"): row["stray_tips"],
    }
    return Picture(
        *image, lines, place_in_words(record), [flag for flag in flags if flags[flag]], dots
    )


def _dots(marks: Marks, who: str, style: int | str, protocol: Protocol) -> Iterator[Dot]:
    for mark in marks:
        instrument = protocol.instrument(mark.instrument)
        for keypoint in instrument.keypoints:
            if point := mark.points[keypoint.id]:
                yield Dot(point, style, f"{who}: {instrument.name}, {keypoint.id}", keypoint.tip)


def _ties(analysis: Analysis, places: pd.Index) -> Table:
    protocol, rows = analysis.protocol, []
    for place, consensus in zip(places, analysis.frames["leading"][places], strict=True):
        record = analysis.records[place]
        votes = "; ".join(f"{answer(label, protocol)}: {n}" for label, n in _votes(record))
        rows.append((place_in_words(record), votes, answer(consensus, protocol)))
    return Table(
        "Ties",
        pd.DataFrame(rows, columns=["Frame", "Votes", "Likeliest"]),
        "No answer leads on these frames. More workers, or a reference, will settle each.",
        csv="frames",
        text_columns=3,
        most_rows=20,
    )
