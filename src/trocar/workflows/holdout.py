"""Holding whole procedures out of training, so that no patient is on both sides of a test."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.study.folder import Study
from trocar.study.results import splits

Splits = Literal["procedure", "none"]


@dataclass(frozen=True)
class Divided:
    """The records with their split, and what the export's data card says about the split."""

    records: list[Record]
    settings: dict[str, object]
    notes: list[str]


def divide(
    study: Study,
    records: list[Record],
    *,
    split: Splits | None,
    val: float | None,
    test: float | None,
    seed: int | None,
) -> Divided:
    """Use the study's own split, unless any of the other arguments is given."""
    if split == "none":
        return Divided(records, {"split": "none, not the study's"}, [])
    if (split, val, test, seed) == (None,) * 4:
        divided = Divided(splits.in_parts(study, records), {"split": "the study's own"}, [])
    else:
        val, test = (splits.HELD_OUT_SHARE if share is None else share for share in (val, test))
        divided = Divided(
            split_by_procedure(records, val=val, test=test, seed=seed or 0),
            {"split": "procedure, not the study's", "val": val, "test": test, "seed": seed or 0},
            ["This split is not the study's: a model of the study may have seen its test set."],
        )
    if len({record.procedure for record in records} - {None}) < 2:
        note = "There is no split: it takes labelled frames from two procedures."
        return Divided(records, divided.settings, [note])
    return divided


def split_by_procedure(
    records: Sequence[Record], *, val: float, test: float, seed: int
) -> list[Record]:
    """`val` and `test` are shares of the procedures. With fewer than two, nothing is split.

    Each part that has a share gets a procedure while any are left: train, then val, then test.
    Frames of no known procedure go to train. Procedures are ranked by a digest of their names,
    so that adding one moves few others.
    """
    if not (val >= 0 and test >= 0 and val + test < 1):
        raise InputError(f"Shares of {val:g} for val and {test:g} for test leave none to train on.")
    left = sorted(
        {record.procedure for record in records if record.procedure},
        key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest(),
    )
    if (count := len(left)) < 2:
        return list(records)
    held: dict[str | None, str] = {}
    for name, share, end in (("val", val, 0), ("test", test, -1)):
        for _ in range(min(max(round(share * count), share > 0), len(left) - 1)):
            held[left.pop(end)] = name
    return [replace(record, split=held.get(record.procedure, "train")) for record in records]
