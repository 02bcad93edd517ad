"""JSON, TOML and YAML files, checked against a type as they are read, and XML."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

import yaml
from pydantic import TypeAdapter, ValidationError

from trocar.errors import InputError, explain
from trocar.formats.files import write_atomically
from trocar.formats.text import UNICODE, read_text

T = TypeVar("T")


def read_json(path: Path, shape: type[T], what: str) -> T:
    """Read `path` as `shape`. `what` names the format in an error, as in "a COCO file"."""
    try:
        return TypeAdapter(shape).validate_json(read_text(path, encodings=UNICODE))
    except ValidationError as error:
        raise InputError(f"{path} is not {what}: {explain(error)}.") from None


def write_json(path: Path, document: Any, indent: int | None = 1) -> None:
    """With no `indent`, a large file takes a fifth of the time."""
    write_atomically(path, json.dumps(document, indent=indent, allow_nan=False).encode() + b"\n")


def read_toml(path: Path, shape: type[T]) -> T:
    return _read_settings(path, shape, "TOML", tomllib.loads, str(path))


def read_yaml(path: Path, shape: type[T], what: str) -> T:
    return _read_settings(path, shape, "YAML", yaml.safe_load, f"{path} is not {what}")


def write_yaml(path: Path, document: Any) -> None:
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_atomically(path, text.encode())


def read_xml(path: Path) -> Element:
    try:
        return fromstring(read_text(path, max_mb=200, encodings=UNICODE))
    except ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}.") from None


def write_xml(path: Path, root: Element) -> None:
    indent(root)
    write_atomically(path, tostring(root, encoding="utf-8", xml_declaration=True) + b"\n")


def add_element(parent: Element, tag: str, /, **fields: object) -> Element:
    """A new last child, with an element of text for each field."""
    child = SubElement(parent, tag)
    for name, value in fields.items():
        SubElement(child, name).text = str(value)
    return child


def _read_settings(
    path: Path, shape: type[T], language: str, parse: Callable[[str], object], misfit: str
) -> T:
    text = read_text(path, max_mb=1, encodings=UNICODE)
    try:
        return TypeAdapter(shape).validate_python(parse(text))
    except ValidationError as error:
        raise InputError(f"{misfit}: {explain(error)}.") from None
    except (ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not valid {language}: {cause}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
