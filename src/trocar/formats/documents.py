"""JSON, TOML and YAML files, checked against a type as they are read."""

import json
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from trocar.errors import InputError, explain
from trocar.formats.files import write_atomically
from trocar.formats.text import read_text

T = TypeVar("T")


def read_json(path: Path, shape: type[T], what: str) -> T:
    """Read `path` as `shape`. `what` names the format in an error, as in "a COCO file"."""
    try:
        return TypeAdapter(shape).validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is not {what}: {explain(error)}.") from None


def write_json(path: Path, document: Any) -> None:
    write_atomically(path, json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")


def read_toml(path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_python(tomllib.loads(read_text(path, max_mb=1)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from None


def read_yaml(path: Path, shape: type[T], what: str) -> T:
    try:
        return TypeAdapter(shape).validate_python(yaml.safe_load(read_text(path, max_mb=1)))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except ValidationError as error:
        raise InputError(f"{path} is not {what}: {explain(error)}.") from None


def write_yaml(path: Path, document: Any) -> None:
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_atomically(path, text.encode())
