"""How well the heads tell the phase, the instruments and their tips."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from trocar.formats.evaluation import MEANINGS, Evaluation
from trocar.report.blocks import Block, Section, Table
from trocar.report.run.scores import SYSTEMS, images_of
from trocar.report.wording import UNDEFINED, with_interval

SCORES = {
    "phase_accuracy": "Phase right",
    "instrument_accuracy": "All instruments right",
    "instrument_f1": "Instrument F1",
    "tip_error_px": "Tip error, px",
}
MEANING = (
    "F1 gives credit for each instrument, and not only for the whole set. The tip error is the "
    "mean over rightly named instruments, as if on a 640x480 frame. In brackets: 95% intervals."
)


def labels_section(evaluation: Evaluation) -> Section:
    rows = [
        {"System": SYSTEMS[system], **label_cells(scores)}
        for system, scores in evaluation.labels.items()
    ]
    table = Table("The heads, beside two baselines", pd.DataFrame(rows).fillna(UNDEFINED), MEANING)
    blocks: list[Block] = [MEANINGS[evaluation.measured_on], table] if rows else []
    return Section(f"Labels of {images_of(evaluation)}", blocks)


def label_cells(scores: Mapping[str, Any]) -> dict[str, str]:
    return {
        SCORES[key]: with_interval(scores[key], low, high, ".0f" if "px" in key else ".0%")
        for key, (low, high) in scores["intervals"].items()
    }
