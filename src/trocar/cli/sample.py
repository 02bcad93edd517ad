"""The command that draws frames from videos."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.output import AsJson, Seed, StudyFolder, print_json, print_table

app = typer.Typer()


@app.command()
def sample(
    study: StudyFolder,
    videos: Annotated[
        list[Path] | None,
        typer.Argument(help="Videos, or folders of them. Each is a procedure, named by its file."),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(help="A table of file, procedure and order, to join an operation's files."),
    ] = None,
    phases: Annotated[
        Path | None,
        typer.Option(
            help="A table of phase, start and end, a data set's phase file, or a folder of such "
            "files. Else a procedure is one phase."
        ),
    ] = None,
    per_phase: Annotated[int, typer.Option(help="Frames to draw from each phase.")] = 10,
    max_motion: Annotated[
        float | None,
        typer.Option(help="In percent of the diagonal a second. Else it adapts to the video."),
    ] = None,
    min_sharpness: Annotated[
        float | None,
        typer.Option(help="As on the contact sheet; 0 keeps all. Else it adapts to the video."),
    ] = None,
    min_change: Annotated[
        float, typer.Option(help="Percent of the picture in which two frames must differ.")
    ] = 0.1,
    seed: Seed = 0,
    jobs: Annotated[
        int | None, typer.Option(help="Videos to read at once. Else one a core, up to 8.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add random frames of each phase that are lit, steady, in focus and unlike each other."""
    from trocar.workflows.sampling import sample_frames

    frames = sample_frames(
        study,
        videos or [],
        manifest=manifest,
        phases=phases,
        per_phase=per_phase,
        max_motion=max_motion,
        min_sharpness=min_sharpness,
        min_change=min_change,
        seed=seed,
        jobs=jobs,
    )
    if as_json:
        print_json([asdict(frame) for frame in frames])
    else:
        rows = ([f.procedure, f.phase, f.index, f.time_s, f.path.name] for f in frames)
        print_table(["procedure", "phase", "index", "time_s", "frame"], rows)
