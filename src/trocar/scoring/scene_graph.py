"""From a dependency parse to the facts that a sentence states."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from trocar.scoring.commands import READER

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

Fact = tuple[str, ...]
"""Lemmas: (object,), (object, attribute) or (subject, relation, object)."""

_QUANTITIES = {"group", "bunch", "couple", "lot", "number", "pair", "crowd", "herd", "set"}
"""In "a group of people", the object is the people, and the group is their attribute."""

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
    if noun.dep_ != "compound":
        yield (name,)
    for modifier in _children(noun, "amod", "compound", "nummod", "nmod"):
        yield name, _lemma(modifier)
    if (quantity := noun.head.head) != noun and _counted(quantity) == noun:
        yield name, _lemma(quantity)
    for owner in filter(_is_object, _children(noun, "poss")):
        yield _lemma(owner), "have", name
    for preposition, target in _prepositions(noun):
        yield name, preposition, _lemma(target)


def _verb_facts(verb: Token) -> Iterator[Fact]:
    action = " ".join([_lemma(verb), *(particle.text for particle in _children(verb, "prt"))])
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


def _subjects(verb: Token) -> list[Token]:
    """Who does it: the verb's own subject, the noun that it describes, or that of its head."""
    if verb.dep_ in {"acl", "relcl"} and not _objects(verb, "nsubj"):
        return [noun for noun in [_counted(verb.head)] if _is_object(noun)]
    if own := _children(verb, "nsubj", "nsubjpass"):
        return [s for s in map(_counted, own) if _is_object(s) or s.text == READER]
    return _subjects(verb.head) if verb.dep_ in {"conj", "advcl", "xcomp"} else []


def _direct_objects(verb: Token) -> list[Token]:
    """In "clip and cut the duct", both verbs have the object."""
    shared = [other for other in verb.conjuncts if other.i == verb.i + 2]
    return [noun for each in (verb, *shared) for noun in _objects(each, "dobj", "dative")]


def _prepositions(head: Token) -> Iterator[tuple[str, Token]]:
    for preposition in _children(head, "prep"):
        for target in _objects(preposition, "pobj"):
            yield preposition.text, target
        for place in filter(_is_place, _children(preposition, "pobj")):
            for rest, target in _prepositions(place):
                yield f"{preposition.text} {place.text} {rest}", target
        for rest, target in _prepositions(preposition):
            yield f"{preposition.text} {rest}", target


def _children(head: Token, *relations: str) -> list[Token]:
    """The dependants of `head` in these relations, with whatever is joined to them by "and"."""
    return [
        word
        for child in head.children
        if child.dep_ in relations
        for word in (child, *child.conjuncts)
    ]


def _objects(head: Token, *relations: str) -> list[Token]:
    return [noun for noun in map(_counted, _children(head, *relations)) if _is_object(noun)]


def _counted(noun: Token) -> Token:
    """For the "group" of "a group of people", the people. For any other word, itself."""
    if _lemma(noun) not in _QUANTITIES:
        return noun
    members = (n for of in noun.rights if of.text == "of" for n in of.rights if n.dep_ == "pobj")
    return next(members, noun)


def _is_object(word: Token) -> bool:
    return word.pos_ in {"NOUN", "PROPN"} and not _is_place(word) and _counted(word) == word


def _is_place(word: Token) -> bool:
    return word.text in _PLACES and word.dep_ == "pobj" and word.head.i == word.i - 1


def _lemma(word: Token) -> str:
    return word.lemma_.lower()
