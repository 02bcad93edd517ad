"""SPICE (Anderson et al. 2016): the F-score of the facts that a candidate and its references state.

The method is the paper's, but the parser is spaCy's and not Stanford's, and imperatives get a
subject. So the figure is near the published kind, and not equal to it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain

from trocar.errors import MissingDependencyError
from trocar.progress import track
from trocar.scoring.imperatives import restate
from trocar.scoring.scene_graph import Fact, facts
from trocar.scoring.statistics import Statistics, Words, averaged
from trocar.scoring.tokenizer import BRACKETS
from trocar.scoring.wordnet import WordNet

MODEL = "en_core_web_sm"

_Meaning = tuple[frozenset[str], ...]
"""A fact in which each word is replaced by the set of its possible meanings."""


class Spice:
    """The metric, with its parser loaded. It parses each distinct sentence once."""

    def __init__(self) -> None:
        try:
            import spacy
        except ImportError:
            raise MissingDependencyError(
                'SPICE needs spaCy. In a clone, run `pip install ".[metrics]"`.'
            ) from None
        if not spacy.util.is_package(MODEL):
            raise MissingDependencyError(
                f"SPICE needs spaCy's English model. Run `python -m spacy download {MODEL}`."
            )
        self._wordnet = WordNet()
        self._meanings = cache(self._wordnet.meanings)
        self._parser = spacy.load(MODEL, exclude=["ner"])
        self._facts: dict[tuple[str, ...], list[Fact]] = {}

    def __call__(
        self, candidates: Sequence[Words], references: Sequence[Sequence[Words]]
    ) -> Statistics:
        parsed = self.parse(chain(candidates, *references))

        def graph(sentences: Sequence[Words]) -> list[_Meaning]:
            return self._merged({fact for words in sentences for fact in parsed[tuple(words)]})

        return averaged(
            [
                _f_score(graph([candidate]), graph(of_item))
                for candidate, of_item in zip(candidates, references, strict=True)
            ]
        )

    def parse(self, sentences: Iterable[Words]) -> Mapping[tuple[str, ...], list[Fact]]:
        """The facts of each of these sentences, and of all that were parsed before."""
        from spacy.tokens import Doc

        def docs(texts: Iterable[Words]) -> Iterable[Doc]:
            """The parser was trained on sentences that end with a full stop."""
            kept = ([word for word in words if word not in BRACKETS.values()] for words in texts)
            return self._parser.pipe(Doc(self._parser.vocab, [*words, "."]) for words in kept)

        new = [words for words in dict.fromkeys(map(tuple, sentences)) if words not in self._facts]
        for words, plain in track(zip(new, docs(new), strict=True), "SPICE", len(new)):
            restated = restate(plain, self._wordnet)
            clauses = docs(restated) if restated else [plain]
            self._facts[words] = [fact for clause in clauses for fact in facts(clause)]
        return self._facts

    def _merged(self, stated: Iterable[Fact]) -> list[_Meaning]:
        """The scene graph of these facts, in which those that say the same thing are one."""
        graph: list[_Meaning] = []
        for fact in sorted(stated):
            meaning = tuple(map(self._meanings, fact))
            for place, known in enumerate(graph):
                if _agree(meaning, known):
                    graph[place] = tuple(a | b for a, b in zip(meaning, known, strict=True))
                    break
            else:
                graph.append(meaning)
        return graph


def _agree(one: _Meaning, other: _Meaning) -> bool:
    return len(one) == len(other) and not any(map(frozenset.isdisjoint, one, other))


def _f_score(candidate: Sequence[_Meaning], reference: Sequence[_Meaning]) -> float:
    right = sum(any(_agree(fact, wanted) for wanted in reference) for fact in candidate)
    return 2 * min(right, len(reference)) / (len(candidate) + len(reference)) if right else 0.0
