"""A study's consensus: first which instruments, then where their key points are."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from trocar.crowd.labels import DEFAULT, infer_labels
from trocar.crowd.marks import merge_marks
from trocar.crowd.shapes.consensus import merge_shapes
from trocar.dataset import Record, category, tests_the_crowd
from trocar.protocol import Protocol


@dataclass(frozen=True, slots=True)
class Merged:
    """The records with their `consensus`, and how good each worker is at labels and at clicks."""

    records: list[Record]
    reliability: "pd.Series[float]"
    precision_px: "pd.Series[float]"


def label_table(records: Sequence[Record]) -> pd.DataFrame:
    """A row for each annotation. The item is the record's index, and the label is the category."""
    rows = [
        (place, annotation.worker, category(annotation.marks))
        for place, record in enumerate(records)
        for annotation in record.annotations
    ]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def reference_labels(records: Sequence[Record]) -> "pd.Series[str]":
    """The reference's category, by record index, for the records that also have annotations."""
    labels = {
        place: category(record.reference)
        for place, record in enumerate(records)
        if record.annotations and record.reference is not None
    }
    return pd.Series(labels, dtype=str)


def accuracy_labels(records: Sequence[Record]) -> "pd.Series[str]":
    """The `reference_labels` that may be used to measure the crowd's accuracy."""
    labels = reference_labels(records)
    return labels.loc[[place for place in labels.index if tests_the_crowd(records[place])]]


def merge_annotations(
    records: Sequence[Record], protocol: Protocol, method: str = DEFAULT
) -> Merged:
    if protocol.has_shapes:
        merged = merge_shapes(records, protocol, method)
        return Merged(merged.records, merged.reliability, merged.precision_px)
    labels = infer_labels(label_table(records), method, reference_labels(records))
    marks = merge_marks(records, labels.items, protocol)
    return Merged(marks.records, labels.reliability, marks.precision_px)
