"""Agreement and consensus for any answers that can be told apart by a label."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import pandas as pd

from trocar.crowd.agreement import Agreement, agreement
from trocar.crowd.labels import infer_labels
from trocar.crowd.stopping import first_labels
from trocar.dataset import Answer, Answers
from trocar.protocol.sections import Adaptive
from trocar.questions.kind import A


def as_labels(items: Sequence[Answers[A]], label: Callable[[A], str]) -> list[Answers[str]]:
    """The items, with each worker's answer and each reference turned into its label."""
    return [
        replace(
            cast("Answers[Any]", item),
            given=tuple(Answer(each.worker, label(each.value)) for each in item.given),
            references=tuple(map(label, item.references)),
        )
        for item in items
    ]


def vote_table(items: Sequence[Answers[Any]]) -> pd.DataFrame:
    """A row for each answer. An item goes by its place in the list."""
    rows = [(at, each.worker, each.value) for at, item in enumerate(items) for each in item.given]
    return pd.DataFrame(rows, columns=["item", "worker", "label"])


def label_agreement(items: Sequence[Answers[str]], adaptive: Adaptive) -> Agreement:
    """Agreement on the labels. With early stopping, only each item's first answers count."""
    return agreement(first_labels(vote_table(items), adaptive), truth_in(items))


def truth_in(items: Sequence[Answers[str]]) -> "pd.Series[str]":
    """The references that workers may be measured against."""
    known = {
        at: item.truth for at, item in enumerate(items) if item.given and item.truth is not None
    }
    return pd.Series(known, dtype=str)


def consensus_labels(items: Sequence[Answers[str]], method: str) -> list[str | None]:
    known = {at: item.reference for at, item in enumerate(items) if item.given and item.references}
    found = infer_labels(vote_table(items), method, pd.Series(known, dtype=str)).items["label"]
    return [found.get(at) for at in range(len(items))]
