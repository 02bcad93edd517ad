"""Words as numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from trocar.errors import InputError

PAD, START, END, UNKNOWN = range(4)
SPECIAL = ("<pad>", "<start>", "<end>", "<unk>")


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(words)}

    @classmethod
    def count(cls, sentences: Iterable[str], min_count: int) -> Self:
        """The words that occur at least `min_count` times. All others become UNKNOWN."""
        counts = Counter(word for sentence in sentences for word in sentence.split())
        common = sorted(word for word, count in counts.items() if count >= min_count)
        if not common:
            raise InputError(
                f"No word occurs {min_count} times in the training split. "
                "Lower text.min_count in the recipe."
            )
        return cls([*SPECIAL, *common])

    def encode(self, sentence: str) -> list[int]:
        """The sentence's words, then END."""
        return [*(self._ids.get(word, UNKNOWN) for word in sentence.split()), END]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[number] for number in ids if number >= len(SPECIAL))
