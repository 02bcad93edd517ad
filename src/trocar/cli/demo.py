"""The command that shows the whole job."""

import shlex
import shutil
import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from trocar.cli.finding import print_measures
from trocar.cli.model import print_instructions
from trocar.cli.output import Seed

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="A new folder. By default, trocar-demo.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Run the whole job on rendered video, with simulated workers."""
    from trocar.demo.steps import run_demo

    names = (Path("trocar-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    done = run_demo(folder or next(name for name in names if not name.exists()), seed=seed)
    if done.instructions:
        typer.echo("\nInstructions for a rendered video that the model has not seen:")
        print_instructions(done.instructions)
    if done.motion:
        typer.echo(
            "\nThe motion of its instruments' tips, from a detector that trained for seconds:"
        )
        print_measures(done.motion.measures)
    program = "trocar" if shutil.which("trocar") == sys.argv[0] else sys.argv[0]
    typer.echo(f"\nThe report on the simulated workers: {done.report}")
    typer.echo("Some frames are still open. To try the worker's and the expert's pages, run:\n")
    for command, *more in (("invite", "me"), ("serve",)):
        typer.echo(f"    {shlex.join([program, command, str(done.study), *more])}")
