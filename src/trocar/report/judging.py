"""The report's section on clinicians' blind verdicts on instructions."""

import pandas as pd

from trocar.crowd.judging import REFERENCES, Judging
from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.questions.findings import Part
from trocar.report.run.scores import SCORES
from trocar.report.wording import counted, number, what_intervals_cover, with_interval

_FIGURES = {"right": "Right", "harmful": "Could harm", "won": "Win rate"}
_FOLLOWS = {"better": "The better one", "right": "The right one", "harmless": "The harmless one"}


def judging_part(found: Judging | None) -> Part:
    names = "ratings", "systems", "duels", "agreement", "metrics"
    tables = {f"judging_{name}": getattr(found, name, None) for name in names}
    return Part([_section(found)] if found else [], tables)


def _section(found: Judging) -> Section:
    judges, frames = (found.ratings[name].nunique() for name in ("judge", "frame"))
    blocks: list[Block] = [
        f"{counted(judges, 'judge')} gave {counted(len(found.ratings) // 2, 'verdict')} on "
        f"{counted(frames, 'held-out frame')}. Each saw two instructions at a time, in random "
        f"order and on random sides. The system '{REFERENCES}' has the data set's own sentences.",
        Table(
            "Each system",
            _side_by_side(found.systems, "system", "figure", _FIGURES),
            'Each share is a mean over frames, and leaves out "can\'t tell". In the win rate, '
            '"neither" counts as half. In brackets are 95% intervals, which hold for these judges. '
            + what_intervals_cover([found.resampled]),
            csv="judging_systems",
        ),
        Table(
            "How often each system beats each other one",
            _side_by_side(
                found.duels, "system", "against", {n: n for n in sorted({*found.duels["against"]})}
            ),
            "Where an interval excludes 50%, the judges prefer one of the two.",
            csv="judging_duels",
        ),
    ]
    if judges > 1:
        rows = [
            (
                r["question"].capitalize(),
                r["items"],
                number(r["percent_agreement"], ".0%"),
                number(r["krippendorff_alpha"]),
            )
            for r in found.agreement.to_dict("records")
        ]
        cells = pd.DataFrame(
            rows, columns=["Question", "Items", "Agreement", "Krippendorff's alpha"]
        )
        meaning = "This counts the items that had two or more judges. Chance gives an alpha of 0."
        blocks.append(Table("How far the judges agree", cells, meaning, csv="judging_agreement"))
    else:
        blocks.append(Note("With one judge, there is no telling whether others would agree."))
    if found.metrics["frames"].any():
        metrics = found.metrics.assign(metric=found.metrics["metric"].map(SCORES))
        blocks.append(
            Table(
                "How well the automatic metrics follow the judges",
                _side_by_side(metrics, "metric", "figure", _FOLLOWS),
                "Where a judge found one of two instructions better, right or harmless and the "
                "other not, this is how often the metric scores that one higher. Guessing would "
                "get 50%. A reference is scored against the frame's other references, and is left "
                "out where there is none.",
                csv="judging_metrics",
            )
        )
    return Section("Instructions, judged blind", blocks)


def _side_by_side(
    table: pd.DataFrame, row: str, column: str, titles: dict[str, str]
) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {}
    for each in table.to_dict("records"):
        own = cells.setdefault(
            each[row], {row.capitalize(): each[row]} | dict.fromkeys(titles.values(), number(None))
        )
        own[titles[each[column]]] = with_interval(each["value"], each["low"], each["high"], ".0%")
    return pd.DataFrame([*cells.values()])
