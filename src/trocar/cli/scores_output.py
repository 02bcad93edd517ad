"""Printing the scores of one run, or of several side by side."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from trocar.cli.output import print_json, print_table, span

if TYPE_CHECKING:
    from trocar.workflows.comparing import Comparison
    from trocar.workflows.held_out import Evaluated


def print_scores(done: "Evaluated", as_json: bool) -> None:
    from trocar.formats.evaluation import meaning_of
    from trocar.scoring.resampling import SCOPES

    if as_json:
        print_json(_as_json(done))
        return
    of = f" of {done.dataset}" if done.dataset else ""
    typer.echo(f"Scores{of} on {done.measured_on}. {meaning_of(done.measured_on, done.given)}")
    if done.labels:
        _print_systems(done.split, **done.labels)
    if by_class := done.scores.get("classes"):
        keys = [key for key, value in done.scores.items() if isinstance(value, float)]
        rows = {"all classes": done.scores, **by_class}.items()
        print_table([done.split, *keys], ([name, *map(own.get, keys)] for name, own in rows))
    elif "signature" in done.scores:
        _print_systems(done.split, done.scores, **done.baselines)
        count, scope = done.scores["items"], SCOPES[done.scores["resampled"]]
        typer.echo(f"Images scored: {count}. The intervals are 95%. {scope}")
        for name, need in done.scores["unavailable"].items():
            typer.echo(f"No {name}: {need}")
        typer.echo(done.scores["signature"])
    if done.candidates:
        typer.echo(f"Sentences: {done.candidates}\nReferences: {done.references}")
    typer.echo(f"Report: {done.report}")


def print_comparison(done: "Comparison", as_json: bool) -> None:
    from trocar.formats.evaluation import meaning_of
    from trocar.scoring.resampling import SCOPES

    if as_json:
        print_json(asdict(done) | {"runs": {n: _as_json(each) for n, each in done.runs.items()}})
        return
    columns = {}
    for name, each in done.runs.items():
        typer.echo(f"{name}: on {each.measured_on}. {meaning_of(each.measured_on, each.given)}")
        columns[name] = done.scores.get(name, each.scores) | each.labels.get("model", {})
    keys = {key: 0 for own in columns.values() for key in own if isinstance(own[key], float)}
    print_table(["score", *columns], ([k, *(own.get(k) for own in columns.values())] for k in keys))
    for name, differences in done.differences.items():
        typer.echo(f"\n'{name}' minus '{next(iter(done.scores))}', by the paired test:")
        print_table(
            ["score", "difference", "95% interval", "p"],
            (
                [key, f"{d.value:+.3f}", span(d.interval), d.p_value]
                for key, d in differences.items()
            ),
        )
    if first := next(iter(done.scores.values()), None):
        typer.echo(f"\nImages scored: {first['items']}. {SCOPES[first['resampled']]}")
        typer.echo(first["signature"])


def _as_json(done: "Evaluated") -> dict[str, Any]:
    rest = asdict(done)
    return dict(rest.pop("scores")) | rest


def _print_systems(split: str, model: dict[str, Any], **baselines: dict[str, Any]) -> None:
    rows = (
        [key, value, span(model["intervals"].get(key)), *(b.get(key) for b in baselines.values())]
        for key, value in model.items()
        if isinstance(value, float)
    )
    print_table([split, "model", "95% interval", *baselines], rows)
