"""Names of procedures as people type them into a file. Two spellings must not make two."""

import re
import unicodedata
from collections.abc import Iterable

from trocar.dataset import procedure_key


def spelling_key(name: str) -> str:
    """`procedure_key`, which here also passes over spacing, leading zeros and wide letters.

    >>> spelling_key("VID 68") == spelling_key("vid_068")
    True
    >>> spelling_key("1-11") == spelling_key("11-1")
    False
    """
    folded = procedure_key(unicodedata.normalize("NFKC", name))
    numbered = re.sub(r"(\d+)(?:\.0$)?", lambda number: f"<{number[1].lstrip('0')}>", folded)
    return re.sub(r"[\s_\-\u200b-\u2015\ufeff]", "", numbered)


def in_one_spelling(names: Iterable[str | None]) -> list[str | None]:
    """Each name as its procedure was first spelt. A blank one is None."""
    first: dict[str, str] = {}
    stripped = ((name or "").strip() for name in names)
    return [first.setdefault(spelling_key(name), name) if name else None for name in stripped]
