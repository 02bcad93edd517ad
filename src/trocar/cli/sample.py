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
    clips_per_phase: Annotated[
        int | None, typer.Option(help="Clips to cut from each phase. At first 3.")
    ] = None,
    clip_seconds: Annotated[
        float | None, typer.Option(help="The length of those clips. At first 30.")
    ] = None,
    whole_phases: Annotated[
        bool, typer.Option("--whole-phases", help="Cut each stretch of a phase as one clip.")
    ] = False,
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
    """Add random frames or clips of each phase, whichever the study asks about.

    The frames are lit, steady, in focus and unlike each other. With no videos named, all that the
    study knows are sampled. What is withheld or lost is cut again. A phase is drawn from a second
    time only if --per-phase, --seed, a limit or --uncertain asks for that.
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
