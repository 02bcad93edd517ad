"""Counting the n-grams of a whole corpus at once, for BLEU and CIDEr-D.

An n-gram is numbered by its first n - 1 tokens and its last, so each order takes two sorts and no
Python loop over the text.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from trocar.errors import InputError

MAX_ORDER = 4

Tokens = Sequence[Hashable]
"""One sentence, as words or as their ids."""

Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Ngrams:
    """The n-grams of one order, which is their length n.

    `keys` has each distinct n-gram as `prefix * len(vocabulary) + last token`, sorted. An n-gram's
    number is its index in `keys`, and `prefix` is the number of its first n - 1 tokens.

    The `row_` arrays have an entry for each n-gram of each sentence. The `use_` and `in_` arrays
    have an entry, called a use, for each n-gram of each item. `row_use` gives each row's use.
    """

    keys: Integers
    row_sentence: Integers
    row_count: Integers
    row_use: Integers
    use_gram: Integers
    use_item: Integers
    in_candidate: Integers
    """For each use, how often the candidate has the n-gram."""
    in_references: Integers
    """For each use, the n-gram's highest count in any one reference."""


class Corpus:
    """Sentences laid end to end: each item's candidate, then its references."""

    def __init__(self, candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]):
        if len(candidates) != len(references) or not all(map(len, references)):
            raise InputError("Each candidate needs its own list of one or more references.")
        sentences: list[Tokens] = []
        for candidate, of_item in zip(candidates, references, strict=True):
            sentences += (candidate, *of_item)

        self.items = len(candidates)
        self.reference_counts = np.fromiter(map(len, references), np.int64)
        self.lengths = np.fromiter(map(len, sentences), np.int64)
        self.item = np.repeat(np.arange(self.items), self.reference_counts + 1)
        self.is_candidate = _changes(self.item)
        self.candidate = np.flatnonzero(self.is_candidate)

        numbers: dict[Hashable, int] = defaultdict(count().__next__)
        self._tokens = np.fromiter(map(numbers.__getitem__, chain(*sentences)), np.int64)
        self.vocabulary = dict(numbers)

    def ngrams(self) -> Iterator[Ngrams]:
        """Each order in turn, from 1 to 4."""
        sentence = np.repeat(np.arange(len(self.lengths)), self.lengths)
        end = np.cumsum(self.lengths)[sentence]
        start = np.arange(len(self._tokens))
        gram = np.zeros_like(start)
        for last in range(MAX_ORDER):
            fits = start + last < end[start]
            start = start[fits]
            keys, gram = np.unique(
                gram[fits] * len(self.vocabulary) + self._tokens[start + last], return_inverse=True
            )
            yield self._tally(keys, gram, sentence[start])

    def _tally(self, keys: Integers, gram: Integers, sentence: Integers) -> Ngrams:
        rows, counts = np.unique(gram * len(self.lengths) + sentence, return_counts=True)
        gram, sentence = np.divmod(rows, len(self.lengths))
        item, in_candidate = self.item[sentence], counts * self.is_candidate[sentence]
        opens_use = _changes(gram) | _changes(item)
        first = np.flatnonzero(opens_use)
        return Ngrams(
            keys=keys,
            row_sentence=sentence,
            row_count=counts,
            row_use=np.cumsum(opens_use) - 1,
            use_gram=gram[first],
            use_item=item[first],
            in_candidate=in_candidate[first],
            in_references=np.maximum.reduceat(counts - in_candidate, first),
        )


def _changes(values: Integers) -> NDArray[np.bool_]:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
