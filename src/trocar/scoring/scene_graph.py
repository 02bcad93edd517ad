"""From a dependency parse to the facts that a sentence states."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from trocar.scoring.imperatives import READER

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

Fact = tuple[str, ...]
"""Lemmas: (object,), (object, attribute) or (subject, relation, object)."""

_PLACES = {"front", "top"}
"""In "in front of a wall", the front is a part of the preposition."""


def facts(sentence: Doc) -> Iterator[Fact]:
    for word in sentence:
        if _is_object(word):
            yield from _noun_facts(word)
        elif word.pos_ in {"VERB", "AUX"} and word.dep_ not in {"amod", "aux", "auxpass"}:
            yield from _verb_facts(word)


def _noun_facts(noun: Token) -> Iterator[Fact]:
    name = _lemma(noun)
    if not any(word.dep_ in {"compound", "amod"} for word in (noun, *noun.conjuncts)):
        yield (name,)
    for modifier in _children(noun, "amod", "compound", "nummod", "nmod"):
        yield name, _lemma(modifier)
    for owner in _owners(noun):
        yield _lemma(owner), "have", name
    for preposition, target in _prepositions(noun):
        yield name, preposition, _lemma(target)


def _verb_facts(verb: Token) -> Iterator[Fact]:
    action = _action(verb)
    links = [(action, target) for target in _direct_objects(verb)]
    links += [(f"{action} {word}".removeprefix("be "), t) for word, t in _prepositions(verb)]
    for subject in map(_lemma, _subjects(verb)):
        for relation, target in links:
            yield subject, relation, _lemma(target)
        for quality in _children(verb, "acomp"):
            yield subject, _lemma(quality)
        if not links and action != "be":
            yield subject, action
    for agent in (noun for by in _children(verb, "agent") for noun in _objects(by, "pobj")):
        for patient in _objects(verb, "nsubjpass"):
            yield _lemma(agent), action, _lemma(patient)


def _action(verb: Token) -> str:
    """The verb with its particle, and with "not": "do not cut" must not match "cut"."""
    negation = ["not"] if _children(verb, "neg") else []
    return " ".join([*negation, _lemma(verb), *(word.text for word in _children(verb, "prt"))])


def _owners(noun: Token) -> list[Token]:
    """The noun's possessors. "Its" and "her" are taken to mean the sentence's first subject."""
    if any(word.tag_ == "PRP$" for word in noun.lefts):
        earlier = noun.doc[: noun.i]
        return [word for word in earlier if _is_object(word) and word.dep_ in {"nsubj", "ROOT"}][:1]
    return _objects(noun, "poss")


def _subjects(verb: Token) -> list[Token]:
    """Who does it: the verb's own subject, the noun that it describes, or that of its head."""
    if verb.dep_ in {"acl", "relcl"} and not _objects(verb, "nsubj"):
        return [verb.head] if _is_object(verb.head) else []
    if own := _children(verb, "nsubj", "nsubjpass"):
        return [word for word in own if _is_object(word) or word.text == READER]
    return _subjects(verb.head) if verb.dep_ in {"conj", "advcl", "xcomp"} else []


def _direct_objects(verb: Token) -> list[Token]:
    """The verb's objects, including those in "clip and cut the duct" and "keep the field dry"."""
    shared = [other for other in verb.conjuncts if other.i == verb.i + 2]
    states = [word for word in _children(verb, "ccomp") if word.pos_ == "ADJ"]
    nouns = [noun for each in (verb, *shared) for noun in _objects(each, "dobj", "dative")]
    return nouns + [noun for state in states for noun in _objects(state, "nsubj")]


def _prepositions(head: Token) -> Iterator[tuple[str, Token]]:
    own = [word for word in _children(head, "prep") if not _names_tool(word)]
    tools = [word for noun in _children(head, "dobj") for word in noun.rights if _names_tool(word)]
    for preposition in own + tools:
        for target in _objects(preposition, "pobj"):
            yield preposition.text, target
        for place in filter(_is_place, _children(preposition, "pobj")):
            for rest, target in _prepositions(place):
                yield f"{preposition.text} {place.text} {rest}", target
    for first in _children(head, "prep", "advmod"):  # "out of", "next to"
        for rest, target in _prepositions(first):
            yield f"{first.text} {rest}", target


def _names_tool(word: Token) -> bool:
    """Whether this "with" belongs to a command's verb, although the parser gave it to the object.

    In "cut the duct with scissors", the parser may take the scissors to be the duct's.
    """
    return word.text == "with" and word.head.dep_ == "dobj" and word.doc[0].text == READER


def _children(head: Token, *relations: str) -> list[Token]:
    """The dependants of `head` in these relations, with whatever is joined to them by "and"."""
    return [
        word
        for child in head.children
        if child.dep_ in relations
        for word in (child, *child.conjuncts)
    ]


def _objects(head: Token, *relations: str) -> list[Token]:
    return list(filter(_is_object, _children(head, *relations)))


def _is_object(word: Token) -> bool:
    return word.pos_ in {"NOUN", "PROPN"} and not _is_place(word)


def _is_place(word: Token) -> bool:
    return word.text in _PLACES and word.dep_ == "pobj" and word.head.i == word.i - 1


def _lemma(word: Token) -> str:
    return word.lemma_.lower()
