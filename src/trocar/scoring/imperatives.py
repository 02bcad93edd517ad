"""Rewording the sentences in which a parser that was trained on prose takes the verb for a noun.

It reads "irrigate wound with saline" as a kind of wound, but it reads "you should irrigate wound
with saline" correctly.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from trocar.scoring.wordnet import WordNet

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

READER = "you"
"""The subject of every command."""

_DETERMINERS = {"a", "an", "the", "all", "any", "both", "each", "it", "them", "your"}


def restate(sentence: Doc, wordnet: WordNet) -> list[list[str]]:
    """The clauses to parse in place of `sentence`, or none if its parse can stand.

    `sentence` ends with a full stop, and the clauses don't.
    """
    return _as_commands(sentence, wordnet) or _with_verb_set_apart(sentence)


def _with_verb_set_apart(sentence: Doc) -> list[list[str]]:
    """Break up "a vessel bleeds" or "smoke rising", where they were read as compound nouns."""
    for word in sentence[1:]:
        before = word.nbor(-1)
        if word.dep_ == "ROOT" and before.dep_ == "compound" and before.head == word:
            disagrees = word.tag_ == "NNS" and any(t.text in {"a", "an"} for t in word.lefts)
            if disagrees or before.tag_ == "NNS" or word.text.endswith("ing"):
                words = [token.text for token in sentence[:-1]]
                link = "is" if word.text.endswith("ing") else "often"
                return [[*words[: word.i], link, *words[word.i :]]]
    return []


def _as_commands(sentence: Doc, wordnet: WordNet) -> list[list[str]]:
    """Each clause of an imperative, with its subject."""
    words = list(sentence[:-1])
    while words and _leads_in(words[0], wordnet):
        del words[0]
    if not words or not _opens_command(words[0], wordnet):
        return []
    clauses: list[list[str]] = [[]]
    for word in words:
        # "clip and cut the duct" stays whole, so that its verbs share their object.
        if len(clauses[-1]) > 2 and _opens_clause(word, wordnet):
            while clauses[-1][-1] in {"and", "then"}:
                clauses[-1].pop()
            clauses.append([])
        clauses[-1].append(word.text)
    return [[READER, "should", *clause] for clause in clauses]


def _leads_in(word: Token, wordnet: WordNet) -> bool:
    """Whether this word only introduces a command, as "gently" or "next" does."""
    is_adverb = word.pos_ in {"ADV", "INTJ"} and not wordnet.senses(word.text, "verb")
    return word.text in {"please", "then", "next", "now"} or (is_adverb and word.text != "there")


def _opens_command(word: Token, wordnet: WordNet) -> bool:
    if not wordnet.senses(word.text, "verb"):
        # WordNet lacks many surgical verbs: "hydrodissect the nucleus".
        return not word.is_stop and not word.text.endswith("ing") and _has_object(word)
    if _has_object(word) or not wordnet.senses(word.text, "noun"):
        return True
    has_subject = any(token.dep_.startswith("nsubj") for token in word.doc)
    before_noun = any(t.pos_ in {"NOUN", "PROPN", "ADJ"} for t in word.doc[word.i + 1 : word.i + 2])
    is_adjective = len(wordnet.senses(word.text, "adj")) >= len(wordnet.senses(word.text, "verb"))
    return not has_subject and not is_adjective and (before_noun or _is_verb(word, wordnet))


def _opens_clause(word: Token, wordnet: WordNet) -> bool:
    before = word.nbor(-1).text
    if before == "then":
        return bool(wordnet.senses(word.text, "verb"))
    return before == "and" and _is_verb(word, wordnet)


def _is_verb(word: Token, wordnet: WordNet) -> bool:
    """Whether an object follows this word as it would a verb, or most of its senses are verbs."""
    others = wordnet.senses(word.text, "noun") + wordnet.senses(word.text, "adj")
    verbs = wordnet.senses(word.text, "verb")
    return len(verbs) > len(others) or (bool(verbs) and _has_object(word))


def _has_object(word: Token) -> bool:
    """Whether a determiner follows, either directly or as in "clip and cut the duct"."""
    after = [token.text for token in word.doc[word.i + 1 : word.i + 4]]
    return not _DETERMINERS.isdisjoint(after[2:] if after[:1] == ["and"] else after[:1])
