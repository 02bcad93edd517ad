"""The analysis of boxes and masks: which objects people find, and how alike they draw them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trocar.crowd.agreement import agreement
from trocar.crowd.analysis.intervals import interval_cells
from trocar.crowd.resampling import ENOUGH_GROUPS, Draws, effective_units
from trocar.crowd.shapes.agreement import between_workers, compare, summarise, table
from trocar.crowd.shapes.consensus import instances_of, merge_shapes, vote_table
from trocar.dataset import Annotation, Marks, Record, independent, tests_the_crowd
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS

BETWEEN_WORKERS = "between workers"
WORKERS_AND_REFERENCES = "workers against references"
CONSENSUS_AND_REFERENCES = "consensus against references"
FROM_PROPOSALS = "corrected proposals against references"
BETWEEN_PANELISTS = "between panelists"
BETWEEN_EXPERTS = "second expert against references"

DRAWS = 1000
_COLUMNS = "compared", "class", "figure", "frames", "objects", "value", "low", "high", "resampled"


@dataclass(frozen=True, slots=True)
class ShapeAnalysis:
    """`figures` has a row for each comparison, class and figure. An empty class means all.

    `workers` has each one's reliability at naming objects, and their Dice with the references.
    """

    records: Sequence[Record]
    figures: pd.DataFrame
    workers: pd.DataFrame


def analyse_shapes(
    records: Sequence[Record],
    opinions: Sequence[Record],
    protocol: Protocol,
    method: str,
    seed: int,
) -> ShapeAnalysis:
    """Analyse boxes and masks. The annotations in `opinions` are a second expert's marks.

    Agreement leaves out answers that began from a proposal, and with early stopping those past a
    frame's first few. Nobody is measured against a reference that is a decision.
    """
    merged = merge_shapes(records, protocol, method)
    first = protocol.adaptive.first if protocol.adaptive.enabled else None
    blind = [replace(r, annotations=independent(r).annotations[:first]) for r in records]
    instances = [(at, each) for at, each in instances_of(blind, protocol) if len(each.workers) > 1]
    measured = [replace(r, reference=None) if r.is_decision else r for r in merged.records]
    by_worker = _with_references([independent(r) for r in measured], protocol)
    comparisons = {
        BETWEEN_WORKERS: between_workers(instances, protocol),
        WORKERS_AND_REFERENCES: by_worker,
        CONSENSUS_AND_REFERENCES: _with_references([*map(_consensus_alone, measured)], protocol),
        FROM_PROPOSALS: _with_references([*map(_from_proposals, measured)], protocol),
        BETWEEN_PANELISTS: between_workers(
            instances_of([*map(_by_panel, records)], protocol), protocol
        ),
    }
    procedures = {name: [record.procedure for record in records] for name in comparisons}
    comparisons[BETWEEN_EXPERTS] = _with_references(opinions, protocol)
    procedures[BETWEEN_EXPERTS] = [record.procedure for record in opinions]
    rows = [
        (name, own_class, *row)
        for name, found in comparisons.items()
        for own_class, own in [(None, found), *found.groupby("class")]
        for row in _figures(own, procedures[name], seed)
    ]
    votes = vote_table([each for _, each in instances])
    rows += _kappas(votes, {at: frame for at, (frame, _) in enumerate(instances)}, protocol)
    workers = {
        "reliability": merged.reliability,
        "dice": by_worker.groupby("worker")["dice"].mean(),
    }
    figures = pd.DataFrame(rows, columns=list(_COLUMNS)).astype({"low": float, "high": float})
    return ShapeAnalysis(merged.records, figures, pd.DataFrame(workers))


def with_keypoints_only(record: Record, protocol: Protocol) -> Record:
    """Drop the boxes and masks, which the analysis of Kim et al. does not cover."""

    def kept(marks: Marks) -> Marks:
        return tuple(mark for mark in marks if not protocol.instrument(mark.instrument).is_drawn)

    given = record.annotations if protocol.has_keypoints else ()
    return replace(
        record,
        annotations=tuple(replace(each, marks=kept(each.marks)) for each in given),
        reference=record.reference and kept(record.reference),
    )


def _consensus_alone(record: Record) -> Record:
    tested = record.consensus if tests_the_crowd(record) else None
    return replace(record, annotations=(Annotation("", tested.marks),) if tested else ())


def _from_proposals(record: Record) -> Record:
    return replace(record, annotations=tuple(a for a in record.annotations if a.from_proposal))


def _by_panel(record: Record) -> Record:
    panel = record.answers[MARKS].panel if MARKS in record.answers else ()
    return replace(record, annotations=tuple(Annotation(a.worker, a.value) for a in panel))


def _with_references(records: Sequence[Record], protocol: Protocol) -> pd.DataFrame:
    found = [
        (annotation.worker, row)
        for at, record in enumerate(records)
        if record.reference is not None
        for annotation in record.annotations
        for row in compare(at, annotation.marks, record.reference, protocol, record.size)
    ]
    return table([row for _, row in found]).assign(worker=[worker for worker, _ in found])


def _figures(
    comparisons: pd.DataFrame, procedures: Sequence[str | None], seed: int
) -> Iterator[tuple[object, ...]]:
    if comparisons.empty:
        return
    frames = comparisons["frame"]
    draws = _resample(comparisons, frames, "items", seed)
    groups = frames.map(lambda at: procedures[at])
    if groups.nunique() >= ENOUGH_GROUPS:
        units = groups.fillna("frame " + frames.astype(str))
        draws = replace(_resample(comparisons, units, "groups", seed), by_item=draws)
    for figure, value in summarise(comparisons).items():
        if not np.isnan(value):
            yield figure, frames.nunique(), len(comparisons), value, *interval_cells(draws, figure)


def _resample(comparisons: pd.DataFrame, units: pd.Series, what: str, seed: int) -> Draws:
    counted = comparisons.assign(drawn=comparisons["dice"].notna())
    sums = counted.groupby(units)[["both", "one", "dice", "drawn"]].sum().to_numpy(float)
    rng, count = np.random.default_rng(seed), len(sums)
    totals = [sums[rng.integers(count, size=count)].sum(axis=0) for _ in range(DRAWS)]
    drawn = pd.DataFrame(totals, columns=["both", "one", "dice", "drawn"])
    f1 = 2 * drawn["both"] / (2 * drawn["both"] + drawn["one"])
    values = pd.DataFrame({"f1": f1, "dice": drawn["dice"] / drawn["drawn"]})
    sizes = {"f1": effective_units(sums[:, :2].sum(axis=1)), "dice": effective_units(sums[:, 3])}
    return Draws(values, what, sizes, dict.fromkeys(sizes, (0.0, 1.0)))


def _kappas(
    votes: pd.DataFrame, frame_of: Mapping[int, int], protocol: Protocol
) -> Iterator[tuple[object, ...]]:
    """Fleiss' kappa over the objects that anybody marked.

    A class's own kappa treats every other answer as one.
    """
    tables: dict[str | None, pd.DataFrame] = {None: votes}
    for name in (each.id for each in protocol.classes if (votes["label"] == each.id).any()):
        tables[name] = votes.assign(label=(votes["label"] == name).astype(str))
    for own_class, own in tables.items():
        if (kappa := agreement(own).fleiss_kappa) is not None:
            counts = len({*frame_of.values()}), len(frame_of)
            yield BETWEEN_WORKERS, own_class, "fleiss_kappa", *counts, kappa, None, None, None
