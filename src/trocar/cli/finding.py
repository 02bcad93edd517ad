"""Commands that use a model which finds things, and that measure motion."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trocar.cli.model import Run, Scheduler
from trocar.cli.output import AsJson, StudyFolder, as_rows, print_json, print_table
from trocar.notices import RESEARCH_MEASURES

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

MOST_COLUMNS = 7
MOST_ROWS = 20


@app.command()
def predict(
    run: Run,
    images: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The COCO file to write.")],
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out marks whose score is lower than this.")
    ] = 0.3,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Mark new images with a model of the recipe detect or segment."""
    from trocar.workflows.predicting import predict_marks

    done = predict_marks(run, images, output, min_score=min_score, scheduler=scheduler)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(f"Wrote {done.marks} marks of {done.images} images to {done.path}.")


@app.command()
def propose(
    run: Run,
    study: StudyFolder,
    without: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="The share of frames that get no proposal, as a control group."
        ),
    ] = 0.1,
    as_json: AsJson = False,
) -> None:
    """Store a model's marks, for workers to confirm or correct."""
    from trocar.workflows.model_proposals import propose_marks

    done = propose_marks(run, study, without=without)
    if as_json:
        print_json(asdict(done))
    else:
        typer.echo(
            f"Proposed {done.marks} marks on {done.frames} frames. Frames whose proposal is kept "
            f"from workers, as a control group: {done.without}."
        )


@app.command()
def track(
    run: Run,
    videos: Annotated[list[Path], typer.Argument(help="Videos, or folders of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for tables and pages.")],
    every: Annotated[
        int | None,
        typer.Option(
            min=1, help="The model sees one frame in this many. By default it sees three a second."
        ),
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Follow each instrument through videos."""
    from trocar.workflows.tracking import track_instruments

    done = track_instruments(run, videos, output, every=every, scheduler=scheduler)
    if as_json:
        print_json([asdict(each) for each in done])
    else:
        rows = ([each.video.name, each.frames, each.tracks, str(each.page)] for each in done)
        print_table(["video", "frames", "tracks", "page"], rows)


@app.command()
def motion(
    tracks: Annotated[
        list[Path], typer.Argument(help="Tables of tracks, or the folder that `track` wrote.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")],
    phases: Annotated[Path | None, typer.Option(help="A phase file, or a folder of them.")] = None,
    study: Annotated[
        Path | None,
        typer.Option(
            help="A study whose timelines give the phases, and whose ratings of clips are compared "
            "with the measures."
        ),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(help="The frame rate, for a table with frame numbers and no times."),
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option(
            help="The table's video, from which the camera's motion is measured and removed."
        ),
    ] = None,
    smooth: Annotated[
        float, typer.Option(min=0, help="Seconds over which paths are smoothed.")
    ] = 0.3,
    idle_speed: Annotated[
        float | None, typer.Option(min=0, help="A point counts as idle up to this speed.")
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="A point with a lower confidence counts as out of view. By default it is 0.6 for "
            "DeepLabCut, and 0 for other tables.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure path length, speed, idle time, smoothness and more, for each track and phase."""
    from trocar.workflows.measuring_motion import measure_motion

    done = measure_motion(
        tracks,
        output,
        phases=phases,
        study=study,
        fps=fps,
        video=video,
        smooth_s=smooth,
        idle_speed=idle_speed,
        min_confidence=min_confidence,
    )
    if as_json:
        rows = as_rows(done.measures)
        print_json(
            {"path": done.path, "report": done.report, "notes": done.notes, "measures": rows}
        )
        return
    print_measures(done.measures)
    typer.echo("\n".join([*done.notes, f"Wrote {len(done.measures)} rows to {done.path}."]))
    if done.report:
        typer.echo(f"The measures against the ratings: {done.report}")


def print_measures(table: "pd.DataFrame") -> None:
    """The rows that are longest in view, and as many measures as fit a terminal."""
    names = [
        n
        for n in ("procedure", "phase", "instrument", "track", "keypoint")
        if table[n].nunique() > 1
    ] or ["instrument"]
    shown = table.nlargest(MOST_ROWS, "duration_s").sort_index()
    measures = ["duration_s", "path_length", "movements", "smoothness", "mean_speed"]
    shown = shown[[*names, *measures][:MOST_COLUMNS]]
    print_table([*shown], ([*row.values()] for row in as_rows(shown)))
    unit = "pixels" if table["unit"].iloc[0] == "px" else "the table's own unit"
    typer.echo(f"Lengths are in {unit}, and times in seconds. {RESEARCH_MEASURES}")
