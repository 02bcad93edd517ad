"""A study's consensus: first which instruments, then where their key points are."""

from collections.abc import Sequence

import pandas as pd

from trocar.crowd.labels import DEFAULT, infer_labels
from trocar.crowd.marks import merge_marks
from trocar.crowd.shapes.consensus import merge_shapes
from trocar.dataset import Record, category, tests_the_crowd
from trocar.protocol import Protocol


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
) -> list[Record]:
    """The records, each with a `consensus` if it has annotations."""
    if protocol.has_shapes:
        return merge_shapes(records, protocol, method).records
    labels = infer_labels(label_table(records), method, reference_labels(records))
    return merge_marks(records, labels.items, protocol)
