"""Progress of long work. It goes to standard error, so that results can be piped."""

from collections.abc import Iterable
from typing import TypeVar

import rich.progress
from rich.console import Console
from rich.markup import escape

T = TypeVar("T")


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Yield `steps` under a progress bar, which shows in a terminal or a notebook only."""
    console = Console(stderr=True)
    return rich.progress.track(
        steps,
        escape(description),
        total=total,
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    )
