"""Scoring a finished run, on its own held-out images or on others. This needs the extra `train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from trocar.arguments import check_choice
from trocar.errors import InputError, Remedy
from trocar.formats.evaluation import Evaluation
from trocar.formats.run import Data, Example, RunFolder
from trocar.models.instruct.other_data import as_examples, to_score
from trocar.models.instruct.preprocessing import warn_of_dropped
from trocar.models.instruct.trained_run import TrainedRun
from trocar.report.run import check_report, write_evaluation_report, write_run_report
from trocar.workflows.datasets import read_dataset
from trocar.workflows.detecting import evaluate_finding
from trocar.workflows.held_out import (
    Evaluated,
    Scored,
    beside_training,
    by_content,
    content_of,
    hidden_since,
    name_for,
    require_intact,
)
from trocar.workflows.trained_runs import open_run

Metrics = str | Sequence[str] | None
QUICK_METRICS = ("bleu", "rouge", "cider")
"""METEOR and SPICE are left out, since they take long to start and to run."""


def evaluate(
    run: str | Path,
    *,
    split: Literal["test", "val"] = "test",
    metrics: Metrics = None,
    dataset: str | Path | None = None,
    images: str | Path | None = None,
    labels: str | Path | None = None,
    drop_copies: bool = False,
    seed: int = 0,
) -> Evaluated:
    """Score a run beside its baselines, by every metric that can run, and write its report.

    With `dataset`, that data set's split is scored, or all of it if it has no split. Its scores and
    report get files of their own, unless it holds just the run's own images and sentences. `images`
    is the folder of its images or, with no `dataset`, the folder to which the run's images have
    moved. `labels` and `drop_copies` are as for `train`. A model that finds things gets COCO's
    metrics.
    """
    return score_run(Path(run), split, metrics, dataset, images, labels, drop_copies, seed).summary


def score_run(
    run: Path,
    split: str,
    metrics: Metrics,
    dataset: str | Path | None,
    images: str | Path | None,
    labels: str | Path | None,
    drop_copies: bool,
    seed: int,
) -> Scored:
    check_choice("split", split, ("test", "val"))
    if labels and not dataset:
        remedy = Remedy("Name that file", argument="dataset")
        raise InputError("A folder of CholecT50's labels goes with a caption file.", remedy)
    if (setup := RunFolder(run).read_setup()).released and not dataset:
        remedy = Remedy("Name images to score it on", argument="dataset")
        raise InputError(f"{run} is a released model, which has none of its data.", remedy)
    if setup.kind == "detect":
        if metrics or labels:
            raise InputError(
                f"{run} finds things, so it takes no caption metrics or CholecT50 labels."
            )
        folder = Path(images) if images else None
        return evaluate_finding(run, split, dataset, folder, drop_copies=drop_copies)
    trained = open_run(run)
    own, from_study = trained.folder.read_data(), trained.setup.from_study
    if dataset:
        found = read_dataset(dataset, images, labels)
        from_study = found.protocol is not None
        given = as_examples(found.records, trained.setup, own, is_study=from_study)
        own = own.moved_to({example.digest: example.image for example in given.examples})
        scored = Data(examples=to_score(given, split), dropped=given.dropped)
    else:
        own = own.moved_to(by_content(Path(images))) if images else own
        _require_images(trained, own, split)
        scored = Data(examples=own.split(split), dropped=[])
    data = beside_training(own, scored, split, drop_copies)
    if content_of(data, split) == content_of(own, split) and not _lost(own, split):
        return evaluate_own(trained, own, split, metrics, seed)
    name = name_for("study" if from_study else Path(dataset or "own").stem, data, split)
    return _evaluate_other(trained, data, split, name, metrics, seed, pictures=not from_study)


def evaluate_own(
    trained: TrainedRun, data: Data, split: str, metrics: Metrics, seed: int
) -> Scored:
    """`data` is the run's own, with its images where they are now."""
    check_report(trained.folder)
    evaluation = trained.evaluate(data, split, metrics, seed)
    hidden = hidden_since(trained.setup, data)
    if hidden is None:
        hidden = {example.image for example in data.examples}
    with trained.folder.lock():
        trained.folder.add_evaluation(evaluation)
        return _scored(
            trained, evaluation, data, write_run_report(_absolute_folder(trained), data, hidden)
        )


def _evaluate_other(
    trained: TrainedRun,
    data: Data,
    split: str,
    name: str,
    metrics: Metrics,
    seed: int,
    *,
    pictures: bool,
) -> Scored:
    """This report is never rewritten, so it must show no `pictures` that a study may hide later."""
    warn_of_dropped(data)
    evaluation = trained.evaluate(data, split, metrics, seed).model_copy(update={"dataset": name})
    with trained.folder.lock():
        stored = trained.folder.add_evaluation(evaluation)
        report = write_evaluation_report(_absolute_folder(trained), stored, data, pictures=pictures)
        return _scored(trained, evaluation, data, report)


def _scored(trained: TrainedRun, evaluation: Evaluation, data: Data, report: Path) -> Scored:
    examples, sentences = data.split(evaluation.split), evaluation.sentences["model"]
    described = [example for example in examples if example.sentences]
    files = _absolute_folder(trained).write_sentences(evaluation, described) if sentences else []
    return Scored(Evaluated.of(evaluation, report, files), examples, sentences)


def _absolute_folder(trained: TrainedRun) -> RunFolder:
    return RunFolder(trained.folder.path.resolve())


def _lost(own: Data, split: str) -> list[Example]:
    """The images that have moved or changed, among those to score and those in the report."""
    return [e for e in own.examples if e.split in (split, "test") and not e.is_intact()]


def _require_images(trained: TrainedRun, own: Data, split: str) -> None:
    """The cache of features may still know a lost image, but no score may depend on the cache."""
    if not (lost := _lost(own, split)):
        return
    if hidden := hidden_since(trained.setup, own):
        write_run_report(_absolute_folder(trained), own, hidden)
    require_intact(lost)
