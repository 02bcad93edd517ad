"""Writing Markdown, with users' text escaped."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from trocar.formats.files import write_atomically


def write_markdown(path: Path, blocks: Iterable[str]) -> None:
    """Empty blocks are left out."""
    write_atomically(path, ("\n\n".join(filter(None, blocks)) + "\n").encode())


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(text, line))} |" for line in lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {text(item)}" for item in items)


def text(value: object) -> str:
    """The value on one line, with everything escaped that Markdown would take for markup."""
    return re.sub(r"[\\`*\[\]<>|&~]|\b_|_\b", r"\\\g<0>", " ".join(str(value).split()))
