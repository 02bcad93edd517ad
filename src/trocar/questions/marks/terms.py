"""Which edits of the instruments would change the meaning of stored marks.

A stored mark has its meaning only among the choices that its worker was offered. So a choice may
change only until a stored mark depends on it.
"""

from collections.abc import Iterator
from typing import Any

from trocar.dataset import Marks
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument
from trocar.questions.kind import Stored

Terms = dict[str, Any]


def terms_of(protocol: Protocol) -> Terms:
    shapes = {each.id: each.shape for each in protocol.classes if each.is_drawn}
    return {
        "instruments": {item.id: _landmarks(item) for item in protocol.classes},
        "max_instruments": protocol.most_marks,
        **({"shapes": shapes} if shapes else {}),
    }


def objections(old: Terms, new: Terms, stored: Stored[Marks]) -> Iterator[str]:
    by_workers = {tuple(mark.instrument for mark in marks) for marks in stored.by_workers}
    by_anyone = by_workers | {tuple(m.instrument for m in marks) for marks in stored.by_others}
    for name, was in old["instruments"].items():
        if any(name in category for category in by_anyone):
            graded = any(name in category for category in by_workers)
            shape, now = (terms.get("shapes", {}).get(name, "keypoints") for terms in (old, new))
            if shape != now and name in new["instruments"]:
                yield f"'{name}' has stored marks of another shape. Put back: shape = \"{shape}\""
            else:
                yield from _instrument_objections(name, was, new["instruments"].get(name), graded)
    if by_workers:
        for name in sorted(new["instruments"].keys() - old["instruments"].keys()):
            yield f"'{name}' is new, but workers have answered without that choice. Take it out"
    was, wanted = old["max_instruments"], new["max_instruments"]
    key = "max_marks" if "shapes" in new else "max_instruments"
    if (most := max(map(len, by_anyone), default=0)) > wanted:
        yield f"{key} is {wanted}, but a stored answer has {most}. Set it back to {was}"
    if wanted > was and any(len(category) == was for category in by_workers):
        yield (
            f"{key} is {wanted}, but workers have been stopped at {was}, and may have "
            f"left an instrument out. Set it back to {was}"
        )


def _landmarks(instrument: Instrument) -> dict[str, list[str]]:
    pairs = (sorted(point.id for point in group) for group in instrument.groups if len(group) > 1)
    return {
        "key points": sorted(point.id for point in instrument.keypoints),
        "twins": sorted(" with ".join(pair) for pair in pairs),
        "tips": sorted(point.id for point in instrument.keypoints if point.tip),
    }


def _instrument_objections(name: str, was: Terms, now: Terms | None, graded: bool) -> Iterator[str]:
    """Tips only say what is graded, so they may change until a worker has marked the instrument."""
    if now is None:
        points = _listed(was["key points"])
        yield f"'{name}' is gone, but stored marks use it. Put it back, with key points {points}"
        return
    for part in was:
        if was[part] != now[part] and (graded or part != "tips"):
            yield (
                f"'{name}' has other {part} than its stored marks were made with. "
                f"Put back: {_listed(was[part])}"
            )


def _listed(names: list[str]) -> str:
    return ", ".join(names) or "none"
