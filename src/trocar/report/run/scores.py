"""How well the model writes: its scores beside the baselines', and samples of its sentences."""

import random
from collections.abc import Container, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from trocar.formats.evaluation import Evaluation, meaning_of
from trocar.formats.run import Data
from trocar.report.blocks import Block, Note, Section, Table
from trocar.report.plots import BLUE, GREY, name_rows, plot
from trocar.report.samples import Sample, gallery
from trocar.report.wording import counted, number, with_interval
from trocar.scoring.resampling import SCOPES

SAMPLES = 12

_SPLITS = {"val": "validation", "test": "test"}
SYSTEMS = {"model": "Model", "nearest_image": "Nearest image", "most_frequent": "Most frequent"}
SCORES = {
    "cider_d": "CIDEr-D",
    **{f"bleu_{n}": f"BLEU-{n}" for n in (1, 2, 3, 4)},
    "rouge_l": "ROUGE-L",
    "meteor": "METEOR",
    "spice": "SPICE",
}


def score_table(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """A row for each split, system and score that was asked for."""
    rows = [
        (
            evaluation.split,
            system,
            key,
            found[key],
            *found["intervals"].get(key, (None, None)),
            evaluation.measured_on,
        )
        for evaluation in evaluations
        for system, found in evaluation.scores.items()
        for key in SCORES
        if key in found
    ]
    table = pd.DataFrame(
        rows, columns=["split", "system", "score", "value", "low", "high", "measured_on"]
    )
    return table.astype(dict.fromkeys(["value", "low", "high"], float))


def scores_section(evaluation: Evaluation) -> Section:
    table, model = score_table([evaluation]), evaluation.scores["model"]
    cider = table[table["score"] == "cider_d"].dropna(subset="value").set_index("system")
    blocks: list[Block] = [meaning_of(evaluation.measured_on, evaluation.given)]
    if {"model", "nearest_image"} <= set(cider.index):
        blocks += [_verdict(cider), _cider_plot(cider)]
    blocks.append(
        Table(
            f"Scores on {counted(model['items'], 'image')}",
            _cells(table),
            "Each score measures the wording shared with the references, and higher is better. "
            "None can tell whether an instruction is safe. CIDEr-D runs from 0 to 10, and the "
            f"others from 0 to 1. In brackets: 95% intervals. {SCOPES[model['resampled']]}",
            csv="scores",
        )
    )
    if evaluation.split == "val" and not evaluation.dataset:
        blocks.append(
            Note(
                "These images were used to choose which epoch to keep, so they flatter the model a "
                "little. Test images play no part in training, and 'trocar evaluate' scores those."
            )
        )
    blocks += [Note(f"No {name.upper()}: {why}") for name, why in model["unavailable"].items()]
    return Section(f"Scores on {images_of(evaluation)}", blocks)


def samples_section(
    evaluation: Evaluation, data: Data, seed: int, hidden: Container[Path]
) -> Section:
    examples = data.fullest(evaluation.split)
    order = random.Random(seed).sample(range(len(examples)), len(examples))
    samples = (
        Sample(
            examples[at].image,
            {"Reference": examples[at].sentences[0], "Model": evaluation.sentences["model"][at]},
        )
        for at in order
        if examples[at].image not in hidden
    )
    shown = gallery(samples, SAMPLES)
    if not shown.pictures:
        return Section(
            "Samples",
            ["The images have moved or been hidden since training, so none can be shown."],
        )
    lead = (
        f"These were drawn at random from the {images_of(evaluation)}. Each has its first "
        "reference, and the instruction that the model wrote."
    )
    return Section("Samples", [lead, shown])


def images_of(evaluation: Evaluation) -> str:
    return f"{_SPLITS[evaluation.split]} images of {evaluation.measured_on}"


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {}
    for _, system, key, value, low, high, _ in table.itertuples(index=False):
        row = cells.setdefault(key, {"Score": SCORES[key]})
        row[SYSTEMS[system]] = with_interval(value, low, high, ".3f")
    return pd.DataFrame(list(cells.values()))


def _verdict(cider: pd.DataFrame) -> str:
    model, copying = cider["value"][["model", "nearest_image"]]
    low, high = (cider[end][["model", "nearest_image"]] for end in ("low", "high"))
    if not low.max() > high.min():
        outcome = "Their intervals overlap, so neither is clearly ahead."
    elif model > copying:
        outcome = "The model is clearly ahead."
    else:
        outcome = "Copying is clearly ahead, so the model adds nothing yet."
    return (
        f"The model scores {number(model)} on CIDEr-D. Copying the sentence of the most similar "
        f"training image scores {number(copying)}. {outcome}"
    )


def _cider_plot(cider: pd.DataFrame) -> Block:
    return plot(
        partial(_draw_cider, cider),
        meaning="CIDEr-D, with 95% intervals. Two baselines need no training: 'Nearest image' "
        "copies the sentence of the most similar training image, and 'Most frequent' always "
        "gives the commonest sentence.",
        height_in=1.5,
    )


def _draw_cider(cider: pd.DataFrame, axes: Axes) -> None:
    rows = range(len(cider))
    colours = [BLUE if system == "model" else f"{GREY}66" for system in cider.index]
    axes.barh(rows, cider["value"], color=colours, height=0.65)
    axes.hlines(rows, cider["low"], cider["high"], color="black")
    name_rows(axes, [SYSTEMS[system] for system in cider.index])
    axes.set_xlabel("CIDEr-D")
    axes.grid(axis="x")
