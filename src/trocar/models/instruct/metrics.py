"""How good answers are. Each score counts the examples that have its kind of label."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from trocar.formats.run import Example, Tip
from trocar.models.instruct.predictor import Answer
from trocar.scoring import Scores, score, score_systems
from trocar.scoring.resampling import Resampler
from trocar.scoring.statistics import Statistics, ratio

STANDARD_SIZE = (640, 480)
NEAR_PX = 30

Share = tuple[float, float]
"""What one example adds to the numerator and the denominator of a score."""


def score_sentences(
    examples: Sequence[Example],
    systems: Mapping[str, Sequence[str]],
    metrics: Iterable[str] | None,
    seed: int,
) -> dict[str, Scores]:
    """Score against the whole references: normalised, but neither cut short nor given UNKNOWN."""
    return score_systems(
        {at: example.sentences for at, example in enumerate(examples)},
        {name: dict(enumerate(sentences)) for name, sentences in systems.items()},
        metrics,
        tokenized=True,
        seed=seed,
        groups={at: example.procedure for at, example in enumerate(examples) if example.procedure},
    )


def score_labels(
    examples: Sequence[Example], runs: Sequence[Sequence[Answer]], seed: int
) -> dict[str, Any]:
    """The heads' scores over the answers of one run or several, and their 95% "intervals"."""
    groups = {str(at): example.procedure for at, example in enumerate(examples)}
    resampler, statistics = Resampler.of(list(groups), groups, seed), _statistics(examples, runs)
    values = {key: float(found.of_corpus()[0]) for key, found in statistics.items()}
    return values | {"intervals": {k: resampler.intervals(s)[0] for k, s in statistics.items()}}


def merit(examples: Sequence[Example], answers: Sequence[Answer]) -> float:
    """What an epoch is chosen by: CIDEr-D or, with no sentences, a mean of the heads' scores.

    Their accuracy can be nearly full from the first epoch, so it also counts how sure the right
    answers are, and how near the tips.
    """
    if written := {at: a.sentence for at, a in enumerate(answers) if a.sentence is not None}:
        references = {at: examples[at].sentences for at in written}
        return score(references, written, ["cider"], tokenized=True).values["cider_d"]
    found = {key: float(s.of_corpus()[0]) for key, s in _statistics(examples, [answers]).items()}
    pairs = zip(examples, answers, strict=True)
    parts = [fmean(math.exp(a.log_probability) * is_right(e, a) for e, a in pairs)]
    parts += [found[key] for key in ("phase_accuracy", "instrument_f1") if key in found]
    if any(tip.at for example in examples for tip in example.tips or ()):
        parts.append(1 / (1 + found.get("tip_error_px", math.inf) / NEAR_PX))
    return fmean(parts)


def is_right(example: Example, answer: Answer) -> bool:
    """Word for word one of the references or, with no sentence, right in every label."""
    if answer.sentence is not None:
        return answer.sentence in example.sentences
    shares = _shares(example, answer)
    return all(shares[key][0] for key in ("phase_accuracy", "instrument_accuracy") if key in shares)


def _statistics(
    examples: Sequence[Example], runs: Sequence[Sequence[Answer]]
) -> dict[str, Statistics]:
    keys = ("phase_accuracy", "instrument_accuracy", "instrument_f1", "tip_error_px")
    columns = {key: np.zeros((len(examples), 2)) for key in keys}
    for answers in runs:
        for at, shares in enumerate(map(_shares, examples, answers)):
            for key, share in shares.items():
                columns[key][at] += share
    return {
        key: Statistics(rows, lambda sums: ratio(sums[:, :1], sums[:, 1:]))
        for key, rows in columns.items()
        if rows[:, 1].any()
    }


def _shares(example: Example, answer: Answer) -> dict[str, Share]:
    shares: dict[str, Share] = {}
    if example.phase and answer.phase:
        shares["phase_accuracy"] = (answer.phase == example.phase, 1)
    if example.tips is not None and answer.tips is not None:
        true, named = ({tip.instrument for tip in tips} for tips in (example.tips, answer.tips))
        errors = [e for tip in answer.tips if (e := _error_px(tip, example.tips)) is not None]
        shares["instrument_accuracy"] = (named == true, 1)
        shares["instrument_f1"] = (2 * len(named & true), len(named) + len(true))
        shares["tip_error_px"] = (sum(errors), len(errors))
    return shares


def _error_px(tip: Tip, true: Sequence[Tip]) -> float | None:
    """To the nearest tip of that instrument, if there is one, were the picture of standard size."""
    places = [other.at for other in true if other.instrument == tip.instrument and other.at]
    if tip.at is None or not places:
        return None
    return min(math.hypot(*np.subtract(tip.at, at) * STANDARD_SIZE) for at in places)
