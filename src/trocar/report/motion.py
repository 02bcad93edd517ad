"""The page that compares measures of motion with ratings of skill."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from trocar.formats.outputs import Output
from trocar.motion.skill import LEAST_PROCEDURES
from trocar.notices import RESEARCH_MEASURES
from trocar.protocol import Protocol
from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.page import Page, write_page
from trocar.report.plots import BLUE, GREY, name_rows, plot
from trocar.report.wording import counted, with_interval

TITLES = {
    "time_in_view_s": "Time in view",
    "path_length": "Path length",
    "mean_speed": "Mean speed",
    "idle_share": "Share of the time idle",
    "movements_a_second": "Movements per second",
    "smoothness": "Smoothness (spectral arc length)",
    "working_area": "Working area",
    "speed_correlation": "Correlation of the hands' speeds",
    "both_moving_share": "Share of the time both hands move",
}
_HOW_TO_READ: list[Block] = [
    "Each section below is about one rating scale. It gives Spearman's correlation between the "
    "clips' ratings and each measure of the instruments' motion. A positive correlation means that "
    "clips with a larger measure were rated higher, and a negative one that they were rated lower. "
    "Near 0, the measure says little about the rating.",
    Note(
        "Clips of one operation show the same surgeon, so the 95% intervals depend on the number "
        "of operations and not of clips. With this many measures, an interval may exclude 0 by "
        "chance."
    ),
    Note(
        "Time in view and path length grow with the length of a clip, and measures in pixels grow "
        "with the camera's zoom. Compare only clips that are equally long and were filmed alike."
    ),
]


def write_skill_report(
    output: Output, protocol: Protocol, clips: pd.DataFrame, correlations: pd.DataFrame
) -> None:
    prompts = {question.id: question.prompt for question in protocol.questions}
    sections = [Section("How to read this page", _HOW_TO_READ)]
    for question, own in correlations.groupby("question", sort=False):
        rated = clips[clips["question"] == question]
        sections.append(Section(prompts[str(question)], _of_one_scale(rated, own)))
    page = Page(f"Motion and skill: {protocol.title}", RESEARCH_MEASURES, protocol.notice, sections)
    write_page(output, page, {"correlations": correlations, "clips": clips})


def _of_one_scale(clips: pd.DataFrame, correlations: pd.DataFrame) -> list[Block]:
    operations = clips["procedure"].nunique()
    lead = f"This is based on {counted(len(clips), 'clip')} of {counted(operations, 'operation')}."
    if operations < LEAST_PROCEDURES:
        lead += (
            f" An interval needs at least {LEAST_PROCEDURES} operations, so there are none. Even a "
            "large correlation may be due to chance."
        )
    rows = [
        (TITLES[r["measure"]], with_interval(r["spearman"], r["low"], r["high"], "z.2f"))
        for r in correlations.to_dict("records")
    ]
    cells = pd.DataFrame(rows, columns=["Measure", "Correlation"])
    meanings = []
    if correlations["low"].notna().any():
        meanings.append("In brackets are 95% intervals.")
    if correlations["spearman"].isna().any():
        meanings.append(
            "A dash means that the measure is missing, or that it or the rating never varies."
        )
    if (correlations["clips"] < len(clips)).any():
        cells = cells.assign(
            Clips=list(correlations["clips"]), Operations=list(correlations["procedures"])
        )
        meanings.append("Some measures could not be taken in every clip.")
    blocks: list[Block] = [
        lead,
        Table("Correlation with the rating", cells, " ".join(meanings), csv="correlations"),
    ]
    if correlations["low"].notna().any():
        meaning = (
            "Each dot is a correlation, and its line is the 95% interval. Where the line crosses "
            "0, these clips do not show whether the measure rises or falls with the rating."
        )
        blocks.append(plot(partial(_draw, correlations), meaning=meaning, height_in=2.8))
    return blocks


def _draw(correlations: pd.DataFrame, axes: Axes) -> None:
    rows = range(len(correlations))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, correlations["low"], correlations["high"], color=BLUE)
    axes.plot(correlations["spearman"], rows, "o", color=BLUE)
    name_rows(axes, [TITLES[measure] for measure in correlations["measure"]])
    axes.set(xlim=(-1.03, 1.03), xlabel="Spearman's correlation with the rating")
    axes.grid()
