"""Where is it? The paper's Table 4."""

from collections import Counter
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from trocar.crowd.analysis import Analysis
from trocar.protocol import Protocol
from trocar.report.blocks import Block, Note, Plot, Section, Table
from trocar.report.plots import BLUE, name_rows, plot
from trocar.report.questions.marks.titles import AGAINST, answer
from trocar.report.wording import counted, number, with_deviation


def keypoints_section(analysis: Analysis) -> Section:
    heading, table = "Placing the key points", analysis.keypoints
    if not table["clicks"].any():
        return Section(heading, [])
    wrong, tip = table["wrong_instrument"], table["tip"]
    parts = {
        "Table 4a. Pixel error at the tips": (
            table[tip & ~wrong],
            "Mean ± standard deviation, where the worker named the right instrument. A mean far "
            "above its median points to a few stray clicks.",
        ),
        "Table 4b. Pixel error at the other key points": (
            table[~tip & ~wrong],
            "A large error here often means that workers read the point's description differently.",
        ),
        "Table 4c. Pixel error after naming the wrong instrument": (
            table[wrong],
            "These clicks were meant for another instrument, so they are kept out of the tables "
            "above. Only tips, and key points that both instruments have, can be compared.",
        ),
    }
    blocks: list[Block] = [_lead(analysis), *_error_plot(analysis)]
    for caption, (rows, meaning) in parts.items():
        if len(rows):
            cells = _cells(rows, analysis.protocol)
            blocks.append(Table(caption, cells, meaning, csv="keypoints", text_columns=2))
    if missed := table["missed"].sum():
        text = f"Left out: {counted(missed, 'visible point')} that a worker called not visible."
        blocks.append(Note(text))
    return Section(heading, blocks)


def _lead(analysis: Analysis) -> str:
    sizes = Counter(analysis.records[place].size for place in analysis.frames.index)
    width, height = sizes.most_common(1)[0][0]
    text = (
        "An error is the distance from a click to where it should be, in pixels of the frame. "
        f"{'The' if len(sizes) == 1 else 'Sizes differ, but the commonest'} frames are "
        f"{width} by {height} pixels."
    )
    if (analysis.keypoints["against"] == "others").any():
        text += (
            " Where a frame has no reference, or one that decided its dispute, each worker is "
            "measured against the consensus of the other workers."
            " That shows how consistent they are, and not that they are right."
        )
    return text


def _cells(rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Errors against the reference and against the others stand side by side, never pooled."""
    points = rows[["instrument", "keypoint"]].drop_duplicates()
    names = points["instrument"].map(partial(answer, protocol=protocol))
    columns = [
        names.mask(points["instrument"].duplicated(), "").rename("Instrument"),
        points["keypoint"].str.replace("_", " ").rename("Key point"),
    ]
    for against, name in AGAINST.items():
        if len(own := rows[rows["against"] == against]):
            own = points.merge(own, how="left").set_index(points.index)
            means = map(partial(with_deviation, form=".1f"), own["mean_px"], own["deviation_px"])
            columns += [
                pd.Series(list(means), own.index, name=f"Against {name}"),
                own["median_px"].map(partial(number, form=".1f")).rename("Median"),
                own["clicks"].map(partial(number, form=",.0f")).rename("Clicks"),
            ]
    return pd.concat(columns, axis=1)


def _error_plot(analysis: Analysis) -> list[Plot]:
    errors, protocol = analysis.errors.dropna(), analysis.protocol
    errors = errors[~errors["wrong_instrument"] & (errors["against"] == analysis.against)]
    measured = set(errors["instrument"].unique())
    names = {i.id: i.name for i in protocol.classes if i.id in measured}
    if not names:
        return []
    return [
        plot(
            partial(_draw_errors, errors[errors["tip"]], names, "Tips"),
            partial(_draw_errors, errors[~errors["tip"]], names, "Other key points"),
            meaning=f"Errors against {AGAINST[analysis.against]}. Each box holds the middle half "
            "of the clicks, with a white mark at the median. The thin line spans 90% of them. Each "
            "panel has its own scale.",
            height_in=1 + 0.3 * len(names),
        )
    ]


def _draw_errors(errors: pd.DataFrame, names: dict[str, str], title: str, axes: Axes) -> None:
    for row, instrument in enumerate(names):
        errors_px = errors.loc[errors["instrument"] == instrument, "error_px"]
        least, low, median, high, most = errors_px.quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        axes.plot([least, most], [row, row], color=BLUE, linewidth=1)
        axes.plot([low, high], [row, row], color=BLUE, linewidth=11, solid_capstyle="butt")
        axes.plot(median, row, "|", color="white", markersize=11, markeredgewidth=1.5)
    name_rows(axes, list(names.values()))
    axes.set(title=title, xlabel="Error, in pixels", xlim=(0, None))
    axes.grid(axis="x")
