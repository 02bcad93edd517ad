"""Commands that train a model and use it."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from trocar.cli.output import AsJson, Metrics, RealNames, Seed, StudyFolder, print_json, print_table
from trocar.cli.scores_output import print_comparison, print_scores

if TYPE_CHECKING:
    from trocar.formats.instructions import Instruction

app = typer.Typer()

Dataset = Annotated[
    Path, typer.Argument(help="A study, a file of captions or marks, or CholecT50.")
]
Run = Annotated[Path, typer.Argument(help="The folder that `train` wrote.")]
Images = Annotated[Path | None, typer.Option(help="The folder of the data set's images.")]
Labels = Annotated[
    Path | None, typer.Option(help="CholecT50's folder of labels, for a caption file's images.")
]
DropCopies = Annotated[
    bool,
    typer.Option(
        "--drop-copies",
        help="Leave out held-out images that are copies of ones in an earlier split.",
    ),
]
Recipe = Annotated[
    str,
    typer.Option(
        help="For instructions: fast, retrieval, pretrained, sigformer, lstm, soft-attention "
        "or bi-rnn. For marks: detect, segment, detect-large or segment-large. Or a TOML "
        "file."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster that shares these folders.")
]
Split = Annotated[
    Literal["given", "procedure", "within", "random"] | None,
    typer.Option(
        help="How to split the data. By default the study's or the file's own split is used, "
        "or else one by procedure."
    ),
]


@app.command()
def train(
    dataset: Dataset,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder of the run.")],
    recipe: Recipe = "fast",
    backbone: Annotated[
        str | None, typer.Option(help="A Hugging Face model or folder, in place of the recipe's.")
    ] = None,
    split: Split = None,
    images: Images = None,
    labels: Labels = None,
    real_names: RealNames = False,
    drop_copies: DropCopies = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a model to write instructions, or to find things. The same command resumes it."""
    from trocar.workflows import models

    if done := models.train(
        dataset,
        output,
        recipe=recipe,
        backbone=backbone,
        split=split,
        images=images,
        labels=labels,
        real_names=real_names,
        drop_copies=drop_copies,
        seed=seed,
    ):
        print_scores(done, as_json)


@app.command()
def evaluate(
    runs: Annotated[list[Path], typer.Argument(help="A run, or several to set side by side.")],
    split: Annotated[Literal["test", "val"], typer.Option(help="The split to score.")] = "test",
    metrics: Metrics = None,
    dataset: Annotated[
        Path | None, typer.Option(help="Score this data set's split or, if it has none, all of it.")
    ] = None,
    images: Images = None,
    labels: Labels = None,
    drop_copies: DropCopies = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score a run on its test split or on another data set, beside two baselines or other runs."""
    from trocar.workflows import comparing, evaluating

    options: dict[str, Any] = {"split": split, "metrics": metrics, "dataset": dataset}
    options |= {"images": images, "labels": labels, "drop_copies": drop_copies, "seed": seed}
    if len(runs) == 1:
        print_scores(evaluating.evaluate(runs[0], **options), as_json)
    else:
        print_comparison(comparing.compare_runs(runs, **options), as_json)


@app.command()
def instruct(
    run: Run,
    sources: Annotated[list[Path], typer.Argument(help="Images, videos, or folders of them.")],
    every: Annotated[float, typer.Option(help="Seconds between a video's instructions.")] = 1.0,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A folder for images with their answers drawn, and for each video's WebVTT, JSON, "
            "CSV and page. If a video is named, it is 'instructions' by default.",
        ),
    ] = None,
    abstain: Annotated[
        bool,
        typer.Option(help="Give no instruction for a picture that is unlike the training images."),
    ] = True,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write instructions for images or videos, with the phase and instruments if it has heads."""
    from trocar.formats.images import is_image
    from trocar.workflows.instructing import write_instructions

    if output is None and any(path.is_file() and not is_image(path) for path in sources):
        output = Path("instructions")
    instructions = write_instructions(
        run, sources, every_s=every, output=output, abstain=abstain, scheduler=scheduler
    )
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
    also: Annotated[
        list[str] | None,
        typer.Option(help="Another recipe to test against SIG-Former. May be repeated."),
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(help="given, procedure, within or random. May be repeated.")
    ] = None,
    metrics: Metrics = None,
    images: Images = None,
    drop_copies: DropCopies = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the paper's six models, and write its comparison and ablation tables."""
    from trocar.workflows import ablation

    done = ablation.ablate(
        dataset,
        output,
        settings=settings,
        also=also or (),
        splits=split or (),
        metrics=metrics,
        images=images,
        drop_copies=drop_copies,
        seed=seed,
    )
    if as_json:
        print_json(asdict(done))
        return
    for name, systems in done.scores.items():
        typer.echo(f"Split '{name}', on {done.measured_on[name]}:")
        keys = list(systems["C5"]["intervals"])
        print_table([name, *keys], ([s, *(systems[s][key] for key in keys)] for s in systems))
    typer.echo(f"Report: {done.report}")


@app.command()
def sensitivity(
    study: StudyFolder,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the runs and plot.")],
    recipe: Recipe = "fast",
    split: Split = None,
    drop_copies: DropCopies = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the heads on labels from 1, 3, 5 and 9 workers, and plot accuracy against cost."""
    from trocar.workflows.sensitivity import measure_sensitivity

    done = measure_sensitivity(
        study, output, recipe=recipe, split=split, drop_copies=drop_copies, seed=seed
    )
    if as_json:
        print_json(asdict(done))
        return
    typer.echo(f"Test scores, on {done.measured_on}:")
    keys = list(done.levels[0].scores["intervals"])
    print_table(
        ["workers", "cost_cents", *keys],
        ([v.workers or "references", v.cost_cents, *map(v.scores.get, keys)] for v in done.levels),
    )
    typer.echo(
        f"Recommended number of workers for a frame: {done.enough_workers}\nReport: {done.report}"
    )


def print_instructions(instructions: "list[Instruction]") -> None:
    """A row for each image, and for each moment at which a video's sentence or phase changes."""
    stretches = groupby(instructions, lambda i: (i.source, i.instruction, i.phase, i.abstained))
    rows = [
        {
            "source": first.source.name,
            "time_s": first.time_s,
            "instruction": "(abstains)" if first.abstained else first.instruction,
            "phase": first.phase,
            "instruments": ", ".join(seen.instrument for seen in first.instruments or ()) or None,
            "confidence": first.confidence,
        }
        for first in (next(stretch) for _, stretch in stretches)
    ]
    headings = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    if len({instruction.source for instruction in instructions}) == 1:
        headings.remove("source")
    print_table(headings, ([row[key] for key in headings] for row in rows))
    typer.echo(instructions[0].notice)
