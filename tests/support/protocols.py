"""Editing any setting of a `study.toml`, and listing all that there are."""

import json
import tomllib
import typing

from pydantic import BaseModel

from trocar.protocol import Protocol
from trocar.protocol.questions import QUESTION_TYPES


def set_settings(folder, settings):
    """By dotted keys, in which a number is a place in a list. Comments are lost."""
    document = tomllib.loads((path := folder / "study.toml").read_text())
    for key, value in settings.items():
        *tables, last = (
            int(part) if part.lstrip("-").isdigit() else part for part in key.split(".")
        )
        table = document
        for name in tables:
            table = table[name] if isinstance(table, list) else table.setdefault(name, {})
        table[last] = value
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in document.items()))


def every_key():
    """A structure has the keys of an instrument."""
    own = (key for kind in QUESTION_TYPES.values() for key in _keys(kind, "questions."))
    keys = {"structures" if key.startswith("structures.") else key for key in _keys(Protocol)}
    return {*keys, *own} - {"questions"}


def _keys(model, prefix=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *typing.get_args(field.annotation))
        tables = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        yield from _keys(tables[0], f"{prefix}{name}.") if tables else [prefix + name]


def _toml(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)} = {_toml(v)}' for k, v in value.items())}}}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)
