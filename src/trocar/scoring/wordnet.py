"""The little of WordNet that SPICE needs: the senses of each word, from its index files."""

import os
import zipfile
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, get_args

from trocar.errors import MissingDependencyError

PartOfSpeech = Literal["noun", "verb", "adj", "adv"]


class WordNet:
    def __init__(self) -> None:
        folder = _find_folder()
        self._entries = {part: _read_index(folder, part) for part in get_args(PartOfSpeech)}

    def senses(self, lemma: str, part: PartOfSpeech) -> list[str]:
        """The synsets that `lemma` is in, as one part of speech."""
        fields = self._entries[part].get(lemma.replace(" ", "_"), "").split()
        return [f"{part}.{offset}" for offset in fields[-int(fields[1]) :]] if fields else []

    def meanings(self, lemma: str) -> frozenset[str]:
        """A set that meets that of another lemma if the two are equal or can be synonyms."""
        return frozenset([lemma, *(s for part in self._entries for s in self.senses(lemma, part))])


def _read_index(folder: Traversable, part: str) -> dict[str, str]:
    lines = (folder / f"index.{part}").read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines if line[:1].strip())


def _find_folder() -> Traversable:
    for folder in _usual_folders():
        if all((folder / f"index.{part}").is_file() for part in get_args(PartOfSpeech)):
            return folder
    raise MissingDependencyError(
        "SPICE needs WordNet. Run `apt install wordnet-base` or `python -m nltk.downloader "
        "wordnet`, or set WNSEARCHDIR to the folder that holds index.noun."
    )


def _usual_folders() -> Iterator[Traversable]:
    if chosen := os.environ.get("WNSEARCHDIR"):
        yield Path(chosen)
        return
    yield Path("/usr/share/wordnet")
    if zipfile.is_zipfile(archive := Path.home() / "nltk_data/corpora/wordnet.zip"):
        yield zipfile.Path(archive, "wordnet/")
