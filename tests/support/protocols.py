"""Editing any setting of a `study.toml`."""

import json
import tomllib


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


def _toml(value):
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(k)} = {_toml(v)}' for k, v in value.items())}}}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)
