"""The report on how a model's accuracy depends on what was paid for its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from trocar.dataset import Record
from trocar.formats.evaluation import MEANINGS, MeasuredOn
from trocar.formats.outputs import Output
from trocar.money import format_money, to_units
from trocar.protocol import Protocol
from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.page import Page, write_page
from trocar.report.plots import BLUE, GREY, ORANGE, plot
from trocar.report.run.labels import MEANING, SCORES, label_cells
from trocar.report.wording import UNDEFINED, counted

NEAR_ENOUGH = 0.02
_PLOTTED = ("instrument_accuracy", "phase_accuracy", "tip_error_px")


@dataclass(frozen=True)
class Level:
    """A model trained on labels from this many `workers` per frame or, if None, on references.

    `label_accuracy` is the share of those frames whose instruments were named rightly. `scores`
    are on the test frames, with the seeds pooled.
    """

    workers: int | None
    frames: int
    cost_cents: int | None
    label_accuracy: float
    scores: dict[str, Any]
    by_seed: list[dict[str, Any]]


def enough_workers(levels: Sequence[Level]) -> int:
    """The smallest crowd that is within NEAR_ENOUGH of the best at naming instruments."""
    accuracies = {
        level.workers: level.scores.get("instrument_accuracy", 0)
        for level in levels
        if level.workers
    }
    return min(n for n in accuracies if accuracies[n] >= max(accuracies.values()) - NEAR_ENOUGH)


def write_sensitivity_report(
    output: Output,
    protocol: Protocol,
    levels: Sequence[Level],
    tested: Sequence[Record],
    measured_on: MeasuredOn,
) -> Path:
    currency, keys = protocol.pay.currency, [key for key in _PLOTTED if key in levels[0].scores]
    referenced = sum(record.reference is not None for record in tested)
    blocks: list[Block] = [
        f"With {counted(enough_workers(levels), 'worker')} a frame, the model names instruments "
        f"within {100 * NEAR_ENOUGH:.0f} points of the best that any crowd here achieves. "
        f"{MEANINGS[measured_on]}",
        plot(
            *(partial(_draw, levels, key, currency) for key in keys),
            meaning="Each point shows its number of workers per frame, and a 95% interval. Small "
            "dots are single seeds, and the dashed line is a model trained on the references. "
            "Workers do not label phases, so their errors affect the phase only through the "
            "model's shared encoder.",
        ),
        Table("By the source of the labels", _cells(levels, currency), MEANING, csv="levels"),
        Note(
            f"Of the {counted(len(tested), 'test frame')}, {referenced:,} are judged by a "
            "reference. Any others are judged by the consensus of all workers, which flatters the "
            "largest crowd. The cost is that of the frames that train and validate, with gold "
            "frames and fees, and without bonuses or qualification."
        ),
    ]
    sections = [Section(f"Accuracy against cost, on {measured_on}", blocks)]
    page = Page("How many workers does a frame need?", protocol.title, protocol.notice, sections)
    return write_page(output, page, {"levels": _figures(levels).assign(measured_on=measured_on)})


def _figures(levels: Sequence[Level]) -> pd.DataFrame:
    rows = [
        (v.workers or "references", v.frames, v.cost_cents, key, v.scores[key], low, high)
        for v in levels
        for key, (low, high) in v.scores["intervals"].items()
    ]
    columns = ["workers", "frames", "cost_cents", "score", "value", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def _cells(levels: Sequence[Level], currency: str) -> pd.DataFrame:
    rows = [
        {
            "Labels from": counted(level.workers, "worker") if level.workers else "references",
            "Frames": f"{level.frames:,}",
            "Cost": UNDEFINED
            if level.cost_cents is None
            else format_money(level.cost_cents, currency),
            "Labels right": f"{level.label_accuracy:.0%}",
            **label_cells(level.scores),
        }
        for level in levels
    ]
    return pd.DataFrame(rows).fillna(UNDEFINED)


def _draw(levels: Sequence[Level], key: str, currency: str, axes: Axes) -> None:
    costs, values = [], []
    for level in (level for level in levels if key in level.scores):
        if level.cost_cents is None:
            axes.axhline(level.scores[key], color=ORANGE, linestyle="--")
            continue
        costs.append(cost := float(to_units(level.cost_cents)))
        values.append(value := level.scores[key])
        seeds = [scores[key] for scores in level.by_seed if key in scores]
        axes.vlines(cost, *level.scores["intervals"][key], color=BLUE)
        axes.plot([cost] * len(seeds), seeds, ".", color=GREY)
        axes.annotate(str(level.workers), (cost, value), (6, 6), textcoords="offset points")
    axes.plot(costs, values, "o-", color=BLUE)
    axes.set(title=SCORES[key], xlabel=f"Cost of the labels, {currency}")
    if key != "tip_error_px":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.margins(0.12)
    axes.set_xlim(left=0)
    axes.grid(axis="y")
