"""The settings in which two protocols differ, by their keys in `study.toml`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from trocar.protocol import Protocol


@dataclass(frozen=True)
class Change:
    """One changed setting. `old` or `new` is None if that protocol lacks the setting."""

    key: str
    old: object
    new: object


def differences(old: Protocol, new: Protocol) -> list[Change]:
    """The changed settings. A table in a list is named by its id: `instruments.phaco.name`."""
    return list(_differences(old.model_dump(mode="json"), new.model_dump(mode="json"), ""))


def _differences(old: Any, new: Any, key: str) -> Iterator[Change]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif _has_ids(old) and _has_ids(new):
        was, now = ({table["id"]: table for table in tables} for tables in (old, new))
        if list(was) != list(now):
            yield Change(key, list(was), list(now))
        for name in (name for name in was if name in now):
            yield from _differences(was[name], now[name], f"{key}.{name}")
    else:
        yield Change(key, old, new)


def _has_ids(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, dict) and "id" in each for each in value
    )
