"""The records of what Trocar has written: a folder's hidden listing, and a report's footer."""

import os
import re
from base64 import b64decode
from hashlib import file_digest, sha256
from html import unescape
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from trocar.errors import InputError
from trocar.formats.documents import read_json, write_json

LISTING = ".trocar-exports"
FORMAT = 1


class Entry(BaseModel):
    """One output: what it was made from, and the SHA-256 of each file by its path in the folder.

    While a file is being replaced it has two digests, so either version is recognised after an
    interruption.
    """

    source: str | None = None
    files: dict[str, list[str]] = {}


class _Listing(BaseModel):
    format: int = FORMAT
    outputs: dict[str, Entry]


def digest_of(file: Path) -> str:
    with file.open("rb", buffering=0) as content:
        return file_digest(content, "sha256").hexdigest()


def files_under(folder: Path) -> list[str]:
    """The sorted paths of all files in and below a folder, relative to it."""
    found = ((Path(at).relative_to(folder).parts, names) for at, _, names in os.walk(folder))
    return sorted("/".join([*parts, name]) for parts, names in found for name in names)


def as_they_are(folder: Path, names: list[str]) -> Entry:
    return Entry(files={n: [digest_of(folder / n)] for n in names if (folder / n).is_file()})


def tables_of_page(page: Path) -> dict[str, str] | None:
    """The digests of the CSV files that a report's footer holds. None if it is no report."""
    _, footer, links = page.read_text("utf-8", "replace").rpartition('<footer class="quiet">')
    if not footer or "<p>Made by Trocar " not in links:
        return None
    tables = re.findall(r'<a download="([^"/]+)" href="data:text/csv;base64,([^"]*)">', links)
    return {unescape(name): sha256(b64decode(csv)).hexdigest() for name, csv in tables}


def read_listing(folder: Path) -> dict[str, Entry]:
    """Read a folder's listing of outputs.

    The oldest listings have no version and no digests, so their files are taken as unedited.
    """
    if not (path := folder / LISTING).exists():
        return {}
    what = "Trocar's list of what it has written in that folder"
    version = read_json(path, dict[str, Any], what).get("format")
    if not isinstance(version, int):
        first = read_json(path, dict[str, list[str]], what)
        return {name: as_they_are(folder, files) for name, files in first.items()}
    if version > FORMAT:
        raise InputError(f"{path} was written by a newer Trocar. Upgrade, or name another folder.")
    return read_json(path, _Listing, what).outputs


def write_listing(folder: Path, outputs: dict[str, Entry]) -> None:
    if kept := {name: entry for name, entry in outputs.items() if entry.files}:
        write_json(folder / LISTING, _Listing(outputs=kept).model_dump())
    else:
        (folder / LISTING).unlink(missing_ok=True)
