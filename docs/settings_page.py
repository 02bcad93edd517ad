"""Writes the tables of `protocol.md` from the descriptions of the protocol's own fields."""

import json
import re
import typing
from pathlib import Path

from pydantic import BaseModel

from trocar.protocol import Protocol
from trocar.protocol.questions import QUESTION_TYPES

PAGE = Path(__file__).with_name("protocol.md")
TABLE = re.compile(r"(?m)^(<!-- settings: (.*) -->\n)(?:\|.*\n)*")
"""A comment names the top-level keys that the table under it has."""


def rows_of(name, field):
    """By dotted key, each setting's default and meaning."""
    kinds = (field.annotation, *typing.get_args(field.annotation))
    tables = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
    tables = {"questions": QUESTION_TYPES.values(), "structures": []}.get(name, tables)
    is_plain = field.is_required() or tables
    default = (
        ""
        if is_plain
        else "none"
        if field.default in (None, "", (), {})
        else f"`{json.dumps(field.default)}`"
    )
    rows = {name: (default, field.description)}
    for own, inner in (pair for table in tables for pair in table.model_fields.items()):
        rows |= rows_of(f"{name}.{own}", inner)
    return rows


def table(found):
    rows = (
        row
        for name in found[2].split()
        for row in rows_of(name, Protocol.model_fields[name]).items()
    )
    lines = [
        "key | default | meaning",
        "--- | --- | ---",
        *(f"`{k}` | {d} | {m}" for k, (d, m) in rows),
    ]
    return found[1] + "".join(f"| {line} |\n" for line in lines)


def written():
    return TABLE.sub(table, PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(written())
