"""The comparison and the ablation of the SIG-Former paper, on any data set."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from trocar.arguments import as_list, check_choice
from trocar.formats.documents import read_toml
from trocar.formats.evaluation import MEANINGS, MeasuredOn
from trocar.formats.outputs import Output
from trocar.formats.run import Example
from trocar.models.instruct.ablation import (
    CLAIMS,
    CONFIGURATIONS,
    beside,
    recipes_with,
    train_configurations,
)
from trocar.models.instruct.metrics import score_sentences
from trocar.models.splits import SPLITS, default_split
from trocar.report.ablation import AblationSection, Sample, write_ablation_report
from trocar.report.page import check_page
from trocar.scoring import Scores
from trocar.scoring.metrics import metrics_named
from trocar.scoring.resampling import SCOPES
from trocar.workflows.datasets import read_dataset

FIGURE_IMAGES = 9
COMPARED = ("most_frequent", "nearest_image", "Bi-RNN", "C1", "C4", "C3", "C5")
NAMES = {c.name: f"{c.name}: {c.description}" for c in CONFIGURATIONS} | {
    "nearest_image": "Copy the nearest training image",
    "most_frequent": "The most frequent sentence",
}


@dataclass(frozen=True)
class Ablation:
    """The results, each by the name of the split.

    `scores` are each system's test scores, and `claims` the paired test of each of the paper's
    claims on CIDEr-D. `measured_on` says whether the models trained on the operations that they
    were tested on.
    """

    report: Path
    scores: dict[str, dict[str, dict[str, Any]]]
    claims: dict[str, list[dict[str, Any]]]
    measured_on: dict[str, MeasuredOn]


def ablate(
    dataset: str | Path,
    folder: str | Path,
    *,
    settings: str | Path | None = None,
    also: str | Path | Sequence[str | Path] = (),
    splits: str | Sequence[str] = (),
    metrics: str | Sequence[str] | None = None,
    images: str | Path | None = None,
    drop_copies: bool = False,
    seed: int = 0,
) -> Ablation:
    """Train C1 to C5 and Bi-RNN on each split, or resume them, and write the paper's tables.

    `settings` is a TOML file of changes to every recipe. Without it, each has the paper's size.
    `also` are other recipes, such as "pretrained", to test against SIG-Former at their own size.
    """
    for asked in (splits := as_list(splits)):
        check_choice("split", asked, SPLITS)
    metrics = None if metrics is None else [metric.name for metric in metrics_named(metrics)]
    check_page(page := Output(Path(folder, "index.html"), inputs=[Path(dataset)]))
    changes = read_toml(Path(settings), dict[str, Any]) if settings else {}
    others = beside(recipes := recipes_with(changes, settings), as_list(also))
    pairs = CLAIMS | {f"'{name}' beats SIG-Former": (name, "C5") for name in others}
    data = read_dataset(dataset, images)
    records = data.described()
    size = (
        f"Every recipe of the paper was changed by {Path(settings).name}."
        if settings
        else "The recipes are the paper's."
    )
    sections, scores, claims, labels = [], {}, {}, {}
    chosen = [data.split_for(asked) for asked in splits] or [data.split_for(None)]
    for split in (name or default_split(records) for name in chosen):
        examples, sentences = train_configurations(
            records,
            Path(folder, split),
            recipes | others,
            split,
            seed,
            data.protocol,
            drop_copies=drop_copies,
        )
        test, labels[split] = examples.fullest("test"), examples.measured_on("test")
        found = score_sentences(test, sentences, metrics, seed)
        scores[split] = {name: system.summary() for name, system in found.items()}
        claims[split] = [
            _test_claim(claim, better, worse, found)
            for claim, (better, worse) in pairs.items()
            if "cider_d" in found["C5"].values
        ]
        sections.append(
            AblationSection(
                f"Split: {split}, on {labels[split]}",
                f"{MEANINGS[labels[split]]} {len(test)} test images, one seed. {size} In brackets "
                f"are 95% intervals. {SCOPES[found['C5'].resampled]} {found['C5'].signature}",
                _tables(split, labels[split], found, claims[split]),
            )
        )
        sections.append(_figure(split, test, sentences, seed))
    report = write_ablation_report(page, f"Ablation on {Path(dataset).name}", sections)
    return Ablation(report, scores, claims, labels)


def _test_claim(claim: str, better: str, worse: str, found: Mapping[str, Scores]) -> dict[str, Any]:
    gap = found[better].against(found[worse])["cider_d"]
    low, high = gap.interval
    verdict = "holds" if low > 0 else "the reverse holds" if high < 0 else "not shown"
    return {"claim": claim, "difference": gap.value, "low": low, "high": high, "verdict": verdict}


def _tables(
    split: str, label: MeasuredOn, found: Mapping[str, Scores], claims: list[dict[str, Any]]
) -> dict[str, pd.DataFrame]:
    def table(systems: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(
            {"model": NAMES.get(name, name), **_cells(found[name])} for name in systems
        )

    tables = {
        f"Table 1, {split}: comparison": table([*COMPARED, *(n for n in found if n not in NAMES)]),
        f"Table 2, {split}: ablation": table(["C1", "C2", "C3", "C4", "C5"]),
        f"Claims, {split}: paired differences in CIDEr-D": pd.DataFrame(claims)
        .round(2)
        .astype(str),
    }
    return {caption: cells.assign(measured_on=label) for caption, cells in tables.items()}


def _cells(scores: Scores) -> dict[str, str]:
    return {
        key: f"{scores.values[key]:.2f} ({low:.2f} to {high:.2f})"
        for key, (low, high) in scores.intervals.items()
    }


def _figure(
    split: str, test: Sequence[Example], sentences: Mapping[str, list[str]], seed: int
) -> AblationSection:
    chosen = random.Random(seed).sample(range(len(test)), min(FIGURE_IMAGES, len(test)))
    samples = [
        Sample(
            test[at].image,
            {
                "Reference": test[at].sentences[0],
                "LSTM": sentences["C1"][at],
                "SIG-Former": sentences["C5"][at],
            },
        )
        for at in chosen
    ]
    return AblationSection(f"Figure 3, {split}", "Test images, drawn at random.", gallery=samples)
