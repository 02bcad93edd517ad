"""Writing systems. Chinese, Japanese, Thai and their like put no space between words."""

import regex

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Line_Break=Complex_Context}]"

_CHARACTER = regex.compile(rf"{UNSPACED}\p{{M}}*")
_GAP = regex.compile(rf"(?<={UNSPACED}\p{{M}}*) (?={UNSPACED})")


def space_characters(text: str) -> str:
    """Put spaces around each character, with its combining marks, of a script that has none.

    >>> space_characters("用hook分离").split()
    ['用', 'hook', '分', '离']
    """
    return text if text.isascii() else str(_CHARACTER.sub(r" \g<0> ", text))


def join_characters(text: str) -> str:
    """Remove those spaces again, for people to read.

    >>> join_characters("用 hook 分 离")
    '用 hook 分离'
    """
    return str(_GAP.sub("", text))


def is_mostly_latin(text: str) -> bool:
    return 2 * len(regex.findall(r"\p{Latin}", text)) >= sum(map(str.isalpha, text))
