"""The paper's text preprocessing. Training and scoring both go through `Normaliser`."""

import re
import unicodedata
from collections.abc import Iterable

import regex

from trocar.models.instruct.recipe import Text
from trocar.scoring.scripts import space_characters

CONTRACTIONS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "shan't": "shall not",
    "let's": "let us",
    **{f"{word}'s": f"{word} is" for word in ("it", "that", "there", "here", "what", "he", "she")},
}
ENDINGS = {
    "n't": " not",
    "'re": " are",
    "'ve": " have",
    "'ll": " will",
    "'m": " am",
    "'d": " would",
    "'s": "",
}
ABBREVIATIONS = {
    "a.": "artery",
    "m.": "muscle",
    "n.": "nerve",
    "v.": "vein",
    "lig.": "ligament",
    "ant.": "anterior",
    "post.": "posterior",
    "sup.": "superior",
    "inf.": "inferior",
    "lat.": "lateral",
    "med.": "medial",
    "approx.": "approximately",
    "e.g.": "for example",
    "i.e.": "that is",
    "i.v.": "intravenous",
    "w/": "with",
    "w/o": "without",
    "&": "and",
    "cbd": "common bile duct",
    "iol": "intraocular lens",
    "ivc": "inferior vena cava",
    "svc": "superior vena cava",
}

_ENDING = re.compile(rf"(?<=\w)({'|'.join(ENDINGS)})\b")
_TOKEN = regex.compile(
    r"""
      (?P<word>\p{L}[\p{L}\p{M}\d\p{Join_Control}]*)
    | (?:(?<!\S)-)? (?:(?<![\w.])\.)? \d+ (?:[.,/:^-]\d+)*        # -2, .5, 3-0, 1:1000
    | (?<=\d\ ?)[%°] | (?<=\d\ )-(?=\ \d)                         # 0.9%, 45°, 2 - 3
    | [<>≤≥=±~+\u00d7]+(?=\ ?\.?\d)                               # <5, +2
    """,
    regex.VERBOSE,
)
_PLAIN = str.maketrans(
    {
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}": "i",
        "\N{SOFT HYPHEN}": "",
        "\N{FRACTION SLASH}": "/",
        "\N{EN DASH}": "-",
        "\N{MINUS SIGN}": "-",
    }
)


class Normaliser:
    """Lower case, expand, and drop punctuation. The paper drops numbers too, and so their signs.

    >>> Normaliser(Text())("Don't cut the rectus m. (5 mm) on X-ray")
    'do not cut the rectus muscle mm on x ray'
    """

    def __init__(self, settings: Text) -> None:
        own = {_fold(short): _fold(long) for short, long in settings.abbreviations.items() if short}
        self._expansions = CONTRACTIONS | ABBREVIATIONS | own
        self._keep_numbers = settings.keep_numbers
        # Longest first, so that "w/o" is not read as "w/". A letter after a number is a unit.
        shorts = "|".join(map(re.escape, sorted(self._expansions, key=len, reverse=True)))
        self._short = re.compile(rf"(?<![\w.'-])(?!(?<=\d )[a-z]\.)({shorts})(?!\w)")

    def __call__(self, sentence: str) -> str:
        text = self._short.sub(lambda found: f" {self._expansions[found[0]]} ", _fold(sentence))
        text = space_characters(_ENDING.sub(lambda found: ENDINGS[found[0]], text))
        tokens = _TOKEN.finditer(text)
        return " ".join(token[0] for token in tokens if self._keep_numbers or token["word"])


def common_normaliser(texts: Iterable[Text]) -> Normaliser:
    """It leaves of a sentence what all of these settings leave."""
    settings = list(texts)
    return Normaliser(
        Text(
            keep_numbers=all(each.keep_numbers for each in settings),
            abbreviations={k: v for each in settings for k, v in each.abbreviations.items()},
        )
    )


def _fold(text: str) -> str:
    """A power or a fraction is set off first, or 10² would become 102, and 1½ would be 11/2."""
    text = re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹])", "^", re.sub("(?=[¼-¾⅐-⅞])", " ", text))
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).lower()
