"""Which of the crowd's sentences an expert should read before they count.

A sentence can't be graded against a reference, so the rules only raise doubts for an expert to
settle. They suit languages that put spaces between words, and their stop words are English.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

FEWEST_WORDS = 2
LEAST_ON_TOPIC = 0.5
"""The share of a sentence's words that the study must know."""
OTHER_WRITERS = 2
"""The study knows a word that this many others have used."""
STEM_LETTERS = 5

_STOP_WORDS = re.compile(
    r"\w|an|the|and|or|but|so|if|as|at|by|for|from|in|into|of|on|onto|to|with|is|are|was|were|be|"
    r"been|am|do|does|don|has|have|can|cannot|should|will|it|its|this|that|these|those|there|here|"
    r"some|we|you|he|she|they|my|his|her|their|then|now|very|no|not|none|nothing|na|idea|know|sure|"
    r"ok|okay|yes|see|same|skip|test"
)


class Doubt(StrEnum):
    EMPTY = "empty"
    """It has almost no words besides stop words and the words of the question."""
    PASTED = "pasted"
    """The writer has given the very same words for an earlier frame."""
    OFF_TOPIC = "off_topic"


def screen(
    written: Sequence[tuple[object, str]], trusted: Iterable[str], question: str = ""
) -> list[Doubt | None]:
    """The doubt about each (writer, sentence), in the order they were written.

    `trusted` is text that is known to be on the topic, such as the experts' own sentences.

    >>> written = [(1, "Aspirate the cortex."), (1, "aspirate the cortex"), (2, "n/a")]
    >>> doubts = screen([*written, (3, "Lovely weather today")], ["Aspiration of cortex"])
    >>> [doubt and doubt.value for doubt in doubts]
    [None, 'pasted', 'empty', 'off_topic']
    """
    known, asked = {stem for text in trusted for stem in _stems(text)}, _stems(question)
    users = defaultdict(set)
    for writer, sentence in written:
        for stem in _stems(sentence):
            users[stem].add(writer)
    known |= {stem for stem, writers in users.items() if len(writers) > OTHER_WRITERS}
    given: set[tuple[object, ...]] = set()
    doubts: list[Doubt | None] = []
    for writer, sentence in written:
        stems, words = _stems(sentence) - asked, (writer, *_words(sentence))
        if len(stems) < FEWEST_WORDS:
            doubts.append(Doubt.EMPTY)
        elif words in given:
            doubts.append(Doubt.PASTED)
        else:
            doubts.append(
                Doubt.OFF_TOPIC if len(stems & known) < LEAST_ON_TOPIC * len(stems) else None
            )
        given.add(words)
    return doubts


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _stems(text: str) -> set[str]:
    words = (word for word in _words(text) if not _STOP_WORDS.fullmatch(word))
    return {word.removesuffix("s")[:STEM_LETTERS] for word in words}
