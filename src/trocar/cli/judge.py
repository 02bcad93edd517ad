"""The command that asks clinicians to judge instructions."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.model import Images
from trocar.cli.output import AsJson, Metrics, Seed, print_json

app = typer.Typer()


@app.command()
def judge(
    systems: Annotated[list[Path], typer.Argument(help="Runs, or JSON files of {image: text}.")],
    study: Annotated[Path, typer.Option(help="The study whose panelists judge.")],
    dataset: Annotated[
        Path | None, typer.Option(help="Take the frames from this caption file's test split.")
    ] = None,
    images: Images = None,
    pairs: Annotated[int, typer.Option(help="The most pairs that each judge gets.")] = 200,
    metrics: Metrics = None,
    approved: Annotated[
        bool,
        typer.Option(
            "--approved",
            help="Staff have already seen these frames, so any that are added need no clearing.",
        ),
    ] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Ask clinicians to judge instructions blind, with the references mixed in."""
    from trocar.workflows.judging import judge_instructions

    done = judge_instructions(
        systems,
        study,
        dataset=dataset,
        images=images,
        pairs=pairs,
        metrics=metrics,
        approved=approved,
        seed=seed,
    )
    if as_json:
        print_json(asdict(done))
        return
    typer.echo(f"Pairs to judge: {done.pairs}. Frames: {done.frames}.")
    typer.echo(f"Systems: {', '.join(done.systems)}.")
    if done.uncleared:
        typer.echo(f"Frames that staff must first clear, under Clearing: {done.uncleared}.")
    typer.echo(
        "Invite judges with `trocar invite STUDY NAME --role panelist`, and run `trocar serve`. "
        "`trocar report` gives their verdicts."
    )
