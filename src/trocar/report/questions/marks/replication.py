"""Two studies side by side."""

import pandas as pd

from trocar.crowd.analysis import TIP_ERROR, Analysis
from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.questions.marks.instruments import overall_table
from trocar.report.questions.marks.titles import AGAINST, FIGURES, answer
from trocar.report.wording import counted, number, what_intervals_cover, with_interval


def replication_section(analysis: Analysis, other: Analysis, comparison: pd.DataFrame) -> Section:
    shared = len(set(analysis.frames["image"]) & set(other.frames["image"]))
    overall = comparison["instrument"].isna()
    blocks: list[Block] = [
        f"The other study is '{other.protocol.title}', with {counted(len(other.workers), 'worker')}"
        f" and {counted(len(other.frames), 'annotated frame')}. The two studies share "
        f"{counted(shared, 'frame')}.",
        *([Note(f"Its notice: {other.protocol.notice}")] if other.protocol.notice else []),
        Table(
            "Over all frames",
            _cells(comparison[overall]),
            f"The difference is this study minus the other. {_intervals(comparison[overall])} A "
            "star marks an interval that excludes zero. About one in twenty does so by chance.",
            csv="comparison",
        ),
        *map(Note, _caveats(analysis, other)),
    ]
    if len(rows := comparison[~overall].dropna(subset=["value", "other"])):
        cells, named = _cells(rows), rows["instrument"]
        names = [answer(instrument, analysis.protocol) for instrument in named]
        cells.insert(0, "Instrument", pd.Series(names).mask(named.duplicated().to_numpy(), ""))
        blocks.append(
            Table("For each instrument", cells, _intervals(rows), "comparison", text_columns=2)
        )
    blocks.append(overall_table(other, "Table 1 of the other study", csv="overall-other"))
    return Section("Comparison", blocks)


def _intervals(comparison: pd.DataFrame) -> str:
    return f"In brackets are 95% intervals. {what_intervals_cover(comparison['resampled'])}"


def _cells(comparison: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, figure, value, other, difference, low, high, _ in comparison.itertuples(index=False):
        title, form = FIGURES[figure]
        star = "* " if round(low, 9) > 0 or round(high, 9) < 0 else ""
        change = star + with_interval(difference, low, high, f"+z{form}")
        rows.append((title, number(value, form), number(other, form), change))
    return pd.DataFrame(rows, columns=["Figure", "This study", "The other", "Difference"])


def _caveats(analysis: Analysis, other: Analysis) -> list[str]:
    caveats, both = [], (analysis, other)
    if analysis.against != other.against and all(a.headline["frames"][TIP_ERROR] for a in both):
        caveats.append(
            f"Tip errors can't be compared: this study measures them against "
            f"{AGAINST[analysis.against]}, and the other against {AGAINST[other.against]}."
        )
    ours, theirs = (a.agreement.labels / max(a.agreement.items, 1) for a in both)
    if min(ours, theirs) and abs(ours - theirs) >= 1:
        caveats.append(
            f"The figures rest on {ours:.1f} workers a frame here, and on {theirs:.1f} there. That "
            "alone shifts percent agreement and accuracy, so compare kappa."
        )
    return caveats
