"""The command that writes a study's data set."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from trocar.cli.output import AsJson, RealNames, StudyFolder, print_json

app = typer.Typer()

Share = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, help="Its share of procedures in a split that is not the study's; 0.1."
    ),
]


@app.command()
def export(
    study: StudyFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file, or a folder for one.")],
    format: Annotated[
        Literal["coco", "yolo", "voc", "png", "cvat", "deeplabcut", "csv", "captions", "chat"]
        | None,
        typer.Option(help="What to write. Else coco, or csv if the study has no instruments."),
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
    method: Annotated[
        str, typer.Option(help="For the consensus: hierarchical, dawid-skene or majority.")
    ] = "hierarchical",
    size: Annotated[
        Literal["stored", "source"],
        typer.Option(help="Pixels of the frames that workers saw, or of the video."),
    ] = "stored",
    split: Annotated[
        Literal["procedure", "none"] | None,
        typer.Option(help="In place of the study's own parts: new ones by procedure, or none."),
    ] = None,
    val: Share = None,
    test: Share = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Of a split that is not the study's.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="Add what is left out: gold (and qualification frames), unfinished (and disputed "
            "ones), or outlines (of thin instruments). Repeatable.",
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
