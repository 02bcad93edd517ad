"""A second expert, a worker and the crowd's consensus, each compared with the same references."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from trocar.crowd.agreement import agreement
from trocar.crowd.analysis import keypoint_error
from trocar.crowd.analysis.intervals import interval_cells
from trocar.crowd.analysis.keypoint_error import TIP_ERROR
from trocar.crowd.consensus import merge_annotations
from trocar.crowd.pixel_error import error_table
from trocar.crowd.resampling import ENOUGH_GROUPS, bootstrap
from trocar.dataset import Annotation, Record, category, tests_the_crowd
from trocar.protocol import Protocol

_COLUMNS = ["who", "frames", "figure", "value", "low", "high", "resampled"]


def inter_expert_table(
    by_experts: Sequence[Record], by_crowd: Sequence[Record], protocol: Protocol, seed: int = 0
) -> pd.DataFrame:
    """A row for each of `who` and `figure`. Both lists hold the same frames, with references.

    The consensus here is the majority's, made without the references that it is measured against.
    """
    answered = [record for record in by_crowd if record.annotations and not record.is_decision]
    merged = [record for record in answered if tests_the_crowd(record)]
    sides = {"expert": by_experts, "worker": answered, "consensus": [*_consensus(merged, protocol)]}
    rows = [
        (who, len(records), *figure)
        for who, records in sides.items()
        if records
        for figure in _figures(records, protocol, seed)
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.astype(dict.fromkeys(["value", "low", "high"], float))


def _consensus(records: Sequence[Record], protocol: Protocol) -> Iterator[Record]:
    blind = [replace(record, reference=None) for record in records]
    merged = merge_annotations(blind, protocol, "majority")
    for record, found in zip(records, merged, strict=True):
        yield replace(record, annotations=(Annotation("consensus", found.marks or ()),))


def _figures(
    records: Sequence[Record], protocol: Protocol, seed: int
) -> Iterator[tuple[str, float | None, float | None, float | None, str]]:
    """Each annotation and its frame's reference are two raters of an item of their own."""
    pairs = [
        (place, category(annotation.marks), category(record.reference or ()))
        for place, record in enumerate(records)
        for annotation in record.annotations
    ]
    labels = pd.DataFrame(
        [(item, who, pair[who]) for item, pair in enumerate(pairs) for who in (1, 2)],
        columns=["item", "worker", "label"],
    )
    procedures = pd.Series([record.procedure for record in records], dtype=str)
    grouped = procedures.nunique() >= ENOUGH_GROUPS
    units = [(grouped and records[place].procedure) or f"frame {place}" for place, *_ in pairs]
    draws, found = bootstrap(labels, groups=pd.Series(units), seed=seed), agreement(labels)
    resampled = "procedures" if grouped else "frames"
    # Two raters who differ still give their item a percent agreement of a half.
    ends = (found.percent_agreement, *interval_cells(draws, "percent_agreement")[:2])
    same, low, high = (None if end is None else max(2 * end - 1, 0) for end in ends)
    yield "same_instruments", same, low, high, resampled
    yield "kappa", found.fleiss_kappa, *interval_cells(draws, "fleiss_kappa")[:2], resampled
    tips = keypoint_error.tip_errors(error_table(records, protocol))
    errors = keypoint_error.bootstrap_error(tips, groups=procedures, seed=seed)
    yield TIP_ERROR, tips["error_px"].mean(), *interval_cells(errors, TIP_ERROR)
