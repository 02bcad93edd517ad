"""A first `study.toml` for a data set: a class for each of its names, with its shape."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import tomlkit

from trocar.dataset import NO_INSTRUMENT
from trocar.errors import InputError
from trocar.formats.dialect import Named
from trocar.protocol.fields import plain_name
from trocar.protocol.instruments import IGNORE

MOST_ID_LETTERS = 36

_HEAD = '''\
# Written from a data set's classes. Edit anything here, and then apply it.
# The manual's page on the protocol has every setting.

format = 1
title = {title}

[consent]
text = """
Replace this with the text that your ethics board approved. It should say what workers will see, \\
what is stored about them, and that they can stop at any time.
"""

[pay]
assignment_cents = 0   # a paid study needs budget_cents too
first_bonus_cents = 0

[words]
instrument = "object"

[assistance]
enabled = false  # with true, SAM 2 turns a click into a mask

[label_names]
unannotated = "unlabelled"  # or "empty", if an image with no annotation is known to show nothing
rename = {{}}  # such as {{ "Hook 2" = "hook" }}, for another data set's names

# Give each class a description for workers. Anatomy may be moved to [[structures]].
'''


def first_protocol(classes: Iterable[Named], path: Path) -> str:
    by_name: dict[str, list[Named]] = defaultdict(list)
    for each in classes:
        by_name[plain_name(each.name)].append(each)
    for meaningless in ("", NO_INSTRUMENT, "noinstrument"):
        by_name.pop(meaningless, None)
    if not any(each.is_used for each in by_name.get("background", ())):
        by_name.pop("background", None)
    shapes = Counter(filter(None, map(_shape, by_name.values())))
    if not shapes:
        raise InputError(
            f"{path} has no key points, boxes or masks. To label whole frames, start from the "
            "preset 'blank', and ask a question."
        )
    usual = max(("mask", "box"), key=shapes.__getitem__) if {*shapes} - {"keypoints"} else None
    ids = _ids([own[0].name for own in by_name.values()], "class")
    tables = [_table(name, own, usual) for name, own in zip(ids, by_name.values(), strict=True)]
    title = tomlkit.string(path.resolve().stem).as_string()
    return _HEAD.format(title=title) + tomlkit.dumps({"instruments": tables})


def _shape(labels: Sequence[Named]) -> str | None:
    """A class's shape. Key points and boxes are preferred, since they can keep a mask too."""
    return next(
        (s for s in ("keypoints", "box", "mask") if any(n.shape == s for n in labels)), None
    )


def _table(class_id: str, labels: Sequence[Named], usual_shape: str | None) -> dict[str, object]:
    is_used = any(each.is_used for each in labels)
    table: dict[str, object] = {"id": class_id, "name": labels[0].name, "description": ""}
    if (shape := _shape(labels) or (None if is_used else usual_shape)) in ("box", "mask"):
        table["shape"] = shape
    if not is_used or class_id == IGNORE:
        table["taught"] = False
    if names := [*dict.fromkeys(name for each in labels for name in each.keypoints)]:
        pairs = zip(_ids(names, "point"), names, strict=True)
        table["keypoints"] = [{"id": point, "description": name or point} for point, name in pairs]
    return table


def _ids(names: Sequence[str], noun: str) -> list[str]:
    """
    >>> _ids(["Lens Injector", "Крючок", "3 mm port", "Pinça"], "class")
    ['lens_injector', 'class_2', 'class_3_mm_port', 'pinca']
    """
    ids: list[str] = []
    for number, name in enumerate(names, start=1):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        words = "_".join(re.findall("[a-z0-9]+", letters)) or str(number)
        own = (words if words[0].isalpha() else f"{noun}_{words}")[:MOST_ID_LETTERS]
        ids.append(f"{own}_{number}" if plain_name(own) in map(plain_name, ids) else own)
    return ids
