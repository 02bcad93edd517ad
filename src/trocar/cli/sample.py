"""The command that draws frames and cuts clips from videos."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from trocar.cli.output import AsJson, Manifest, StudyFolder, Videos, print_json, print_table
from trocar.errors import InputError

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
            "files. Without it, the phases come from the timeline, and a procedure with none "
            "is one phase."
        ),
    ] = None,
    phase_fps: Annotated[
        float | None,
        typer.Option(help="The frame rate of the phase file. By default, the video's."),
    ] = None,
    per_phase: Annotated[
        int | None, typer.Option(help="Frames to draw from each phase, by default 10.")
    ] = None,
    clips_per_phase: Annotated[
        int | None,
        typer.Option(
            help="Clips to cut from each phase. By default it is the number used last, or 3."
        ),
    ] = None,
    clip_seconds: Annotated[
        float | None,
        typer.Option(help="Each clip's length. By default it is the length used last, or 30."),
    ] = None,
    whole_phases: Annotated[
        bool, typer.Option("--whole-phases", help="Cut each stretch of a phase as one clip.")
    ] = False,
    max_motion: Annotated[
        float | None,
        typer.Option(
            help="The most motion in a frame, in percent of the diagonal per second. By default it "
            "adapts to the video."
        ),
    ] = None,
    min_sharpness: Annotated[
        float | None,
        typer.Option(
            help="The least sharpness, as the contact sheet shows it. 0 keeps every frame. By "
            "default it adapts to the video."
        ),
    ] = None,
    min_change: Annotated[
        float | None,
        typer.Option(
            help="The percentage of the picture in which two frames must differ, by default 0.1."
        ),
    ] = None,
    uncertain: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Prefer the frames that this model is least sure of."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, help="The same seed gives the same frames. It is 0 by default."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(help="Videos to read at once. By default one per core, up to 8.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add random frames or clips of each phase, whichever the study asks about.

    The frames are well lit, steady, in focus and unlike each other. If you name no videos, all of
    the study's are sampled. Frames that are withheld or lost are cut again. A phase is sampled a
    second time only if you give --per-phase, --seed, a limit or --uncertain.
    """
    from trocar.workflows.clips import sample_clips
    from trocar.workflows.sampling import sample_frames
    from trocar.workflows.studies import item_types

    asked, frames, clips = item_types(study), [], []
    source: dict[str, Any] = {"manifest": manifest, "phases": phases, "phase_fps": phase_fps}
    limits: dict[str, Any] = {
        "max_motion": max_motion,
        "min_sharpness": min_sharpness,
        "min_change": min_change,
        "uncertain": uncertain,
    }
    names_clips = clips_per_phase is not None or clip_seconds is not None or whole_phases
    if "frame" not in asked and any(limit is not None for limit in limits.values()):
        raise InputError("Limits and --uncertain choose frames, and this study asks about clips.")
    if names_clips or "frame" not in asked or ("clip" in asked and (videos or manifest)):
        if clips_per_phase is None and "frame" not in asked:
            clips_per_phase = per_phase
        clips = sample_clips(
            study,
            videos or [],
            **source,
            clips_per_phase=clips_per_phase,
            clip_seconds=clip_seconds,
            whole_phases=whole_phases,
            seed=seed or 0,
        )
    if "frame" in asked:
        frames = sample_frames(
            study, videos or [], **source, **limits, per_phase=per_phase, seed=seed, jobs=jobs
        )
    if as_json:
        print_json([*map(asdict, frames), *map(asdict, clips)])
        return
    if "frame" in asked:
        rows = ([f.procedure, f.phase, f.index, f.time_s, f.path.name] for f in frames)
        print_table(["procedure", "phase", "index", "time_s", "frame"], rows)
    if clips:
        rows = ([c.procedure, c.phase, c.time_s, c.duration_s, c.path.name] for c in clips)
        print_table(["procedure", "phase", "time_s", "duration_s", "clip"], rows)
