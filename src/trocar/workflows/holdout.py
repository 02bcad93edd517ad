"""Holding whole procedures out of training, so that no patient is on both sides of a test."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from trocar.dataset import Record
from trocar.errors import InputError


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
