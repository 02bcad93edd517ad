"""The commands that add videos to a study, and transcribe their narration."""

from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.output import AsJson, Manifest, StudyFolder, Videos, print_json, print_table

app = typer.Typer()


@app.command()
def timeline(
    study: StudyFolder, videos: Videos = None, manifest: Manifest = None, as_json: AsJson = False
) -> None:
    """Add videos, so that staff can mark their phases and what must not be shown."""
    from trocar.workflows.videos import add_videos

    added = add_videos(study, videos or [], manifest=manifest)
    if as_json:
        print_json([asdict(video) for video in added])
        return
    rows = ([video.procedure, video.frames, video.duration_s] for video in added)
    print_table(["procedure", "frames", "duration_s"], rows)
    typer.echo("Run `trocar serve`, and open Videos. Once they are marked, run `trocar sample`.")


@app.command()
def transcribe(
    study: StudyFolder,
    videos: Annotated[
        list[Path] | None, typer.Argument(help="Videos or procedures. By default, all the study's.")
    ] = None,
    model: Annotated[
        str, typer.Option(help="A Whisper model, or its folder.")
    ] = "openai/whisper-small",
    language: Annotated[
        str | None,
        typer.Option(help="A code such as en or de. By default, Whisper detects the language."),
    ] = None,
    term: Annotated[
        list[str] | None,
        typer.Option(help="A word that Whisper should expect, besides the protocol's. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Turn the narration of videos into draft instructions, with Whisper on this machine."""
    from trocar.workflows.transcribing import transcribe_narration

    done = transcribe_narration(
        study, videos or [], model=model, language=language, terms=term or []
    )
    if as_json:
        print_json([asdict(video) for video in done])
        return
    print_table(["procedure", "drafts", "duration_s", "seconds"], map(astuple, done))
    typer.echo("Run `trocar serve`. An expert approves the drafts under Instructions.")
