"""The whole analysis of a study (Kim et al., section 3), from its records to plain tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from trocar.crowd.agreement import Agreement, agreement
from trocar.crowd.analysis import instrument_agreement, keypoint_error
from trocar.crowd.analysis.frames import Savings, frame_table, savings, truth_of
from trocar.crowd.analysis.instrument_agreement import AGREEMENT
from trocar.crowd.analysis.intervals import interval_cells
from trocar.crowd.analysis.keypoint_error import TIP_ERROR
from trocar.crowd.consensus import label_table, reference_labels
from trocar.crowd.labels import DEFAULT, infer_labels
from trocar.crowd.pixel_error import error_table
from trocar.crowd.resampling import bootstrap
from trocar.crowd.stopping import first_labels
from trocar.dataset import NO_INSTRUMENT, Record
from trocar.protocol import Protocol

__all__ = ["TIP_ERROR", "Analysis", "analyse"]


@dataclass(frozen=True, slots=True)
class Analysis:
    """A study's figures, and the rows behind them. A frame is known by its place in `records`.

    `labels` are those that agreement is computed on. `headline` has a row for each figure, with
    its 95% interval. Its tip error is measured `against` the "reference" or the "others".
    `savings` is None unless the protocol stops early.
    """

    records: Sequence[Record]
    protocol: Protocol
    method: str
    subsampling: instrument_agreement.Subsampling
    labels: pd.DataFrame
    errors: pd.DataFrame
    against: str
    agreement: Agreement
    savings: Savings | None
    headline: pd.DataFrame
    overall: pd.DataFrame
    instruments: pd.DataFrame
    keypoints: pd.DataFrame
    confusion: pd.DataFrame
    workers: pd.DataFrame
    frames: pd.DataFrame


def analyse(
    records: Sequence[Record],
    protocol: Protocol,
    *,
    method: str = DEFAULT,
    with_replacement: bool = False,
    seed: int = 0,
) -> Analysis:
    """Analyse a study. Where a frame has no reference, the consensus by `method` is used instead.

    Under adaptive redundancy, agreement, accuracy and confusion use `first_labels` only. Nobody
    is measured against a reference that is a decision.
    """
    every, truth, adaptive = label_table(records), reference_labels(records), protocol.adaptive
    labels = first_labels(every, adaptive)
    consensus = infer_labels(every, method, truth)
    measured = [replace(r, reference=None) if r.is_decision else r for r in records]
    errors = error_table(measured, protocol)
    frames = frame_table(records, consensus.items, errors, protocol)
    frames["in_accuracy"] &= frames.index.isin(labels["item"])
    figures, against = agreement(labels, truth_of(frames)), keypoint_error.measured_against(errors)
    subsampling = instrument_agreement.Subsampling(
        instrument_agreement.sizes_for(labels), with_replacement, seed
    )
    instruments = [*(instrument.id for instrument in protocol.classes), NO_INSTRUMENT]
    return Analysis(
        records=records,
        protocol=protocol,
        method=method,
        subsampling=subsampling,
        labels=labels,
        errors=errors,
        against=against,
        agreement=figures,
        savings=savings(frames, every, protocol) if adaptive.enabled else None,
        headline=_headline(
            figures, labels, keypoint_error.tip_errors(errors, against), frames, seed
        ),
        overall=instrument_agreement.overall_table(labels, frames, subsampling),
        instruments=instrument_agreement.instrument_table(labels, frames, instruments, subsampling),
        keypoints=keypoint_error.keypoint_table(errors, protocol),
        confusion=instrument_agreement.confusion_table(labels, frames),
        workers=_workers(every, reference_labels(measured), errors).assign(
            reliability=consensus.reliability
        ),
        frames=frames,
    )


def _headline(
    figures: Agreement, labels: pd.DataFrame, tips: pd.DataFrame, frames: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Resample each figure over only the frames that it is based on."""
    truth, groups = truth_of(frames), frames["procedure"]
    paired = frames.index[frames["annotations"] > 1]
    of_all = bootstrap(labels, groups=groups, seed=seed)
    of_known = bootstrap(labels[labels["item"].isin(truth.index)], truth, groups=groups, seed=seed)
    of_tips = keypoint_error.bootstrap_error(tips, groups=groups, seed=seed)
    found = [
        *((name, getattr(figures, name), len(paired), of_all) for name in AGREEMENT),
        ("accuracy", figures.accuracy, len(truth), of_known),
        (TIP_ERROR, tips["error_px"].mean(), tips["frame"].nunique(), of_tips),
    ]
    rows = [
        (name, count, value, *interval_cells(draws, name)) for name, value, count, draws in found
    ]
    table = pd.DataFrame(rows, columns=["figure", "frames", "value", "low", "high", "resampled"])
    return table.astype(dict.fromkeys(["value", "low", "high"], float)).set_index("figure")


def _workers(labels: pd.DataFrame, truth: "pd.Series[str]", errors: pd.DataFrame) -> pd.DataFrame:
    known = labels[labels["item"].isin(truth.index)]
    right = known["label"] == known["item"].map(truth)
    return pd.DataFrame({"annotations": labels.groupby("worker").size()}).assign(
        accuracy=right.groupby(known["worker"]).mean(),
        median_tip_error_px=keypoint_error.tip_errors(errors)
        .groupby("worker")["error_px"]
        .median(),
    )
