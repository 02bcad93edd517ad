"""Commands for any table of crowd labels or clicks."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trocar.cli.output import AsJson, Seed, print_json, print_table

if TYPE_CHECKING:
    from trocar.workflows.tables import TableAgreement

app = typer.Typer()

TITLES = {
    "percent_agreement": "Percent agreement",
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "accuracy": "Accuracy of the mode",
}

Heading = Annotated[str | None, typer.Option(metavar="HEADING", help="This column's heading.")]
KeepRejected = Annotated[
    bool, typer.Option("--keep-rejected", help="Count Mechanical Turk's rejected assignments too.")
]


@app.command()
def agreement(
    labels: Annotated[Path, typer.Argument(help="A CSV or .xlsx table of item, worker, label.")],
    truth: Annotated[Path | None, typer.Option(help="A table of item, label.")] = None,
    item_column: Heading = None,
    worker_column: Heading = None,
    label_column: Heading = None,
    keep_rejected: KeepRejected = False,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add 95% intervals, by resampling items.")
    ] = False,
    subsample: Annotated[
        list[int] | None,
        typer.Option(min=1, max=1000, help="Also measure this many labels an item. Repeatable."),
    ] = None,
    with_replacement: Annotated[
        bool, typer.Option("--with-replacement", help="Subsample as Kim et al. do. It lifts kappa.")
    ] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how far workers agree, and how often they are right."""
    from trocar.workflows.tables import measure_agreement

    result = measure_agreement(
        labels,
        truth,
        columns=_chosen(item=item_column, worker=worker_column, label=label_column),
        keep_rejected=keep_rejected,
        intervals=intervals,
        subsamples=subsample or (),
        with_replacement=with_replacement,
        seed=seed,
    )
    if as_json:
        print_json(_agreement_json(result, seed))
    else:
        _print_agreement(result)


@app.command()
def consensus(
    table: Annotated[
        Path, typer.Argument(help="Item, worker, label; or item, worker, keypoint, x, y.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    method: Annotated[
        str | None,
        typer.Option(
            help="For labels: hierarchical (the default), dawid-skene or majority. "
            "For clicks: weighted (the default) or median."
        ),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="References for some items, to learn whom to trust.")
    ] = None,
    workers: Annotated[
        Path | None, typer.Option(help="A CSV file to write each worker's reliability to.")
    ] = None,
    item_column: Heading = None,
    worker_column: Heading = None,
    label_column: Heading = None,
    keypoint_column: Heading = None,
    x_column: Heading = None,
    y_column: Heading = None,
    keep_rejected: KeepRejected = False,
    as_json: AsJson = False,
) -> None:
    """Merge workers' labels, or their clicks, into one answer an item."""
    from trocar.workflows.tables import find_consensus

    columns = _chosen(item=item_column, worker=worker_column, label=label_column)
    columns |= _chosen(keypoint=keypoint_column, x=x_column, y=y_column)
    result = find_consensus(
        table,
        method,
        truth,
        columns=columns,
        keep_rejected=keep_rejected,
        output=output,
        workers_output=workers,
    )
    if as_json:
        rated = result.workers.astype(object).where(result.workers.notna(), None)
        summary = {"method": result.method, "output": output.resolve(), "rows": len(result.table)}
        print_json({**summary, "workers": rated.to_dict("records"), "notes": result.notes})
    else:
        typer.echo(f"Wrote {len(result.table):,} rows to {output}, by the method {result.method}.")
        _print_notes(result.notes)


def _chosen(**headings: str | None) -> dict[str, str]:
    return {name: heading for name, heading in headings.items() if heading is not None}


def _agreement_json(result: "TableAgreement", seed: int) -> dict[str, Any]:
    document = asdict(result.figures)
    if draws := result.bootstrap:
        intervals = {figure: draws.interval(figure) for figure in TITLES}
        document["intervals"] = {"resampled": draws.resampled, "seed": seed, **intervals}
    if result.subsamples:
        document["subsamples"] = [
            {"n": n, "resampled": draws.resampled, "seed": seed}
            | {
                name: {"mean": draws.mean(name), "deviation": draws.deviation(name)}
                for name in TITLES
            }
            for n, draws in result.subsamples.items()
        ]
    return document


def _print_agreement(result: "TableAgreement") -> None:
    figures = result.figures
    typer.echo(f"{figures.labels:,} labels, {figures.items:,} items, {figures.workers:,} workers")
    columns: dict[str, list[object]] = {
        "": list(TITLES.values()),
        "all labels": [getattr(figures, name) for name in TITLES],
    }
    if draws := result.bootstrap:
        columns["95% interval"] = [_pair("to", *draws.interval(name) or ()) for name in TITLES]
    for n, draws in result.subsamples.items():
        columns[f"n = {n}"] = [
            _pair("±", draws.mean(name), draws.deviation(name)) for name in TITLES
        ]
    print_table(list(columns), zip(*columns.values(), strict=True))
    drawn = {f"Subsamples draw {draws.resampled}." for draws in result.subsamples.values()}
    _print_notes([*figures.notes, *drawn])


def _pair(between: str, first: float | None = None, second: float | None = None) -> str | None:
    return None if first is None or second is None else f"{first:.3f} {between} {second:.3f}"


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}")
