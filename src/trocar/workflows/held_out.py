"""Choosing the images that a run of either kind is scored on, and the record of its scores."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trocar.errors import InputError, Remedy, TrocarError
from trocar.formats.evaluation import Evaluation, MeasuredOn
from trocar.formats.images import digest_of, images_under
from trocar.formats.run import PARTS, Data, Example, Setup
from trocar.models.copies import find_copies, kept_apart
from trocar.progress import track
from trocar.study.opening import use_study
from trocar.study.results.records import read_records


@dataclass(frozen=True)
class Evaluated:
    """The model's scores on one split, and the same for each baseline. See `trocar score`.

    `labels` has the heads' scores, for the "model" and each baseline. A run has no scores for
    sentences or labels that it did not train on. `measured_on` says whether it trained on these
    operations. `dataset` names the images, if they are not the run's own split. `given` are the
    true labels that its prompt was told. `references` and `candidates` are files that
    `score_captions` reads.

    A model that finds things has only `scores`, with those of each class under "classes".
    """

    scores: dict[str, Any]
    baselines: dict[str, dict[str, Any]]
    labels: dict[str, dict[str, Any]]
    split: str
    report: Path
    measured_on: MeasuredOn
    dataset: str | None
    given: tuple[str, ...] = ()
    references: Path | None = None
    candidates: Path | None = None

    @classmethod
    def of(cls, found: Evaluation, report: Path, sentences: Sequence[Path]) -> "Evaluated":
        baselines = dict(found.scores)
        model = baselines.pop("model", {})
        about = found.split, report, found.measured_on, found.dataset, tuple(found.given)
        return cls(model, baselines, found.labels, *about, *sentences)


@dataclass(frozen=True)
class Scored:
    """An evaluation with its images. `sentences` are the model's, for the `described` ones."""

    summary: Evaluated
    examples: list[Example]
    sentences: list[str]

    @property
    def described(self) -> list[Example]:
        return [example for example in self.examples if example.sentences]


def by_content(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} was named as the folder of images, but is not a folder.")
    files = track(images_under(folder), "Finding images")
    return {digest_of(file): file.resolve() for file in files if file.is_file()}


def beside_training(own: Data, scored: Data, split: str, drop_copies: bool) -> Data:
    """The images to score, after those that the run trained on or chose its best epoch by."""
    earlier = [example for example in own.examples if example.split in PARTS[: PARTS.index(split)]]
    data = Data(examples=[*earlier, *scored.examples], dropped=scored.dropped)
    data = kept_apart(data, find_copies(data.examples), drop=drop_copies, judged=[split])
    if scored.examples and not data.split(split):
        raise InputError("The run has seen every one of these images, so none is left to score.")
    return data


def content_of(data: Data, split: str) -> list[str]:
    """Everything about a split that a score depends on, sorted so that it can be compared."""
    parts = {"digest", "sentences", "phase", "tips", "procedure"} | (
        {"marks"} if any(e.marks for e in data.examples) else set()
    )
    return sorted(example.model_dump_json(include=parts) for example in data.split(split))


def name_for(stem: str, data: Data, split: str) -> str:
    """A name that ends in a digest, so that two versions of a file keep separate scores."""
    digest = hashlib.sha256("".join(content_of(data, split)).encode()).hexdigest()
    return "-".join([*re.findall(r"\w+", stem[:40]), digest[:8]])


def hidden_since(setup: Setup, data: Data) -> set[Path] | None:
    """The frames that the study has hidden since training, or None if it can't be opened."""
    if not setup.from_study:
        return set()
    images = {example.image for example in data.examples}
    shown = data.split("test") or data.split("val")
    try:
        with use_study(shown[0].image.parents[1]) as study:
            return images - {record.image for record in read_records(study) if not record.withheld}
    except TrocarError:
        return None


def require_intact(lost: Sequence[Example]) -> None:
    if lost:
        raise InputError(
            f"{len(lost)} of the run's held-out images have moved or changed since training, "
            f"such as {lost[0].image}.",
            Remedy("Name the data set as it is now", argument="dataset"),
        )
