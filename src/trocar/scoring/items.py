"""Matching candidates with references by id, whatever their order and the type of their ids."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from trocar.errors import InputError, Remedy

T = TypeVar("T")

References = Mapping[Any, Sequence[str]]
Candidates = Mapping[Any, str | Sequence[str]]
"""A sentence for each id, alone or in a list of one, as pycocoevalcap takes it."""

log = logging.getLogger(__name__)


def by_text_id(values: Mapping[Any, T]) -> dict[str, T]:
    """The same mapping with its ids as strings, since JSON turns the key 7 into "7"."""
    keyed: dict[str, T] = {}
    for key, value in values.items():
        if str(key) in keyed:
            raise InputError(f"The id {key} is there as a number and as text. Rename one.")
        keyed[str(key)] = value
    return keyed


def match_ids(
    references: Collection[str], systems: Sequence[Collection[str]], *, subset: bool
) -> tuple[list[str], list[str]]:
    """The ids that the references and every system share, then the rest. Both are sorted.

    The references are the test set, so each needs a candidate unless a `subset` is asked for.
    """
    shared = set(references).intersection(*systems)
    unmatched = sorted(set(references).union(*systems) - shared)
    if not shared:
        raise InputError(
            f"No id has both references and a candidate. "
            f"The references have {_first_few(references)}; "
            f"the candidates have {' and '.join(map(_first_few, systems))}."
        )
    if not subset and (lacking := [item for item in references if item not in shared]):
        raise InputError(
            f"{len(lacking)} of the {len(references)} items that have references lack a candidate: "
            f"{_first_few(lacking)}. A score of the rest is not the score of the test set.",
            Remedy(
                "Add the missing candidates, or score only the rest", argument="subset", value=True
            ),
        )
    if unmatched:
        log.warning(
            "These ids lack a candidate or references, and are left out: %s.", _first_few(unmatched)
        )
    return sorted(shared), unmatched


def texts(item: str, value: object) -> Sequence[str]:
    """An item's sentences, whether it has a list of them or just one."""
    sentences = [value] if isinstance(value, str) else value
    if isinstance(sentences, Sequence) and sentences and all(isinstance(s, str) for s in sentences):
        return sentences
    raise InputError(f"The id '{item}' has {value!r:.60}, and needs one or more sentences.")


def only_text(item: str, value: object) -> str:
    candidate, *others = texts(item, value)
    if others:
        raise InputError(
            f"The id '{item}' has {len(others) + 1} candidates, and needs one. "
            "Are the references and the candidates the wrong way round?"
        )
    return candidate


def _first_few(ids: Collection[str], most: int = 5) -> str:
    shown = ", ".join(map(repr, list(ids)[:most])) or "none"
    return f"{shown} and {len(ids) - most} more" if len(ids) > most else shown
