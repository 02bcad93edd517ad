"""The little of WordNet that SPICE needs: the senses of each word, from its index files."""

import os
import zipfile
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, get_args

from trocar.errors import MissingDependencyError

PartOfSpeech = Literal["noun", "verb", "adj", "adv"]

_USUAL_PLACES = ["/usr/share/wordnet", "~/nltk_data/corpora/wordnet.zip"]


class WordNet:
    def __init__(self) -> None:
        folder = _find_folder()
        self._entries = {part: _read_index(folder, part) for part in get_args(PartOfSpeech)}

    def senses(self, lemma: str, part: PartOfSpeech) -> list[str]:
        """The synsets that `lemma` is in, as one part of speech."""
        fields = self._entries[part].get(lemma.replace(" ", "_"), "").split()
        return [f"{part}.{offset}" for offset in fields[-int(fields[1]) :]] if fields else []

    def meanings(self, lemma: str) -> frozenset[str]:
        """The lemma and its synsets. Two lemmas' sets overlap if they are equal or synonyms."""
        return frozenset([lemma, *(s for part in self._entries for s in self.senses(lemma, part))])


def _read_index(folder: Traversable, part: str) -> dict[str, str]:
    lines = (folder / f"index.{part}").read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines if line[:1].strip())


def _find_folder() -> Traversable:
    chosen = os.environ.get("WNSEARCHDIR")
    for place in map(os.path.expanduser, [chosen] if chosen else _USUAL_PLACES):
        folder = zipfile.Path(place, "wordnet/") if zipfile.is_zipfile(place) else Path(place)
        if all((folder / f"index.{part}").is_file() for part in get_args(PartOfSpeech)):
            return folder
    raise MissingDependencyError(
        "SPICE needs WordNet. Run `apt install wordnet-base`, or with NLTK `python -m "
        "nltk.downloader wordnet`, or set WNSEARCHDIR to the folder that holds index.noun."
    )
