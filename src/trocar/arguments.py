"""Taking a public function's arguments as people write them in a notebook."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, overload

from trocar.errors import InputError


@overload
def as_list(items: str | Iterable[str]) -> list[str]: ...
@overload
def as_list(items: str | Path | Iterable[str | Path]) -> list[str | Path]: ...
@overload
def as_list(items: int | Iterable[int]) -> list[int]: ...
@overload
def as_list(items: object) -> list[Any]: ...
def as_list(items: object) -> list[Any]:
    """A string, a path or a number where a list is wanted is one item.

    >>> as_list("alice"), as_list(("alice", "bob")), as_list(7)
    (['alice'], ['alice', 'bob'], [7])
    """
    if isinstance(items, str | bytes | PathLike) or not isinstance(items, Iterable):
        return [items]
    return list(items)


def check_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """
    >>> check_choice("role", "admin", ["worker", "expert"])
    Traceback (most recent call last):
    trocar.errors.InputError: The role 'admin' is none of: worker, expert.
    """
    if value not in (known := list(choices)):
        raise InputError(f"The {what} {value!r} is none of: {', '.join(map(str, known))}.")
