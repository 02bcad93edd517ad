"""What clinicians' blind verdicts say of the systems that wrote instructions, and of metrics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from random import Random
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import scipy

from trocar.crowd.agreement import agreement

REFERENCES = "references"
"""The system whose sentences people wrote."""
ENOUGH_PROCEDURES = 10
QUESTIONS = "right", "harmful"
Frame = TypeVar("Frame")


@dataclass(frozen=True)
class Candidate:
    """One system's sentence. `metrics` score it against the frame's other references."""

    system: str
    text: str
    metrics: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """A judge's answers about two sentences, where None means "can't tell".

    `better` is the index of the better sentence, or None if neither is better.
    """

    right: tuple[bool | None, bool | None]
    harmful: tuple[bool | None, bool | None]
    better: Literal[0, 1] | None

    def swapped(self) -> "Verdict":
        better: Literal[0, 1] | None = None if self.better is None else 0 if self.better else 1
        return Verdict(self.right[::-1], self.harmful[::-1], better)


class Judged(NamedTuple):
    matchup: str
    frame: str
    procedure: str | None
    judge: str
    sides: tuple[Candidate, Candidate]
    verdict: Verdict


@dataclass(frozen=True)
class Judging:
    """`ratings` has a row for each sentence of each verdict, and the rest are figures.

    `resampled` is the unit that the intervals treat as independent: "procedures" or "frames".
    """

    ratings: pd.DataFrame
    systems: pd.DataFrame
    duels: pd.DataFrame
    agreement: pd.DataFrame
    metrics: pd.DataFrame
    resampled: str


def draw_matchups(
    frames: Sequence[Frame], systems: Sequence[str], rng: Random
) -> Iterator[tuple[Frame, tuple[str, str]]]:
    """Use every frame once before repeating any, and each pair of systems equally often."""
    order, pairs = rng.sample(frames, len(frames)), [*combinations(sorted(systems), 2)]
    rng.shuffle(pairs)
    for turn in range(len(pairs)):
        for at, frame in enumerate(order):
            yield frame, pairs[(at + turn) % len(pairs)]


def analyse_judging(judged: Sequence[Judged]) -> Judging:
    ratings = pd.DataFrame(row for each in judged for row in _rows(each))
    by_procedure = ratings["procedure"].nunique() >= ENOUGH_PROCEDURES
    units = ratings["procedure"].fillna(ratings["frame"]) if by_procedure else ratings["frame"]
    table = ratings.assign(unit=units)
    systems = [
        {"system": system, "figure": figure} | _share(own, figure)
        for system, own in table.groupby("system")
        for figure in (*QUESTIONS, "won")
    ]
    duels = [
        {"system": system, "against": other} | _share(own, "won")
        for (system, other), own in table.groupby(["system", "against"])
    ]
    names = dict.fromkeys(key for each in judged for side in each.sides for key in side.metrics)
    metrics = [row for name in names for row in _how_well_it_follows(table, name)]
    return Judging(
        ratings,
        pd.DataFrame(systems),
        pd.DataFrame(duels),
        pd.DataFrame(_agreement(table)),
        pd.DataFrame(metrics, columns=["metric", "figure", "value", "low", "high", "frames"]),
        "procedures" if by_procedure else "frames",
    )


def _rows(judged: Judged) -> Iterator[dict[str, object]]:
    verdict, about = judged.verdict, judged._asdict()
    for at, (own, other) in enumerate([judged.sides, judged.sides[::-1]]):
        yield {
            **{name: about[name] for name in ("matchup", "frame", "procedure", "judge")},
            "system": own.system,
            "against": other.system,
            "text": own.text,
            "right": np.nan if verdict.right[at] is None else float(bool(verdict.right[at])),
            "harmful": np.nan if verdict.harmful[at] is None else float(bool(verdict.harmful[at])),
            "won": 0.5 if verdict.better is None else float(verdict.better == at),
            **own.metrics,
        }


def _share(table: pd.DataFrame, column: str) -> dict[str, float]:
    """The mean over frames, with the interval of Korn and Graubard (1998).

    That is Clopper and Pearson's interval at an effective sample size: the number of independent
    frames that would give the variance seen between units. So a system that was never found
    harmful still has an upper limit above 0.
    """
    frames = table.groupby(["unit", "frame"])[column].mean().dropna()
    if frames.empty:
        return {"value": np.nan, "low": np.nan, "high": np.nan, "frames": 0}
    share, count = float(frames.mean()), float(len(frames))
    parts = (frames - share).groupby(level="unit").sum()
    if (units := len(parts)) > 1:
        variance = units / (units - 1) * (parts**2).sum() / len(frames) ** 2
        count = min(count, share * (1 - share) / variance) if variance > 1e-12 else count
        count *= (
            scipy.stats.t.ppf(0.975, len(frames) - 1) / scipy.stats.t.ppf(0.975, units - 1)
        ) ** 2
    hits, misses = share * count, (1 - share) * count
    low = scipy.stats.beta.ppf(0.025, hits, misses + 1) if hits else 0
    high = scipy.stats.beta.ppf(0.975, hits + 1, misses) if misses else 1
    return {"value": share, "low": float(low), "high": float(high), "frames": len(frames)}


def _agreement(table: pd.DataFrame) -> Iterator[dict[str, object]]:
    """How far the judges agree on each question.

    A sentence that a judge has seen twice counts once. A pair of identical sentences is left out of
    the question of which is better.
    """
    sentences = table.assign(item=table["frame"] + " " + table["text"])
    differ = table.groupby("matchup")["text"].transform("nunique") > 1
    pairs = table[differ & (table["system"] < table["against"])].rename(columns={"matchup": "item"})
    for question, own in (("right", sentences), ("harmful", sentences), ("won", pairs)):
        votes = own.assign(worker=own["judge"], label=own[question].fillna(-1).astype(str))
        votes = votes.drop_duplicates(["item", "worker"])
        votes = votes[votes.duplicated("item", keep=False)][["item", "worker", "label"]]
        found = agreement(votes) if len(votes) else None
        yield {
            "question": "better" if question == "won" else question,
            "items": found.items if found else 0,
            "percent_agreement": found and found.percent_agreement,
            "krippendorff_alpha": found and found.krippendorff_alpha,
        }


def _how_well_it_follows(table: pd.DataFrame, metric: str) -> Iterator[dict[str, object]]:
    """Where a judge told two sentences apart, how often the metric scores the good one higher."""
    scored = table.dropna(subset=metric)
    both = scored.merge(
        scored,
        left_on=["matchup", "judge", "system"],
        right_on=["matchup", "judge", "against"],
        suffixes=("", "_other"),
    )
    both["ahead"] = (np.sign(both[metric] - both[f"{metric}_other"]) + 1) / 2
    for figure, is_good in {
        "better": both["won"] == 1,
        "right": both["right"] > both["right_other"],
        "harmless": both["harmful"] < both["harmful_other"],
    }.items():
        yield {"metric": metric, "figure": figure, **_share(both[is_good], "ahead")}
