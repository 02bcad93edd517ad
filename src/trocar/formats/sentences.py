"""Sentences by id: `{id: [text]}`, `{id: text}`, and COCO's caption annotations and results."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, RootModel, Tag

from trocar.formats.documents import read_json


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True)


class CocoImage(_Entry):
    id: str
    file_name: str | None = None
    procedure: str | None = None
    split: str | None = None


class CocoCaption(_Entry):
    image_id: str
    caption: str


class CocoCaptions(_Entry):
    """A COCO caption annotation file. Ids are read as text, whether or not they are numbers."""

    images: list[CocoImage] = []
    annotations: list[CocoCaption]

    def sentences(self) -> dict[str, list[str]]:
        """The captions of each image that has any."""
        found: dict[str, list[str]] = {}
        for annotation in self.annotations:
            found.setdefault(annotation.image_id, []).append(annotation.caption)
        return found


def _layout(document: Any) -> str:
    if isinstance(document, list):
        return "results"
    entries = document.get("annotations") if isinstance(document, dict) else None
    is_coco = isinstance(entries, list) and not any(isinstance(entry, str) for entry in entries)
    return "coco" if is_coco else "ids"


_Sentences = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_File = RootModel[
    Annotated[
        Annotated[dict[str, _Sentences], Tag("ids")]
        | Annotated[CocoCaptions, Tag("coco")]
        | Annotated[list[CocoCaption], Tag("results")],
        Discriminator(_layout),
    ]
]


def read_sentences(path: Path) -> dict[str, list[str]]:
    """The sentences under each id, from a file in any of these layouts."""
    what = 'a file of sentences, such as {"id": ["text"]} or COCO captions'
    document = read_json(path, _File, what).root
    if isinstance(document, list):
        document = CocoCaptions(annotations=document)
    return document.sentences() if isinstance(document, CocoCaptions) else document
