"""Commands for any table of labels, ratings, pairs or clicks."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trocar.cli.agreement_output import agreement_json, print_agreement, print_notes
from trocar.cli.output import AsJson, Seed, WithReplacement, as_rows, print_json

app = typer.Typer()

Heading = Annotated[str | None, typer.Option(metavar="HEADING", help="This column's heading.")]
KeepRejected = Annotated[
    bool, typer.Option("--keep-rejected", help="Count Mechanical Turk's rejected assignments too.")
]
Level = Annotated[
    Literal["nominal", "ordinal", "interval"] | None,
    typer.Option(help="Whether the labels are classes, steps in an order, or measurements."),
]
Order = Annotated[
    str | None,
    typer.Option(metavar="STEPS", help="Every step of the scale, lowest first: low,medium,high."),
]
By = Annotated[
    str | None, typer.Option(metavar="HEADING", help="Treat each value of this column separately.")
]
Raters = Annotated[
    list[str] | None,
    typer.Option("--rater", metavar="HEADING", help="A column of one rater's labels. Repeatable."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL", help="A value that stands for a missing label, such as -99. Repeatable."
    ),
]
NotMissing = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL",
        help="A value that looks missing but is a real label, such as NA. Repeatable.",
    ),
]


@app.command()
def agreement(
    labels: Annotated[
        Path, typer.Argument(help="A CSV or .xlsx table of labels, ratings or pairs.")
    ],
    truth: Annotated[Path | None, typer.Option(help="A table of item, label.")] = None,
    level: Level = None,
    order: Order = None,
    by: By = None,
    raters: Raters = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    item_column: Heading = None,
    worker_column: Heading = None,
    label_column: Heading = None,
    left_column: Heading = None,
    right_column: Heading = None,
    keep_rejected: KeepRejected = False,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add 95% intervals, by resampling.")
    ] = False,
    subsample: Annotated[
        list[int] | None,
        typer.Option(
            min=1,
            max=1000,
            help="Also measure random subsamples of this many labels per item. Repeatable.",
        ),
    ] = None,
    with_replacement: WithReplacement = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how far workers agree, and how often they are right."""
    from trocar.workflows.tables import measure_agreement

    columns = _chosen(item=item_column, worker=worker_column, label=label_column)
    result = measure_agreement(
        labels,
        truth,
        columns=columns | _chosen(left=left_column, right=right_column),
        level=level,
        order=order or (),
        by=by,
        raters=raters or (),
        missing=missing or (),
        not_missing=not_missing or (),
        keep_rejected=keep_rejected,
        intervals=intervals,
        subsamples=subsample or (),
        with_replacement=with_replacement,
        seed=seed,
    )
    if as_json:
        print_json(agreement_json(result, seed))
    else:
        print_agreement(result, by)


@app.command()
def consensus(
    table: Annotated[
        Path, typer.Argument(help="A CSV or .xlsx table of labels, ratings, pairs or clicks.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    method: Annotated[
        str | None,
        typer.Option(
            help="For labels: hierarchical (the default), dawid-skene or majority. "
            "For clicks: weighted (the default) or median. "
            "For ratings: mean. For pairs: bradley-terry."
        ),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="References for some items, to learn whom to trust.")
    ] = None,
    workers: Annotated[
        Path | None, typer.Option(help="A CSV file to write each worker's reliability or bias to.")
    ] = None,
    level: Level = None,
    order: Order = None,
    by: By = None,
    raters: Raters = None,
    missing: Missing = None,
    not_missing: NotMissing = None,
    item_column: Heading = None,
    worker_column: Heading = None,
    label_column: Heading = None,
    left_column: Heading = None,
    right_column: Heading = None,
    keypoint_column: Heading = None,
    x_column: Heading = None,
    y_column: Heading = None,
    keep_rejected: KeepRejected = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Merge workers' labels, ratings, comparisons or clicks into one answer an item."""
    from trocar.workflows.tables import find_consensus

    columns = _chosen(item=item_column, worker=worker_column, label=label_column)
    columns |= _chosen(keypoint=keypoint_column, x=x_column, y=y_column)
    columns |= _chosen(left=left_column, right=right_column)
    result = find_consensus(
        table,
        method,
        truth,
        columns=columns,
        level=level,
        order=order or (),
        by=by,
        raters=raters or (),
        missing=missing or (),
        not_missing=not_missing or (),
        keep_rejected=keep_rejected,
        seed=seed,
        output=output,
        workers_output=workers,
    )
    if as_json:
        summary = {"method": result.method, "output": output.resolve(), "rows": len(result.table)}
        print_json({**summary, "workers": as_rows(result.workers), "notes": result.notes})
    else:
        typer.echo(f"Wrote {len(result.table):,} rows to {output}, by the method {result.method}.")
        print_notes(result.notes)


def _chosen(**headings: str | None) -> dict[str, str]:
    return {name: heading for name, heading in headings.items() if heading is not None}
