"""Changing `study.toml` from a page, so that it keeps its comments."""

import json
import tomllib
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, ValidationError

from trocar.errors import InputError, StaleError, explain
from trocar.formats.documents import read_toml
from trocar.formats.files import write_atomically
from trocar.formats.text import UNICODE, read_text
from trocar.protocol import Protocol
from trocar.study import jobs
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.protocol.applying import Applied, apply_protocol_file, try_protocol
from trocar.study.protocol.stamp import file_digest


@dataclass(frozen=True)
class Editable:
    """The protocol in `study.toml`. An edit must send back the `version` that it saw."""

    protocol: Protocol
    version: str


def read_editable(study: Study) -> Editable:
    version = file_digest(study.folder)
    return Editable(read_toml(study.folder / PROTOCOL_FILE, Protocol), version)


def changed(study: Study, settings: Mapping[str, Any], seen: str) -> Protocol:
    """The file's protocol, with these top-level settings in place of its own."""
    current = read_editable(study)
    try:
        protocol = Protocol.model_validate(current.protocol.model_dump(mode="json") | {**settings})
    except ValidationError as error:
        raise InputError(f"{explain(error)}.") from None
    if current.version != seen and protocol != current.protocol:
        raise StaleError("The protocol")
    return protocol


def save(study: Study, settings: Mapping[str, Any], seen: str) -> Applied:
    with jobs.lock(study, "protocol"):
        protocol, text = changed(study, settings, seen), _text(study)
        return _replace(study, edited_text(text, protocol), {})


def replace(study: Study, text: str, pictures: Mapping[Path, bytes]) -> Applied:
    """Replace the whole protocol, but keep the privacy settings so that nothing hidden returns."""
    with jobs.lock(study, "protocol"):
        new = Protocol.model_validate(tomllib.loads(text))
        kept = new.model_copy(update={"privacy": study.protocol.privacy})
        return _replace(study, edited_text(text, kept), pictures)


def edited_text(text: str, protocol: Protocol) -> str:
    """The TOML text with only the differing settings rewritten, so that comments stay in place."""
    document = tomlkit.parse(text)
    _update(document, Protocol.model_validate(tomllib.loads(text)), protocol)
    edited = tomlkit.dumps(document)
    if Protocol.model_validate(tomllib.loads(edited)) != protocol:
        raise InputError(f"{PROTOCOL_FILE} is laid out in a way that this page can't edit.")
    return edited


def _text(study: Study) -> str:
    return read_text(study.folder / PROTOCOL_FILE, max_mb=1, encodings=UNICODE)


def _replace(study: Study, text: str, pictures: Mapping[Path, bytes]) -> Applied:
    try_protocol(study, Protocol.model_validate(tomllib.loads(text)))
    for path, content in pictures.items():
        if not (study.folder / path).exists():
            write_atomically(study.folder / path, content)
    before = (file := study.folder / PROTOCOL_FILE).read_bytes()
    write_atomically(file, text.encode())
    try:
        return apply_protocol_file(study, asked=True)
    except InputError:
        write_atomically(file, before)
        raise


def _update(table: MutableMapping[str, Any], old: BaseModel, new: BaseModel) -> None:
    for name in type(new).model_fields:
        was, now = getattr(old, name), getattr(new, name)
        if was == now:
            continue
        key = "license" if name == "licence" and "license" in table else name
        if now is None:
            del table[key]
        elif isinstance(now, BaseModel) and isinstance(was, BaseModel):
            _update(table.setdefault(key, {}), was, now)
        elif _have_ids(was) and _have_ids(now) and key in table:
            _update_tables(table[key], was, now)
        else:
            table[key] = _plain(now)


def _update_tables(tables: Any, old: tuple[Any, ...], new: tuple[Any, ...]) -> None:
    """Update a list of tables. One that stays is matched by its id, and keeps its comments."""
    earlier = {was.id: (table, was) for table, was in zip(tables, old, strict=True)}
    wanted = []
    for now in new:
        table, was = earlier.get(now.id, (None, None))
        if table is not None and type(was) is type(now):
            _update(table, was, now)
            wanted.append(table)
        else:
            wanted.append(_plain(now))
    if [*map(id, wanted)] != [*map(id, tables)]:
        for at in reversed(range(len(tables))):
            del tables[at]
        for table in wanted:
            tables.append(table)


def _have_ids(value: object) -> bool:
    return isinstance(value, tuple) and bool(value) and all(hasattr(each, "id") for each in value)


def _plain(value: object) -> Any:
    """The value as plain data for TOML, without the settings that have their defaults."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, tuple):
        return [*map(_plain, value)]
    if isinstance(value, str) and "\n" in value and "\r" not in value:
        return tomlkit.string(value, multiline=True)
    return json.loads(json.dumps(value))
