"""`CITATION.cff`, which GitHub and Zenodo read, and the same citation as a line of text."""

from datetime import date
from pathlib import Path

from trocar.formats.documents import write_yaml
from trocar.protocol import Protocol
from trocar.protocol.release import LICENCES, Author


def write_citation(path: Path, protocol: Protocol, released_on: date) -> None:
    release = protocol.release
    document = {
        "cff-version": "1.2.0",
        "message": "If you use this data set, please cite it as below.",
        "type": "dataset",
        "title": protocol.title,
        "abstract": " ".join(filter(None, [release.description, protocol.notice])),
        "version": release.version,
        "date-released": released_on.isoformat(),
        "license" if release.licence in LICENCES else "license-url": release.licence,
        "url": release.url,
        "authors": [*map(_author, release.authors)],
    }
    write_yaml(path, {key: value for key, value in document.items() if value})


def citation(protocol: Protocol, released_on: date) -> str:
    release = protocol.release
    authors = "; ".join(author.name for author in release.authors)
    line = f"{authors} ({released_on.year}). {protocol.title}, version {release.version}."
    return f"{line} {release.url or ''}".strip()


def _author(author: Author) -> dict[str, str]:
    """Only a comma tells which part of a name is the family's. Any other name stays whole."""
    family, comma, given = (part.strip() for part in author.name.partition(","))
    if comma:
        entry = {"family-names": family, "given-names": given}
    else:
        entry = {"family-names" if author.affiliation else "name": family}
    entry["affiliation"] = author.affiliation
    entry["orcid"] = f"https://orcid.org/{author.orcid}" if author.orcid else ""
    return {key: value for key, value in entry.items() if value}
