"""How well a second expert agrees with the first, beside how well the crowd does."""

from collections.abc import Sequence

import pandas as pd

from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.wording import counted, what_intervals_cover, with_interval

_FIGURES = {
    "same_instruments": ("Same instruments as the reference", ".1%"),
    "kappa": ("Kappa with the reference", ".2f"),
    "tip_error_px": ("Tip error, in pixels", ".1f"),
}
_WHO = {"expert": "A second expert", "worker": "One worker", "consensus": "The crowd's consensus"}


def experts_section(table: pd.DataFrame | None) -> Section:
    heading = "The experts' own agreement"
    if table is None:
        text = (
            "No frame has a second opinion, so it is not known how far two experts differ. A "
            "second expert can add some on the staff's page for second opinions. Corrections of a "
            "reference don't count, because whoever makes them can see the reference."
        )
        return Section(heading, [Note(text)])
    cells = pd.DataFrame([_row(who, rows) for who, rows in table.groupby("who", sort=False)])
    frames = table["frames"].max()
    blocks: Sequence[Block] = [
        f"A second expert marked {counted(frames, 'frame')} without seeing the reference. The "
        "crowd can't be expected to come nearer to the reference than another expert does.",
        Table(
            "Against the first expert's reference",
            cells,
            f"In brackets are 95% intervals. {what_intervals_cover(table['resampled'])}",
            csv="experts",
        ),
    ]
    return Section(heading, blocks)


def _row(who: object, rows: pd.DataFrame) -> dict[str, str]:
    row = {"Who": _WHO[str(who)], "Frames": f"{rows['frames'].max():,}"}
    for figure, value, low, high in rows[["figure", "value", "low", "high"]].to_numpy():
        title, form = _FIGURES[figure]
        row[title] = with_interval(value, low, high, form)
    return row
