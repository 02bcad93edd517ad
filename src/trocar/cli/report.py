"""The commands that write a study's report and its ethics sheet."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trocar.cli.output import (
    AsJson,
    Method,
    RealNames,
    Seed,
    StudyFolder,
    WithReplacement,
    as_rows,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from trocar.workflows.reports import StudyReport

app = typer.Typer()


@app.command()
def report(
    study: StudyFolder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="An HTML file, or a folder. Default: STUDY/report."),
    ] = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="Another study, to set beside this one.")
    ] = None,
    method: Method = "hierarchical",
    with_replacement: WithReplacement = False,
    real_names: RealNames = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write the study's report as one HTML file, with its tables as CSV."""
    from trocar.workflows.reports import write_report

    written = write_report(
        study,
        output,
        compare=compare,
        method=method,
        with_replacement=with_replacement,
        real_names=real_names,
        seed=seed,
    )
    if as_json:
        print_json(_report_json(written, seed))
    else:
        _print_report(written)


@app.command()
def ethics(
    study: StudyFolder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="An HTML file. Default: STUDY/ethics.html."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a sheet for an ethics board: what workers see, what is stored, consent and pay."""
    from trocar.workflows.reports import write_ethics_sheet

    path = write_ethics_sheet(study, output)
    if as_json:
        print_json({"path": path})
    else:
        typer.echo(f"Wrote {path}")


def _report_json(written: "StudyReport", seed: int) -> dict[str, Any]:
    document = {"path": written.path} | (_marks_json(written, seed) if _has_marks(written) else {})
    for name in ("comparison", "questions"):
        if (table := written.tables.get(name)) is not None:
            document[name] = as_rows(table)
    return document


def _marks_json(written: "StudyReport", seed: int) -> dict[str, Any]:
    headline = written.tables["headline"].set_index("figure")
    intervals = dict.fromkeys(headline.index) | {
        figure: [row["low"], row["high"]] for figure, row in headline.dropna().iterrows()
    }
    return {
        **asdict(written.figures),
        "tip_error_px": written.tip_error_px,
        "tip_error_against": written.tip_error_against,
        "intervals": {"resampled": headline["resampled"].to_dict(), "seed": seed, **intervals},
        "frames": _states(written),
        "savings": written.savings and asdict(written.savings),
    }


def _has_marks(written: "StudyReport") -> bool:
    return "headline" in written.tables


def _states(written: "StudyReport") -> dict[str, int]:
    """How many annotated frames are open, disputed, settled and decided."""
    return dict(Counter(written.tables["frames"]["state"].dropna()).most_common())


def _print_report(written: "StudyReport") -> None:
    if _has_marks(written):
        _print_marks(written)
    if (table := written.tables.get("questions")) is not None:
        _print_questions(table[table["value"].notna() & table["option"].isna()].to_dict("records"))
    typer.echo(f"Wrote {written.path}")


def _print_questions(figures: list[dict[Any, Any]]) -> None:
    from trocar.report.questions.figures import TITLES, Figure

    rows = [
        (each.question, each.raters, TITLES[each.figure][0], each.shown, each.items)
        for each in (Figure(**row) for row in figures)
    ]
    print_table(["question", "raters", "figure", "value (95% interval)", "items"], rows)


def _print_marks(written: "StudyReport") -> None:
    from trocar.report.questions.marks.titles import FIGURES
    from trocar.report.wording import number, span, what_intervals_cover

    rows = []
    for figure, frames, value, low, high, _ in written.tables["headline"].itertuples(index=False):
        title, form = FIGURES[figure]
        rows.append((title, number(value, form), span(low, high, form), frames))
    print_table(["", "value", "95% interval", "frames"], rows)
    if len(drawn := written.tables["headline"].dropna()["resampled"]):
        typer.echo(what_intervals_cover(drawn))
    if states := ", ".join(f"{count:,} {state}" for state, count in _states(written).items()):
        typer.echo(f"Frames: {states}.")
    for note in written.figures.notes:
        typer.echo(f"Note: {note}")
