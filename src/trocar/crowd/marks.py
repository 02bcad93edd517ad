"""From each frame's annotations to its consensus marks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trocar.crowd.clicks import merge_clicks
from trocar.crowd.grading import pair_marks
from trocar.crowd.matching import Match, check_instruments, match_frames
from trocar.crowd.twins import left_first
from trocar.dataset import Consensus, Mark, Record, instruments_in
from trocar.errors import InputError
from trocar.protocol import Protocol


class _Item(NamedTuple):
    """One instrument in one frame. Its median settles which of its points are visible."""

    number: int
    match: Match
    median: Mark

    def key(self, keypoint_id: str) -> tuple[int, str]:
        """Item and key point for `merge_clicks`. Each instrument's tip is its own key point."""
        return self.number, f"{self.median.instrument}.{keypoint_id}"


def merge_marks(
    records: Sequence[Record], categories: pd.DataFrame, protocol: Protocol
) -> list[Record]:
    """Give each record that has annotations a consensus of the instruments in its category.

    `categories` is indexed by place in `records`, and has the columns label, confidence and tie.
    A point is visible if at least half of those who marked the instrument saw it. References show
    how precise the workers are, but are never copied into a consensus.
    """
    verdicts = _verdicts(records, categories, protocol)
    frames: dict[int, list[_Item]] = {}
    asked = ((records[place].annotations, label) for place, (label, _, _) in verdicts.items())
    items: list[_Item] = []
    for place, matches in zip(verdicts, match_frames(asked, protocol), strict=True):
        frames[place] = [_Item(at, m, m.median()) for at, m in enumerate(matches, len(items))]
        items += frames[place]

    truth = [row for at, own in frames.items() for row in _truth(own, records[at], protocol)]
    merged = merge_clicks(
        _clicks(items), truth=pd.DataFrame(truth, columns=["item", "keypoint", "x", "y"])
    )
    found = {(row[0], row[1]): row[2:] for row in merged.points.itertuples(index=False)}

    filled = list(records)
    for place, (_, confidence, tie) in verdicts.items():
        results = [_result(item, found) for item in frames[place]]
        marks, spreads_px = tuple(m for m, _ in results), tuple(s for _, s in results)
        consensus = Consensus(marks, confidence, tie, spreads_px)
        filled[place] = replace(records[place], consensus=consensus)
    return filled


def _verdicts(
    records: Sequence[Record], categories: pd.DataFrame, protocol: Protocol
) -> dict[int, tuple[str, float, bool]]:
    """The label, confidence and tie of each record that has annotations, by its index."""
    rows = {row[0]: row[1:] for row in categories[["label", "confidence", "tie"]].itertuples()}
    verdicts = {}
    for place, record in enumerate(records):
        if not record.annotations:
            continue
        if place not in rows:
            raise InputError(f"{record.image} has no category. Give `categories` a row {place}.")
        label, confidence, tie = rows[place]
        check_instruments(record, protocol, also=instruments_in(label))
        verdicts[place] = (label, float(confidence), bool(tie))
    return verdicts


def _clicks(items: Sequence[_Item]) -> pd.DataFrame:
    """The table for `merge_clicks`, of the points that are visible."""
    matches = [item.match for item in items]
    keys = [item.key(name) for item in items for name in item.median.points]
    points = pd.DataFrame(keys, columns=["item", "keypoint"]).astype({"keypoint": "category"})
    repeats = [len(match.workers) for match in matches for _ in match.instrument.keypoints]
    workers = [w for match in matches for w in match.workers * len(match.instrument.keypoints)]
    nothing = np.empty((0, 2))
    xy = np.concatenate([nothing, *(m.clicks.swapaxes(0, 1).reshape(-1, 2) for m in matches)])
    centres = np.concatenate([nothing, *(match.centre for match in matches)]).repeat(
        repeats, axis=0
    )
    table = points.iloc[points.index.repeat(repeats)]
    table = table.assign(worker=pd.Categorical(workers), x=xy[:, 0], y=xy[:, 1])
    return table[~np.isnan(xy[:, 0] + centres[:, 0])].reset_index(drop=True)


def _truth(
    items: Sequence[_Item], record: Record, protocol: Protocol
) -> Iterator[tuple[int, str, float, float]]:
    medians = tuple(item.median for item in items)
    for reference, median in pair_marks(record.reference or (), medians, protocol):
        item = next(item for item in items if item.median is median)
        yield from ((*item.key(name), *point) for name, point in reference.points.items() if point)


def _result(
    item: _Item, found: Mapping[tuple[int, str], tuple[float, ...]]
) -> tuple[Mark, dict[str, float]]:
    """The item's merged mark, and the spread of each visible point."""
    rows = {name: found.get(item.key(name)) for name in item.median.points}
    points = {name: (row[0], row[1]) if row else None for name, row in rows.items()}
    sources = left_first(points, item.match.instrument)
    mark = Mark(item.median.instrument, {name: points[old] for name, old in sources.items()})
    return mark, {name: row[2] for name, old in sources.items() if (row := rows[old])}
