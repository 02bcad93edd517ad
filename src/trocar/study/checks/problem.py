"""What a check finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from trocar.errors import Action, Remedy

Part = Literal["database", "quotas", "ledger", "files"]
MOST_NAMED = 3

REPAIR = Remedy("Repair that", Action.REPAIR_STUDY)
RESTORE = Remedy("Restore the study from a backup")


@dataclass(frozen=True)
class Problem:
    """One finding. `subjects` lists the files, rows or people that it is about, if any."""

    part: Part
    what: str
    remedy: Remedy | None = None
    subjects: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """
        >>> Problem("files", "Lost frames", subjects=tuple("abcd")).text
        'Lost frames: 4 (a, b, c, ...).'
        """
        if not self.subjects:
            return self.what
        named = [*self.subjects[:MOST_NAMED], *["..."] * (len(self.subjects) > MOST_NAMED)]
        return f"{self.what}: {len(self.subjects):,} ({', '.join(named)})."


def problems_with(subjects: Sequence[str], part: Part, what: str, remedy: Remedy) -> list[Problem]:
    """A list with one problem for all these subjects, or an empty list if there are none."""
    return [Problem(part, what, remedy, tuple(subjects))] if subjects else []
