"""The command that writes a study's data set."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from trocar.cli.output import AsJson, Method, RealNames, StudyFolder, print_json

app = typer.Typer()

Share = Annotated[
    float | None,
    typer.Option(
        min=0,
        max=1,
        help="This part's share of the procedures, by default 0.1. Giving it makes a new split "
        "in place of the study's.",
    ),
]


@app.command()
def export(
    study: StudyFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file, or a folder for one.")],
    format: Annotated[
        Literal["coco", "yolo", "voc", "png", "cvat", "deeplabcut", "csv", "captions", "chat"]
        | None,
        typer.Option(
            help="The format. By default it is coco, or csv if the study has no instruments."
        ),
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(
            help="coco: keypoints, polygons or captions. yolo: pose, detect or segment. "
            "csv: marks, labels, annotations or answers. The default is the first that fits."
        ),
    ] = None,
    labels: Annotated[
        Literal["best", "consensus", "references", "annotations"],
        typer.Option(help="'best' is the reference where there is one, else the consensus."),
    ] = "best",
    method: Method = "hierarchical",
    size: Annotated[
        Literal["stored", "source"],
        typer.Option(
            help="Use the size of the frames that workers saw, or that of the source video."
        ),
    ] = "stored",
    split: Annotated[
        Literal["procedure", "none"] | None,
        typer.Option(
            help="Make a new split by procedure, or no split, in place of the study's own."
        ),
    ] = None,
    val: Share = None,
    test: Share = None,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, help="The seed of a new split. Giving it makes one in place of the study's."
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="Add what is left out by default: gold (gold and qualification frames), "
            "unfinished (unfinished and disputed frames), or outlines (those of thin "
            "instruments). Repeatable.",
        ),
    ] = None,
    real_names: RealNames = False,
    as_json: AsJson = False,
) -> None:
    """Write the data set, with its frames or clips and a data card beside it."""
    from trocar.workflows.exporting import Extra, export_dataset

    done = export_dataset(
        study,
        output,
        format=format,
        variant=variant,
        labels=labels,
        method=method,
        size=size,
        split=split,
        val=val,
        test=test,
        seed=seed,
        include=cast("list[Extra]", include or []),
        real_names=real_names,
    )
    if as_json:
        print_json(asdict(done))
        return
    parts = ", ".join(f"{count} {name}" for name, count in done.splits.items())
    counts = {"frames": done.frames, "clips": done.clips}
    items = " and ".join(f"{count} {name}" for name, count in counts.items() if count)
    typer.echo(f"Wrote {items}{f' ({parts})' if parts else ''} to {done.path}.")
    typer.echo("\n".join([*done.notes, f"The data card is {done.card}."]))
