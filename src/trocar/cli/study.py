"""Commands that set a study up and run it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from trocar.cli.output import AsJson, Seed, StudyFolder, print_json, print_table

app = typer.Typer()


@app.command()
def init(
    study: StudyFolder,
    preset: Annotated[str, typer.Option(help="The protocol to start from.")] = "cataract",
) -> None:
    """Make a new study, with a commented study.toml."""
    from trocar.workflows.studies import init_study

    folder = init_study(study, preset=preset)
    typer.echo(
        f"Made the study. Read {folder / 'study.toml'}, then add frames with `trocar sample`."
    )


@app.command()
def sample(
    study: StudyFolder,
    videos: Annotated[list[Path], typer.Argument(help="Each is a procedure, named by its file.")],
    phases: Annotated[
        Path | None,
        typer.Option(help="A table of phase, start and end. Else a video is one phase."),
    ] = None,
    per_phase: Annotated[int, typer.Option(help="Frames to draw from each phase.")] = 10,
    max_motion: Annotated[
        float | None,
        typer.Option(
            min=0, help="In percent of the diagonal a second. Else it adapts to the video."
        ),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Add frames drawn at random from each phase, without those that move too much."""
    from trocar.workflows.sampling import sample_frames

    frames = sample_frames(
        study, videos, phases=phases, per_phase=per_phase, max_motion=max_motion, seed=seed
    )
    if as_json:
        print_json([asdict(frame) for frame in frames])
    else:
        rows = ([f.procedure, f.phase, f.index, f.time_s, f.path.name] for f in frames)
        print_table(["procedure", "phase", "index", "time_s", "frame"], rows)


@app.command("import")
def import_(
    study: StudyFolder,
    path: Annotated[Path, typer.Argument(help="An image, a folder, or a COCO key-point file.")],
    images: Annotated[Path | None, typer.Option(help="The folder of a COCO file's images.")] = None,
    procedure: Annotated[str | None, typer.Option(help="The operation they are from.")] = None,
    use: Annotated[
        Literal["training", "qualification", "gold"] | None,
        typer.Option(help="Set the COCO file's frames aside for this."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add images, or images with their references."""
    from trocar.workflows.importing import import_frames

    done = import_frames(study, path, images=images, procedure=procedure, use=use)
    if as_json:
        print_json(asdict(done))
        return
    typer.echo(
        f"Read {done.images} images: {done.new_frames} new, {done.references} with references."
    )
    if done.missing:
        typer.echo("\n  ".join(["Before it admits workers, the study needs:", *done.missing]))


@app.command()
def invite(
    study: StudyFolder,
    names: Annotated[list[str], typer.Argument(help="A name or a code for each person.")],
    role: Annotated[Literal["worker", "expert"], typer.Option(help="What they may do.")] = "worker",
    address: Annotated[
        str, typer.Option(help="Where the study is served.")
    ] = "http://127.0.0.1:8000",
    as_json: AsJson = False,
) -> None:
    """Print a personal link for each person."""
    from trocar.workflows import studies

    links = studies.invite(study, names, role=role, address=address)
    if as_json:
        print_json(links)
    else:
        typer.echo("\n".join(f"{name}\t{link}" for name, link in links.items()))


@app.command()
def serve(
    study: StudyFolder,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Server processes.")] = 1,
) -> None:
    """Serve the worker's and the expert's pages, and print a link for each."""
    from trocar.workflows import studies

    studies.serve(study, host=host, port=port, workers=workers)
