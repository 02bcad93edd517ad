"""The commands that make masks with SAM 2."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.output import AsJson, print_json

app = typer.Typer()

Model = Annotated[
    str | None,
    typer.Option(
        help="A SAM 2 checkpoint or its folder. By default it is the study's, or sam2.1-hiera-tiny."
    ),
]


@app.command()
def segment(
    source: Annotated[Path, typer.Argument(help="A study, or a COCO file.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Where to write a copy of the COCO file, with the masks."
        ),
    ] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of the file's images.")] = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Turn key points and boxes into masks."""
    from trocar.workflows.segmenting import segment_marks

    done = segment_marks(source, output, images=images, model=model)
    if as_json:
        print_json(asdict(done))
    elif done.path:
        typer.echo(f"Wrote {done.masks} masks to {done.path}. Marked as doubtful: {done.doubtful}.")
    else:
        typer.echo(f"The study has {done.masks} derived masks, of which {done.new} are new.")
        if done.doubtful:
            typer.echo(f"Doubtful ones that wait on the expert's page Masks: {done.doubtful}.")


@app.command()
def propagate(
    video: Annotated[Path, typer.Argument(help="The video.")],
    labels: Annotated[Path, typer.Argument(help="COCO, with a `frame` on each image.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The COCO file to write.")],
    frames: Annotated[
        int | None, typer.Option(min=1, help="Follow for this many frames each way, at most.")
    ] = None,
    every: Annotated[
        int | None, typer.Option(min=1, help="The model sees one frame in this many, by default 3.")
    ] = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Carry the masks of some frames through a video."""
    from trocar.workflows.propagating import propagate_masks

    done = propagate_masks(video, labels, output, frames=frames, every=every, model=model)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(
            f"Wrote {done.masks} new masks to {done.path}. Objects: {done.tracks}. "
            f"Frames that show any: {done.frames}."
        )
