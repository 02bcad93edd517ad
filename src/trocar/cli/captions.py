"""The command that scores captions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trocar.cli.output import AsJson, Metrics, Seed, print_json, print_table, span

if TYPE_CHECKING:
    from trocar.workflows.scores import CaptionScores

app = typer.Typer()


@app.command()
def score(
    refs: Annotated[Path, typer.Argument(help="JSON: {id: [text]}, or COCO caption annotations.")],
    cands: Annotated[Path, typer.Argument(help="JSON: {id: text}, or COCO caption results.")],
    metrics: Metrics = None,
    tokenized: Annotated[
        bool,
        typer.Option(
            "--tokenized", help="The text is tokenised already, so split it only at spaces."
        ),
    ] = False,
    against: Annotated[
        Path | None, typer.Option(help="Another system's candidates, for a paired test.")
    ] = None,
    groups: Annotated[
        Path | None, typer.Option(help="A table of item,procedure, to resample whole procedures.")
    ] = None,
    subset: Annotated[
        bool, typer.Option("--subset", help="Leave out the references that have no candidate.")
    ] = False,
    per_item: Annotated[
        Path | None, typer.Option(help="Write each item's scores to this CSV file.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Score captions by BLEU, ROUGE-L, CIDEr-D, METEOR and SPICE."""
    from trocar.workflows.scores import score_captions

    result = score_captions(
        refs,
        cands,
        metrics,
        against=against,
        groups=groups,
        tokenized=tokenized,
        subset=subset,
        seed=seed,
    )
    if per_item:
        result.write_items(per_item)
    if as_json:
        print_json(result.summary())
    else:
        _print_scores(result)


def _print_scores(result: "CaptionScores") -> None:
    from trocar.scoring.resampling import SCOPES

    scores, other = result.scores, result.other
    print_table(
        ["metric", "score", "95% interval"],
        ([key, value, span(scores.intervals.get(key))] for key, value in scores.values.items()),
    )
    if other:
        typer.echo()
        print_table(
            ["metric", "other system", "difference", "95% interval", "p"],
            (
                [key, other.values[key], f"{gap.value:+.3f}", span(gap.interval), gap.p_value]
                for key, gap in result.differences.items()
            ),
        )
    typer.echo(
        f"\nItems scored: {len(scores.ids)}. The intervals are 95%. {SCOPES[scores.resampled]}"
    )
    for name, need in scores.unavailable.items():
        typer.echo(f"No {name}: {need}")
    typer.echo(scores.signature)
