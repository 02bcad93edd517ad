"""Commands that train a model and use it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trocar.cli.output import AsJson, Seed, print_json, print_table

if TYPE_CHECKING:
    from trocar.workflows.models import Evaluated, Instruction

app = typer.Typer()

Dataset = Annotated[Path, typer.Argument(help="A study, a Karpathy or COCO file, or a table.")]
Run = Annotated[Path, typer.Argument(help="The folder that `train` wrote.")]
Metrics = Annotated[
    str | None,
    typer.Option(help="Any of bleu,rouge,cider,meteor,spice. By default, all that can run."),
]
Images = Annotated[Path | None, typer.Option(help="The folder of the data set's images.")]


@app.command()
def train(
    dataset: Dataset,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of the run.")],
    recipe: Annotated[
        str, typer.Option(help="fast, sigformer, lstm, soft-attention, bi-rnn, or a TOML file.")
    ] = "fast",
    backbone: Annotated[
        str | None, typer.Option(help="A Hugging Face model or folder, in place of the recipe's.")
    ] = None,
    split: Annotated[
        Literal["given", "procedure", "within", "random"] | None,
        typer.Option(help="By default the file's own, else by procedure."),
    ] = None,
    images: Images = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model that writes instructions. The same command again resumes it."""
    from trocar.workflows import models

    if done := models.train(
        dataset, output, recipe=recipe, backbone=backbone, split=split, images=images, seed=seed
    ):
        _print_scores(done, as_json)


@app.command()
def evaluate(
    run: Run,
    split: Annotated[Literal["test", "val"], typer.Option(help="The split to score.")] = "test",
    metrics: Metrics = None,
    dataset: Annotated[Path | None, typer.Option(help="The data set, if it has moved.")] = None,
    images: Images = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score a run on its test split, beside two baselines."""
    from trocar.workflows import models

    done = models.evaluate(
        run, split=split, metrics=metrics, dataset=dataset, images=images, seed=seed
    )
    _print_scores(done, as_json)


@app.command()
def instruct(
    run: Run,
    sources: Annotated[list[Path], typer.Argument(help="Images, folders of images, or videos.")],
    every: Annotated[float, typer.Option(help="Seconds between a video's instructions.")] = 1.0,
    as_json: AsJson = False,
) -> None:
    """Write instructions for images or videos."""
    from trocar.workflows.models import write_instructions

    instructions = write_instructions(run, sources, every_s=every)
    if as_json:
        print_json([asdict(instruction) for instruction in instructions])
    else:
        print_instructions(instructions)


@app.command()
def ablate(
    dataset: Dataset,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder for the runs and tables.")
    ],
    settings: Annotated[
        Path | None,
        typer.Option(help="A TOML file of changes to every recipe, such as a smaller size."),
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(help="given, procedure, within or random. May be repeated.")
    ] = None,
    metrics: Metrics = None,
    images: Images = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the paper's six models, and write its comparison and ablation tables."""
    from trocar.workflows import ablation

    done = ablation.ablate(
        dataset,
        output,
        settings=settings,
        splits=split or (),
        metrics=metrics,
        images=images,
        seed=seed,
    )
    if as_json:
        print_json(asdict(done))
        return
    for name, systems in done.scores.items():
        keys = list(systems["C5"]["intervals"])
        print_table([name, *keys], ([s, *(systems[s][key] for key in keys)] for s in systems))
    typer.echo(f"Report: {done.report}")


def print_instructions(instructions: "list[Instruction]") -> None:
    rows = ([i.source.name, i.time_s, i.instruction, i.confidence] for i in instructions)
    print_table(["source", "time_s", "instruction", "confidence"], rows)
    typer.echo(instructions[0].notice)


def _print_scores(done: "Evaluated", as_json: bool) -> None:
    if as_json:
        print_json(
            done.scores | {"baselines": done.baselines, "split": done.split, "report": done.report}
        )
        return
    print_table(
        [done.split, "model", "95% interval", *done.baselines],
        (
            [
                key,
                done.scores[key],
                f"{low:.3f} to {high:.3f}",
                *(b[key] for b in done.baselines.values()),
            ]
            for key, (low, high) in done.scores["intervals"].items()
        ),
    )
    for name, need in done.scores["unavailable"].items():
        typer.echo(f"No {name}: {need}")
    typer.echo(f"{done.scores['signature']}\nReport: {done.report}")
