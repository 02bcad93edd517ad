"""Scoring a finished run, on its own held-out images or on others. This needs the extra `train`."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from trocar.arguments import check_choice
from trocar.errors import InputError, Remedy, TrocarError
from trocar.formats.evaluation import Evaluation, MeasuredOn
from trocar.formats.images import digest_of, images_under
from trocar.formats.run import PARTS, Data, Example, RunFolder
from trocar.models.copies import find_copies, kept_apart
from trocar.models.instruct.other_data import as_examples, to_score
from trocar.models.instruct.preprocessing import warn_of_dropped
from trocar.models.instruct.trained_run import TrainedRun
from trocar.progress import track
from trocar.report.run import check_report, write_evaluation_report, write_run_report
from trocar.study.opening import use_study
from trocar.study.results.records import read_records
from trocar.workflows.datasets import read_dataset

Metrics = str | Sequence[str] | None


@dataclass(frozen=True)
class Evaluated:
    """The model's scores on one split, and the same for each baseline. See `trocar score`.

    `labels` has the heads' scores, for the "model" and each baseline. What a run was not taught,
    sentences or labels, has no scores. `measured_on` says whether it trained on these operations.
    `dataset` names the images, where they are not the run's own split.
    """

    scores: dict[str, Any]
    baselines: dict[str, dict[str, Any]]
    labels: dict[str, dict[str, Any]]
    split: str
    report: Path
    measured_on: MeasuredOn
    dataset: str | None

    @classmethod
    def of(cls, found: Evaluation, report: Path) -> "Evaluated":
        baselines = dict(found.scores)
        model = baselines.pop("model", {})
        return cls(
            model, baselines, found.labels, found.split, report, found.measured_on, found.dataset
        )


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

    With `dataset`, that one's split is scored or, if it has none, all of it. Unless those are the
    run's own images and sentences, the scores and the report get files of their own. `images` is
    the folder of its images or, with no `dataset`, the folder to which the run's own have moved.
    `labels` and `drop_copies` are as for `train`.
    """
    check_choice("split", split, ("test", "val"))
    if labels and not dataset:
        remedy = Remedy("Name that file", argument="dataset")
        raise InputError("A folder of CholecT50's labels goes with a caption file.", remedy)
    trained = TrainedRun(Path(run))
    own, from_study = trained.folder.read_data(), trained.setup.from_study
    if dataset:
        found = read_dataset(dataset, images, labels)
        from_study = found.protocol is not None
        given = as_examples(found.records, trained.setup, own, is_study=from_study)
        own = own.moved_to({example.digest: example.image for example in given.examples})
        scored = Data(examples=to_score(given, split), dropped=given.dropped)
    else:
        own = own.moved_to(_by_content(Path(images))) if images else own
        _require_images(trained, own, split)
        scored = Data(examples=own.split(split), dropped=[])
    data = _beside_training(own, scored, split, drop_copies)
    if _content(data, split) == _content(own, split) and not _lost(own, split):
        return evaluate_own(trained, own, split, metrics, seed)
    name = _name("study" if from_study else Path(dataset or "own").stem, data, split)
    return _evaluate_other(trained, data, split, name, metrics, seed, pictures=not from_study)


def evaluate_own(
    trained: TrainedRun, data: Data, split: str, metrics: Metrics, seed: int
) -> Evaluated:
    """`data` is the run's own, with its images where they are now."""
    check_report(trained.folder)
    evaluation, hidden = trained.evaluate(data, split, metrics, seed), _hidden_since(trained, data)
    if hidden is None:
        hidden = {example.image for example in data.examples}
    with trained.folder.lock():
        trained.folder.add_evaluation(evaluation)
        return Evaluated.of(evaluation, write_run_report(_in_full(trained), data, hidden))


def _evaluate_other(
    trained: TrainedRun,
    data: Data,
    split: str,
    name: str,
    metrics: Metrics,
    seed: int,
    *,
    pictures: bool,
) -> Evaluated:
    """This report is never written again, so it has no `pictures` that a study may take back."""
    warn_of_dropped(data)
    evaluation = trained.evaluate(data, split, metrics, seed).model_copy(update={"dataset": name})
    with trained.folder.lock():
        stored = trained.folder.add_evaluation(evaluation)
        report = write_evaluation_report(_in_full(trained), stored, data, pictures=pictures)
    return Evaluated.of(evaluation, report)


def _in_full(trained: TrainedRun) -> RunFolder:
    return RunFolder(trained.folder.path.resolve())


def _by_content(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} was named as the folder of images, but is no folder.")
    files = track(images_under(folder), "Finding images")
    return {digest_of(file): file.resolve() for file in files if file.is_file()}


def _lost(own: Data, split: str) -> list[Example]:
    """Of the images to score, and of those that the run's report shows."""
    return [e for e in own.examples if e.split in (split, "test") and not e.is_intact()]


def _require_images(trained: TrainedRun, own: Data, split: str) -> None:
    """The cache of features may still know a lost image, but no score may depend on the cache."""
    if not (lost := _lost(own, split)):
        return
    if hidden := _hidden_since(trained, own):
        write_run_report(_in_full(trained), own, hidden)
    raise InputError(
        f"{len(lost)} of the run's held-out images have moved or changed since training, such as "
        f"{lost[0].image}.",
        Remedy("Name the data set as it is now", argument="dataset"),
    )


def _beside_training(own: Data, scored: Data, split: str, drop_copies: bool) -> Data:
    """The images that the run learnt from or chose its epoch by, then those to score."""
    earlier = [example for example in own.examples if example.split in PARTS[: PARTS.index(split)]]
    data = Data(examples=[*earlier, *scored.examples], dropped=scored.dropped)
    data = kept_apart(data, find_copies(data.examples), drop=drop_copies, judged=[split])
    if scored.examples and not data.split(split):
        raise InputError("The run has seen every one of these images, so none is left to score.")
    return data


def _content(data: Data, split: str) -> list[str]:
    """All that a score depends on, in any order."""
    parts = {"digest", "sentences", "phase", "tips", "procedure"}
    return sorted(example.model_dump_json(include=parts) for example in data.split(split))


def _name(stem: str, data: Data, split: str) -> str:
    """Two editions of one file have two names, so neither takes the place of the other's scores."""
    digest = hashlib.sha256("".join(_content(data, split)).encode()).hexdigest()
    return "-".join([*re.findall(r"\w+", stem[:40]), digest[:8]])


def _hidden_since(trained: TrainedRun, data: Data) -> set[Path] | None:
    """The frames that a study has taken back since training. None, if it can't be asked."""
    if not trained.setup.from_study:
        return set()
    images = {example.image for example in data.examples}
    shown = data.split("test") or data.split("val")
    try:
        with use_study(shown[0].image.parents[1]) as study:
            return images - {record.image for record in read_records(study) if not record.withheld}
    except TrocarError:
        return None
