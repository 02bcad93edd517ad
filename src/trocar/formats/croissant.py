"""MLCommons' Croissant 1.0: a data set's metadata, as search engines and data loaders read it."""

import mimetypes
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from trocar.formats.citation import citation
from trocar.formats.documents import write_json
from trocar.formats.output_listing import digest_of
from trocar.protocol import Protocol

ITEMS = "items.csv"
COLUMNS = {
    "item": ("sc:Text", "The name of a frame or a clip, which is a digest of its content."),
    "file": ("sc:Text", "Where it lies in this release."),
    "procedure": ("sc:Text", "The pseudonym of its operation."),
    "split": ("sc:Text", "train, val or test. No operation is in two of them."),
    "phase": ("sc:Text", "The phase of the operation."),
    "time_s": ("sc:Float", "Seconds from the start of the operation's video."),
    "width": ("sc:Integer", "In pixels."),
    "height": ("sc:Integer", "In pixels."),
}
"""The columns of the table ITEMS, each with its type and its meaning."""

_OWN_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format "
    "includes isLiveDataset jsonPath key md5 parentField path recordSet references regex "
    "repeated replace samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _OWN_TERMS.split()},
}
_BUILT_IN_TYPES = mimetypes.MimeTypes()
"""Python's own media types, without the system's table, which differs between machines."""


def write_croissant(
    path: Path, protocol: Protocol, released_on: date, summary: str, labels: Sequence[str]
) -> None:
    """`labels` are the main files of the formats. They and ITEMS lie beside `path` already."""
    release = protocol.release
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": protocol.title,
        "description": " ".join(filter(None, [release.description, summary, protocol.notice])),
        "version": release.version,
        "datePublished": released_on.isoformat(),
        "license": release.licence_url,
        "url": release.url,
        "citeAs": citation(protocol, released_on),
        "creator": [{"@type": "sc:Person", "name": author.name} for author in release.authors],
        "distribution": [_file(path.parent, name) for name in (ITEMS, *labels)],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": "items",
                "name": "items",
                "key": {"@id": "items/item"},
                "field": [*map(_field, COLUMNS)],
            }
        ],
    }
    write_json(path, {key: value for key, value in document.items() if value})


def _file(folder: Path, name: str) -> dict[str, str]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "encodingFormat": _BUILT_IN_TYPES.guess_type(name)[0] or "text/plain",
        "sha256": digest_of(folder / name),
    }


def _field(column: str) -> dict[str, object]:
    return {
        "@type": "cr:Field",
        "@id": f"items/{column}",
        "name": column,
        "dataType": COLUMNS[column][0],
        "description": COLUMNS[column][1],
        "source": {"fileObject": {"@id": ITEMS}, "extract": {"column": column}},
    }
