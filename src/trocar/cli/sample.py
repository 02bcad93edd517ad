"""The command that draws frames from videos."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.output import AsJson, Manifest, StudyFolder, Videos, print_json, print_table

app = typer.Typer()


@app.command()
def sample(
    study: StudyFolder,
    videos: Videos = None,
    manifest: Manifest = None,
    phases: Annotated[
        Path | None,
        typer.Option(
            help="A table of phase, start and end, a data set's phase file, or a folder of such "
            "files. Else the phases marked on its timeline, or else a procedure is one phase."
        ),
    ] = None,
    phase_fps: Annotated[
        float | None,
        typer.Option(help="The frames a second that the phase file counts. Else the video's."),
    ] = None,
    per_phase: Annotated[
        int | None, typer.Option(help="Frames to draw from each phase. Else 10.")
    ] = None,
    max_motion: Annotated[
        float | None,
        typer.Option(help="In percent of the diagonal a second. Else it adapts to the video."),
    ] = None,
    min_sharpness: Annotated[
        float | None,
        typer.Option(help="As on the contact sheet; 0 keeps all. Else it adapts to the video."),
    ] = None,
    min_change: Annotated[
        float | None,
        typer.Option(help="Percent of the picture in which two frames must differ. Else 0.1."),
    ] = None,
    uncertain: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Prefer the frames that this model is least sure of."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same frames. Else 0.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(help="Videos to read at once. Else one a core, up to 8.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add random frames of each phase that are lit, steady, in focus and unlike each other.

    With no videos named, all that the study knows are sampled. Withheld and lost frames are cut
    again. A phase is drawn from a second time only if --per-phase, --seed, a limit or --uncertain
    asks for that.
    """
    from trocar.workflows.sampling import sample_frames

    frames = sample_frames(
        study,
        videos or [],
        manifest=manifest,
        phases=phases,
        phase_fps=phase_fps,
        per_phase=per_phase,
        max_motion=max_motion,
        min_sharpness=min_sharpness,
        min_change=min_change,
        uncertain=uncertain,
        seed=seed,
        jobs=jobs,
    )
    if as_json:
        print_json([asdict(frame) for frame in frames])
    else:
        rows = ([f.procedure, f.phase, f.index, f.time_s, f.path.name] for f in frames)
        print_table(["procedure", "phase", "index", "time_s", "frame"], rows)
