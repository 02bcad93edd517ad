"""Each edit by staff carries the version that it saw, so that none undoes another's unseen."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager

from trocar.errors import StaleError
from trocar.study.db.schema.items import Item


def version_of(*state: object) -> str:
    return hashlib.sha256(json.dumps(state, sort_keys=True, default=str).encode()).hexdigest()[:16]


def frame_version(item: Item) -> str:
    """A digest of an item's references, use, draft and explanation. Empty if it has none."""
    references = {name: reference.value for name, reference in item.in_force.items()}
    draft = item.draft and (item.draft.answers, item.draft.use, item.draft.rejected)
    state = references, item.use, draft, item.explanation
    return version_of(*state) if any(state) else ""


@contextmanager
def unless_stale(item: Item, seen: str | None) -> Iterator[None]:
    """Refuse the block's change to a frame that is not as it was `seen`.

    A request that comes twice changes nothing the second time, and so passes.
    """
    before = frame_version(item)
    yield
    if seen not in (None, before) and frame_version(item) != before:
        raise StaleError("This frame")
