"""Images with the sentences that people and models wrote for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from trocar.report.blocks import Gallery, Line, Picture, inline_image

_LONGEST_PX = 400


@dataclass(frozen=True)
class Sample:
    """`sentences` are keyed by their labels, such as "Reference" and "SIG-Former"."""

    image: Path
    sentences: Mapping[str, str]


def gallery(samples: Iterable[Sample], most: int | None = None) -> Gallery:
    """The first `most` samples whose images can still be read."""
    pictures = (
        Picture(*image, [Line(label, text) for label, text in sample.sentences.items()])
        for sample in samples
        if (image := inline_image(sample.image, _LONGEST_PX))
    )
    return Gallery(list(islice(pictures, most)))
