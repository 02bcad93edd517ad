"""Taking a public function's arguments as people write them in a notebook."""

from collections.abc import Iterable
from os import PathLike
from typing import TypeVar, cast

from trocar.errors import InputError

T = TypeVar("T")


def as_list(items: T | Iterable[T]) -> list[T]:
    """A string, a path or a number where a list is wanted is one item.

    >>> as_list("alice"), as_list(("alice", "bob")), as_list(7)
    (['alice'], ['alice', 'bob'], [7])
    """
    if isinstance(items, str | bytes | PathLike) or not isinstance(items, Iterable):
        return [cast(T, items)]
    return list(items)


def check_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """
    >>> check_choice("role", "admin", ["worker", "expert"])
    Traceback (most recent call last):
    trocar.errors.InputError: The role 'admin' is none of: worker, expert.
    """
    if value not in (known := list(choices)):
        raise InputError(f"The {what} {value!r} is none of: {', '.join(map(str, known))}.")
