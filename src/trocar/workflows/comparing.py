"""Several runs on the same images, side by side. This needs the extra `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from trocar.arguments import as_list
from trocar.errors import InputError, Remedy
from trocar.formats.run import Example, RunFolder
from trocar.formats.sources import short_names
from trocar.models.instruct.metrics import score_sentences
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.text import Normaliser, common_normaliser
from trocar.scoring import Difference
from trocar.scoring.metrics import metrics_named
from trocar.workflows.evaluating import QUICK_METRICS, Metrics, score_run
from trocar.workflows.held_out import Evaluated, Scored

_ONE_DATA_SET = Remedy("Score them all on one data set", argument="dataset")


@dataclass(frozen=True)
class Comparison:
    """Several runs' scores. Each field is a dictionary by the runs' names.

    `runs` has each run's own evaluation, without METEOR and SPICE. `scores` has every metric,
    against the same references for all runs. `differences` has the paired test of each run after
    the first: its scores minus the first run's. A run that writes no sentences is only in `runs`.
    """

    runs: dict[str, Evaluated]
    scores: dict[str, dict[str, Any]]
    differences: dict[str, dict[str, Difference]]


def compare_runs(
    runs: Sequence[str | Path],
    *,
    split: Literal["test", "val"] = "test",
    metrics: Metrics = None,
    dataset: str | Path | None = None,
    images: str | Path | None = None,
    labels: str | Path | None = None,
    drop_copies: bool = False,
    seed: int = 0,
) -> Comparison:
    """`evaluate` each run, and test each one's sentences against the first run's.

    The runs must be of one kind, and be scored on the same images.
    """
    folders = short_names([Path(run) for run in as_list(runs)], "run")
    if len(folders) < 2:
        raise InputError("Name two runs or more to compare.")
    setups = [RunFolder(folder).read_setup() for folder in folders.values()]
    if len({setup.kind for setup in setups}) > 1:
        raise InputError("A run that finds things can't be compared with one that writes.")
    if not dataset:
        _require_same_images({n: RunFolder(f).read_data().split(split) for n, f in folders.items()})
    own_metrics = metrics if setups[0].kind == "detect" else _quick_ones(metrics)
    scored = {
        name: score_run(folder, split, own_metrics, dataset, images, labels, drop_copies, seed)
        for name, folder in folders.items()
    }
    _require_same_images({name: each.examples for name, each in scored.items()})
    summaries = {name: each.summary for name, each in scored.items()}
    if not (writers := {name: each for name, each in scored.items() if each.sentences}):
        return Comparison(summaries, {}, {})
    normalise = common_normaliser(Recipe.model_validate(setup.recipe).text for setup in setups)
    examples, sentences = _in_one_order(writers, normalise)
    found = score_sentences(examples, sentences, metrics, seed)
    first, *others = found
    return Comparison(
        summaries,
        {name: each.summary() for name, each in found.items()},
        {name: found[name].against(found[first]) for name in others},
    )


def _quick_ones(metrics: Metrics) -> Sequence[str]:
    """The metrics of each run's own evaluation. The slow ones run once, in the comparison."""
    asked = [] if metrics is None else [metric.name for metric in metrics_named(metrics)]
    return [name for name in asked if name in QUICK_METRICS] or QUICK_METRICS


def _require_same_images(scored: Mapping[str, Sequence[Example]]) -> None:
    (first, ours), *others = ((name, {e.digest for e in own}) for name, own in scored.items())
    for name, theirs in others:
        if ours != theirs:
            raise InputError(
                f"'{first}' and '{name}' are scored on different images: {len(ours)} and "
                f"{len(theirs)}, of which they share {len(ours & theirs)}.",
                _ONE_DATA_SET,
            )


def _in_one_order(
    writers: Mapping[str, Scored], normalise: Normaliser
) -> tuple[list[Example], dict[str, list[str]]]:
    """The examples and each run's sentences, normalised alike and sorted alike."""

    def rows(scored: Scored) -> list[tuple[str, list[str], str, Example]]:
        own = (
            (e.digest, sorted(map(normalise, e.sentences)), normalise(sentence), e)
            for e, sentence in zip(scored.described, scored.sentences, strict=True)
        )
        return sorted(own, key=lambda row: row[:2])

    tables = {name: rows(scored) for name, scored in writers.items()}
    first, ours = next(iter(tables.items()))
    for name, theirs in tables.items():
        if [row[:2] for row in ours] != [row[:2] for row in theirs]:
            raise InputError(f"'{first}' and '{name}' have different references.", _ONE_DATA_SET)
    return (
        [e.model_copy(update={"sentences": tuple(texts)}) for _, texts, _, e in ours],
        {name: [row[2] for row in own] for name, own in tables.items()},
    )
