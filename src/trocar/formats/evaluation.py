"""A run's scores on one set of images, and what they were measured on."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from trocar.dataset import procedure_key

MeasuredOn = Literal[
    "unseen operations", "seen operations", "partly seen operations", "possibly seen operations"
]
MEANINGS: dict[MeasuredOn, str] = {
    "unseen operations": "The model trained on no image of these operations.",
    "seen operations": "The model trained on other images of every one of these operations, so "
    "the scores do not say how it will do on a new one.",
    "partly seen operations": "The model trained on other images of some of these operations, so "
    "the scores do not say how it will do on a new one.",
    "possibly seen operations": "Not every image names its procedure, so the model may have "
    "trained on these operations.",
}


def measured_on(trained: Iterable[str | None], scored: Iterable[str | None]) -> MeasuredOn:
    """Say whether the scored images come from procedures that the model was trained on.

    >>> measured_on(["VID68"], ["vid68"]), measured_on(["VID68"], ["VID70"])
    ('seen operations', 'unseen operations')
    """
    known, asked = (
        {procedure_key(name) if name else None for name in set(names)}
        for names in (trained, scored)
    )
    if seen := (known & asked) - {None}:
        return "seen operations" if seen == asked else "partly seen operations"
    return "possibly seen operations" if None in known | asked else "unseen operations"


def meaning_of(label: MeasuredOn, given: Sequence[str] = ()) -> str:
    told = f" It was told each image's true {' and '.join(given)}, which a new image does not have."
    return MEANINGS[label] + told * bool(given)


class Evaluation(BaseModel, frozen=True):
    """The scores and the sentences of the model and of each baseline, by the system's name.

    `dataset` names the images, where they are not the run's own split. `given` are the labels that
    the model was told, which it does not have for a new image.
    """

    split: str
    measured_on: MeasuredOn = "possibly seen operations"
    dataset: str | None = None
    scores: dict[str, dict[str, Any]]
    sentences: dict[str, list[str]]
    labels: dict[str, dict[str, Any]] = {}
    given: list[str] = []

    @property
    def name(self) -> str:
        return f"{self.split}-{self.dataset}" if self.dataset else self.split

    def added_to(self, earlier: "Evaluation") -> "Evaluation":
        """This evaluation, plus the systems and metrics that only the earlier one has."""
        scores = earlier.scores | self.scores
        for system in self.scores.keys() & earlier.scores.keys():
            if self.sentences.get(system) == earlier.sentences.get(system):
                scores[system] = _joined(earlier.scores[system], self.scores[system])
        return self.model_copy(
            update={
                "scores": scores,
                "sentences": earlier.sentences | self.sentences,
                "labels": earlier.labels | self.labels,
            }
        )


def _joined(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Under "signatures", each score that is kept has the settings that it was measured with."""
    kept = [k for k, v in earlier.items() if isinstance(v, float) and later.get(k) is None]
    wants = earlier["unavailable"] | later["unavailable"]
    joined = earlier | later | {key: earlier[key] for key in kept}
    return joined | {
        "intervals": earlier["intervals"] | later["intervals"],
        "unavailable": {name: why for name, why in wants.items() if not _has(joined, name)},
        "signatures": {k: earlier.get("signatures", {}).get(k, earlier["signature"]) for k in kept},
    }


def _has(scores: dict[str, Any], metric: str) -> bool:
    return any(key.startswith(metric) and value is not None for key, value in scores.items())
