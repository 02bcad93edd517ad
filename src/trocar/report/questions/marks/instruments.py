"""Which instrument is it? The paper's Tables 1 to 3, and the confusion matrix."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from trocar.crowd.analysis import Analysis
from trocar.crowd.analysis.instrument_agreement import ALL, DRAWS
from trocar.dataset import instruments_in
from trocar.protocol import Protocol
from trocar.report.blocks import Block, Note, Plot, Section, Table
from trocar.report.plots import BLUE, ORANGE, name_rows, plot, shorten
from trocar.report.questions.marks.titles import FIGURES, answer
from trocar.report.wording import number, with_deviation

_MOST_ROWS, _MOST_COLUMNS = 12, 15
_BY_INSTRUMENT = {
    "percent_agreement": (
        "Table 2. Percent agreement for each instrument",
        "A frame is listed under each instrument of its reference or, without one, its consensus.",
    ),
    "fleiss_kappa": (
        "Table 2b. Fleiss' kappa for each instrument",
        "Agreement beyond chance on the question 'is this instrument here?', over all frames.",
    ),
    "accuracy": (
        "Table 3. Accuracy for each instrument",
        "How often the commonest answer is exactly the reference, on the frames that have one. "
        "A tie between the right answer and a wrong one scores a half.",
    ),
}


def instruments_section(analysis: Analysis) -> Section:
    heading = "Naming the instruments"
    if analysis.frames.empty:
        return Section(heading, [])
    blocks: list[Block] = [
        *([_instrument_plot(analysis)] if len(analysis.instruments) else []),
        overall_table(analysis, "Table 1. Agreement and accuracy, by the number of workers"),
        *_drawing_note(analysis),
    ]
    for figure, (caption, meaning) in _BY_INSTRUMENT.items():
        if len(cells := _instrument_cells(analysis, figure)):
            blocks.append(Table(caption, cells, meaning, csv="instruments"))
    return Section(heading, blocks)


def confusion_section(analysis: Analysis) -> Section:
    heading, confusion, protocol = "Mix-ups", analysis.confusion, analysis.protocol
    if confusion.empty:
        return Section(heading, [])
    shares = _matrix(confusion, protocol)
    matrix = plot(
        partial(_draw_matrix, shares),
        meaning="Each row holds the frames with one expected answer: the reference or, without "
        "one, the consensus. Its cells say what share of the workers gave each answer. Whatever "
        "is off the diagonal is a mix-up, and may call for better training.",
        height_in=2.2 + 0.32 * len(shares),
    )
    wrong = confusion[confusion["expected"] != confusion["named"]]
    cells = pd.DataFrame(
        {
            "Expected": [answer(label, protocol) for label in wrong["expected"]],
            "Named instead": [answer(label, protocol) for label in wrong["named"]],
            "Annotations": [number(count, ",") for count in wrong["annotations"]],
            "Share of its row": [number(share, ".1%") for share in wrong["share"]],
        }
    )
    commonest = Table("The commonest mix-ups", cells, csv="confusion", text_columns=2, most_rows=5)
    return Section(heading, [matrix, commonest if len(cells) else "There was no mix-up."])


def overall_table(analysis: Analysis, caption: str, csv: str = "overall") -> Table:
    cells: dict[str, dict[str, str]] = {}
    for workers, figure, _, mean, deviation in analysis.overall.itertuples(index=False):
        title, form = FIGURES[figure]
        row = cells.setdefault(workers, {"Workers a frame": _workers(workers, analysis.protocol)})
        row[title] = with_deviation(mean, deviation, form)
    meaning = (
        "If accuracy hardly rises from row to row, fewer workers a frame would do. Percent "
        "agreement tends to rise with fewer workers, so judge agreement by kappa."
    )
    return Table(caption, pd.DataFrame(list(cells.values())), meaning * (len(cells) > 1), csv)


def _workers(workers: str, protocol: Protocol) -> str:
    if workers != ALL:
        return f"{workers} workers"
    return f"The first {protocol.adaptive.first}" if protocol.adaptive.enabled else "All workers"


def _drawing_note(analysis: Analysis) -> list[Note]:
    how = (
        "with replacement, as Kim et al. did. That lets a worker agree with their own copy, and "
        "so lifts agreement and kappa"
        if analysis.subsampling.with_replacement
        else "without replacement. Kim et al. drew with replacement, which gives a higher kappa"
    )
    text = f"± is the standard deviation over {DRAWS} random draws of each frame's workers, {how}."
    return [Note(text)] if analysis.subsampling.sizes else []


def _instrument_cells(analysis: Analysis, figure: str) -> pd.DataFrame:
    table, protocol = analysis.instruments, analysis.protocol
    rows = table[(table["figure"] == figure) & (table["frames"] > 0)]
    cells: dict[str, dict[str, str]] = {}
    for instrument, workers, _, frames, mean, deviation in rows.itertuples(index=False):
        start = {"Instrument": answer(instrument, protocol), "Frames": number(frames, ",")}
        cell = with_deviation(mean, deviation, FIGURES[figure].form)
        cells.setdefault(instrument, start)[_workers(workers, protocol)] = cell
    return pd.DataFrame(list(cells.values()))


def _instrument_plot(analysis: Analysis) -> Plot:
    rows = analysis.instruments[analysis.instruments["workers"] == ALL]
    means = rows.pivot(index="instrument", columns="figure", values="mean")
    means = means.loc[rows["instrument"].unique()]
    return plot(
        partial(_draw_instruments, means.rename(index=lambda i: answer(i, analysis.protocol))),
        meaning="Instruments toward the left are the hard ones. Where agreement is high and "
        "accuracy is low, workers share the same mistake, and more workers will not correct it.",
        height_in=1 + 0.3 * len(means),
    )


def _draw_instruments(means: pd.DataFrame, axes: Axes) -> None:
    for figure, marker, colour, size in (
        ("accuracy", "s", ORANGE, 10),
        ("percent_agreement", "o", BLUE, 7),
    ):
        if means[figure].notna().any():
            title, rows = FIGURES[figure].title, range(len(means))
            axes.plot(means[figure], rows, marker, color=colour, ms=size, label=title)
    name_rows(axes, list(means.index))
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    if axes.lines:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, reverse=True)


def _matrix(confusion: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """Rows for the commonest expected answers, and columns for those and the commonest others."""
    name = partial(answer, protocol=protocol)
    totals = confusion.groupby("expected")["annotations"].sum().nlargest(_MOST_ROWS)
    rows = sorted(totals.index, key=lambda label: (len(instruments_in(label)), name(label)))
    shown = confusion[confusion["expected"].isin(rows)]
    columns = list(dict.fromkeys([*rows, *shown["named"]]))[:_MOST_COLUMNS]
    shares = shown.pivot(index="expected", columns="named", values="share")
    matrix = shares.reindex(index=rows, columns=columns).fillna(0).rename(columns=name)
    if (rest := shares.drop(columns=columns, errors="ignore").sum(axis=1)).any():
        matrix["Another answer"] = rest
    return matrix.rename(index=name)


def _draw_matrix(shares: pd.DataFrame, axes: Axes) -> None:
    height, width = shares.shape
    edges = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        if share:
            text = f"{share:.0%}" if share >= 0.01 else "<1%"
            axes.text(column, row, text, ha="center", va="center", c="w" if share > 0.55 else "k")
    name_rows(axes, list(shares.index))
    names = map(shorten, shares.columns)
    axes.set_xticks(range(width), names, rotation=30, ha="right", rotation_mode="anchor")
    axes.set(xlabel="What workers named", ylabel="Expected")
    axes.spines[:].set_visible(False)
