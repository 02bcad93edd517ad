"""Penn Treebank tokens as pycocoevalcap makes them, without Java.

Text is put in lower case, clitics are split off, and punctuation is dropped. Brackets stay, as
`-lrb-` and the like: pycocoevalcap means to drop them, but looks for those names in capitals.
Other scripts keep their letters whole, and one that has no spaces is split by character.
"""

import unicodedata

import regex

from trocar.scoring.scripts import space_characters

_PLAIN = str.maketrans(
    {
        "\N{LEFT SINGLE QUOTATION MARK}": "`",
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{LEFT DOUBLE QUOTATION MARK}": '"',
        "\N{RIGHT DOUBLE QUOTATION MARK}": '"',
        "\N{EN DASH}": " -- ",
        "\N{EM DASH}": " -- ",
        "\N{HORIZONTAL ELLIPSIS}": " ... ",
        "\N{SOFT HYPHEN}": "",
        "\N{ZERO WIDTH JOINER}": "",
        "\N{ZERO WIDTH NON-JOINER}": "",
        "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}": "I",
        "¼": " 1/4 ",
        "½": " 1/2 ",
        "¾": " 3/4 ",
    }
)
BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}

_LETTER = r"[\p{L}\p{M}]"
_ALNUM = r"[\p{L}\p{M}\d]"
_TAIL = rf"(?:[-_/]{_ALNUM}+)"
_CLITIC = rf"(?:n't|'(?:s|d|m|re|ve|ll))(?!{_LETTER})"
_ABBREVIATION = (
    "mrs?|ms|drs?|prof|jr|sr|st|mt|ft|ave|blvd|rd|inc|corp|co|ltd|bros|dept|univ|etc|vs|cf|al|"
    "ph\\.d|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
)
_OPENER = "A|An|The|This|That|These|There|Then|It|He|She|They|We|You|In|At|If|When|After|But|Now"

_TOKEN = regex.compile(
    rf"""
      {_LETTER}+?(?={_CLITIC}) | {_CLITIC}                        # are n't, dog 's
    | (?:can(?=not\b) | gon(?=na\b) | wan(?=na\b) | got(?=ta\b))  # can not
    | 'n' | '(?:em|til|\d0s)\b
    | (?:[dlo]'{_LETTER}{{2,}} | ma'am){_TAIL}*                   # o'clock
    | (?:[a-z]\.){{2,}}(?!{_ALNUM}){_TAIL}*                       # b.i.d.
    | (?:{_ABBREVIATION})\.(?!{_LETTER})
    | (?:figs?|nos?)\.(?=\s?\d)
    | [a-z]\.(?!{_LETTER}|\s*$|\s+(?-i:{_OPENER})\s)              # an initial, but not at the end
    | (?-i:[A-Z]+(?:&[A-Z]+)+)                                    # H&E
    | {_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)+              # example.org
    | \d+(?:[.,]\d+)+{_LETTER}*(?:-{_ALNUM}+)+                    # 1.5-inch
    | [-+]?\d*(?:[.,:]\d+)+ | [-+]\d+                             # 1,000.5
    | {_ALNUM}+?(?=n't\b) | {_ALNUM}+{_TAIL}*                     # x-ray, mg/kg
    | [?!]{{2,}} | \*+ | \#+ | _+
    | (?P<dropped>-{{2,}} | \.{{3,}} | [-'"`\p{{Terminal_Punctuation}}])
    | \S
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


def tokenize(text: str) -> list[str]:
    """The words of one caption. Line breaks of any kind count as spaces.

    >>> tokenize("Don't cut the rectus m. (5 mm), take an X-ray.")
    ['do', "n't", 'cut', 'the', 'rectus', 'm.', '-lrb-', '5', 'mm', '-rrb-', 'take', 'an', 'x-ray']
    """
    text = unicodedata.normalize("NFC", text).translate(_PLAIN).replace("&amp;", "&")
    tokens = (found[0] for found in _TOKEN.finditer(space_characters(text)) if not found["dropped"])
    return [BRACKETS.get(token, token.lower()) for token in tokens if token.isprintable()]
