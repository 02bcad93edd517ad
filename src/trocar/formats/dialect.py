"""What another tool's labels mean in this study. Whatever would be a guess is refused."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Literal, NamedTuple

from trocar.dataset import NO_INSTRUMENT, UNFINISHED, Mark, Marks, Point
from trocar.errors import InputError, Remedy
from trocar.formats.frame_facts import FrameFacts
from trocar.formats.spellings import id_key
from trocar.protocol import Protocol
from trocar.protocol.fields import plain_name
from trocar.protocol.instruments import Instrument, Shape

ABSENT, OCCLUDED, VISIBLE = 0, 1, 2
"""The flags of a key point in COCO and YOLO."""

Unannotated = Literal["empty", "unlabelled"]

_NONE = {NO_INSTRUMENT, "noinstrument"}


class NoMark(Enum):
    """Why an annotation gives no mark."""

    SAYS_NONE = auto()
    SWITCHED_OFF = auto()
    IGNORED = auto()
    BOX_ONLY = auto()


class Named(NamedTuple):
    """A class in a file, with the `shape` of one of its labels.

    A class that is declared but labels nothing has `is_used` false.
    """

    name: str
    shape: Shape | None = None
    keypoints: tuple[str, ...] = ()
    is_used: bool = True


class Dialect:
    """Translates one file's labels into the protocol's, with the user's options for it.

    `rename` maps the file's names to the study's, and `ignore` has names to leave out. Both add to
    the protocol's `label_names`, and `instrument.point` names one instrument's key point. A model's
    output is accepted only as `proposals`. With `keeps_boxes`, key points may have a box beside
    them, which they never have in a study. `left_out` and `changed` count what the import drops or
    alters.
    """

    def __init__(
        self,
        protocol: Protocol,
        rename: Mapping[str, str] | None = None,
        ignore: Iterable[str] = (),
        unannotated: Unannotated | None = None,
        *,
        proposals: bool = False,
        keeps_boxes: bool = False,
    ) -> None:
        self.keeps_boxes = keeps_boxes
        self.protocol, self.unannotated, self.proposals = protocol, unannotated, proposals
        self.left_out: Counter[str] = Counter()
        self.changed: Counter[str] = Counter()
        usual, meant = protocol.label_names, set(map(_key, rename or ()))
        ignore = [*ignore, *(name for name in usual.ignore if _key(name) not in meant)]
        rename = {**usual.rename, **(rename or {})}
        self._instruments = {plain_name(n): i for i in protocol.classes for n in (i.name, i.id)}
        self._ignored = set(map(_key, ignore))
        self._renamed = {_key(theirs): _key(ours) for theirs, ours in rename.items()}
        self._ids: dict[tuple[str, tuple[str, ...]], list[str | None]] = {}
        points = {_key(k.id) for i in protocol.classes for k in i.keypoints}
        for theirs, ours in rename.items():
            if _key(ours) not in {*self._instruments, *points, *_NONE}:
                raise InputError(
                    f"'{theirs}' can't be renamed '{ours}', which is no instrument or key point "
                    "in study.toml."
                )

    def knows(self, name: str) -> bool:
        """Whether an object of this name means anything here."""
        return _key(name) in self._ignored or self._meant(name) in {*self._instruments, *_NONE}

    def require(self, classes: Iterable[Named], path: Path) -> None:
        """Refuse a file that uses unknown classes, and list them all in one message."""
        used = {_key(each.name): each.name for each in classes if each.is_used}
        if unknown := [name for name in used.values() if not self.knows(name)]:
            raise self._unknown(unknown, str(path))

    def instrument(self, name: str, where: str) -> Instrument | NoMark:
        """Find an instrument by its id or name, whatever the case, spaces and punctuation."""
        if _key(name) in self._ignored:
            self.left_out[f"Labels '{name}' that were to be ignored"] += 1
            return NoMark.IGNORED
        if instrument := self._instruments.get(self._meant(name)):
            return instrument
        if self._meant(name) in _NONE:
            return NoMark.SAYS_NONE
        raise self._unknown([name], where)

    def with_keypoints(self, name: str, where: str) -> Instrument | None:
        """The instrument of this name, if it is to be read and has key points."""
        found = None if _key(name) in self._ignored else self.instrument(name, where)
        return found if isinstance(found, Instrument) and found.keypoints else None

    def keypoint_ids(self, names: Sequence[str], instrument: Instrument) -> list[str | None]:
        """Our id for each name, if it has one. Numbers count from 1, unless they are 0 to n - 1."""
        if (asked := (instrument.id, tuple(names))) not in self._ids:
            ids = [keypoint.id for keypoint in instrument.keypoints]
            first = 0 if set(map(_key, names)) == set(map(str, range(len(ids)))) else 1
            ours = {_key(name): name for name in ids}
            numbered = {str(number): name for number, name in enumerate(ids, first)}
            self._ids[asked] = [self._keypoint(name, instrument, ours, numbered) for name in names]
        return self._ids[asked]

    def pass_over(self, name: str, instrument: Instrument, where: str) -> None:
        """Refuse a key point that the instrument lacks, or count it if it is to be ignored."""
        if not instrument.keypoints and _key(instrument.id) in self._renamed.values():
            self.left_out[f"Key points of what was renamed '{instrument.id}', which has none"] += 1
            return
        if not self._ignores(name, instrument):
            ids = ", ".join(keypoint.id for keypoint in instrument.keypoints) or "none"
            raise InputError(
                f"{where}: '{instrument.id}' has no key point '{name}'. It has: {ids}.",
                _say_which(name) if instrument.keypoints else _ignore(f"{instrument.id}.{name}"),
            )
        self.left_out[f"Key points '{name}' that were to be ignored"] += 1

    def mark(
        self, instrument: Instrument, points: Sequence[tuple[str, Point | None]], where: str
    ) -> Mark:
        """A mark from the file's whole list of `points`. Extra ones must be unplaced or ignored."""
        found: dict[str, Point | None] = {}
        ids = self.keypoint_ids([name for name, _ in points], instrument)
        for (name, point), ours in zip(points, ids, strict=True):
            if ours and point and found.get(ours):
                raise InputError(
                    f"{where}: two key points stand for '{ours}' of '{instrument.id}'.",
                    _say_which(name),
                )
            if ours:
                found[ours] = point or found.get(ours)
            elif point:
                self.pass_over(name, instrument, where)
        for keypoint in instrument.keypoints:
            if keypoint.id not in found and not self._ignores(keypoint.id, instrument):
                spare = [name for (name, _), ours in zip(points, ids, strict=True) if not ours]
                raise InputError(
                    f"{where}: the file has no key point '{keypoint.id}' for '{instrument.id}'.",
                    _say_which(spare[0])
                    if spare
                    else _ignore(f"{instrument.id}.{keypoint.id}", "Store it as not visible"),
                )
        return Mark(instrument.id, {k.id: found.get(k.id) for k in instrument.keypoints})

    def flagged_mark(
        self,
        instrument: Instrument,
        names: Sequence[str],
        triples: Sequence[Sequence[float]],
        has_box: bool,
        where: str,
    ) -> Mark | NoMark:
        """A mark from x, y and a flag for each name. If every flag is 0, there is no mark."""
        if instrument.keypoints and all(flag == ABSENT for *_, flag in triples):
            was_placed = any(x or y for x, y, _ in triples)
            return NoMark.BOX_ONLY if has_box and not was_placed else NoMark.SWITCHED_OFF
        points = [(x, y) if flag == VISIBLE else None for x, y, flag in triples]
        return self.mark(instrument, list(zip(names, points, strict=True)), where)

    def reference(
        self, found: Collection[Mark | NoMark], facts: FrameFacts, where: str
    ) -> Marks | None:
        """The reference that an image's annotations make. None makes it a frame to annotate."""
        marks = tuple(each for each in found if isinstance(each, Mark))
        if switched_off := sum(each is NoMark.SWITCHED_OFF for each in found):
            self.left_out["Skeletons that are switched off"] += switched_off
        if facts.source == UNFINISHED and not self.proposals:
            self.left_out["Labels that were exported unfinished, and are no references"] += 1
            return None
        if marks and NoMark.SAYS_NONE in found:
            raise InputError(f"{where} is labelled with both an instrument and none. Keep one.")
        if NoMark.BOX_ONLY in found:
            return self._without_keypoints(where)
        if marks or switched_off or NoMark.SAYS_NONE in found or (facts.is_exported and not found):
            return marks
        usual = "unlabelled" if self.proposals else self.protocol.label_names.unannotated
        if (unannotated := self.unannotated or usual) is None:
            raise InputError(
                f"{where} has no {'other ' * bool(found)}annotation, so it may hold no instrument "
                "or may not be annotated yet.",
                Remedy("Call such images 'empty' or 'unlabelled'", argument="unannotated"),
            )
        return () if unannotated == "empty" else None

    def _unknown(self, names: Sequence[str], where: str) -> InputError:
        known = ", ".join(instrument.id for instrument in self.protocol.classes)
        listed = ", ".join(f"'{name}'" for name in names)
        return InputError(
            f"{where}: study.toml has no instrument {listed}. It has: {known}. Add what is missing "
            "there, or map it under [label_names].",
            _say_which(names[0]),
        )

    def _without_keypoints(self, where: str) -> Marks | None:
        if self.unannotated != "unlabelled":
            raise InputError(
                f"{where} has an instrument with only a box, an outline or a tag. A reference "
                "needs its key points, unless study.toml gives it a box or a mask as its shape.",
                Remedy(
                    "Mark them, or add such images as frames to annotate",
                    argument="unannotated",
                    value="unlabelled",
                ),
            )
        self.left_out["Labels of images with an instrument that has no key points marked"] += 1
        return None

    def _meant(self, name: str) -> str:
        ours = self._renamed.get(_key(name), "")
        return ours if ours in self._instruments or ours in _NONE else _key(name)

    def _ignores(self, name: str, instrument: Instrument) -> bool:
        return not self._ignored.isdisjoint(_point_keys(name, instrument))

    def _keypoint(
        self, name: str, instrument: Instrument, ours: dict[str, str], numbered: dict[str, str]
    ) -> str | None:
        if self._ignores(name, instrument):
            return None
        meant = [*(self._renamed.get(key) for key in _point_keys(name, instrument)), _key(name)]
        return next((ours[key] for key in meant if key in ours), numbered.get(_key(name)))


def check_flags(flags: Iterable[float], path: Path) -> None:
    """Refuse flags that would be misread: a model's confidences, or 1 for a visible point."""
    if odd := (used := set(flags)) - {ABSENT, OCCLUDED, VISIBLE}:
        raise InputError(
            f"{path} gives a key point the flag {min(odd):g}, not 0, 1 or 2. If that is a model's "
            "confidence, these are predictions, which can't be references."
        )
    if OCCLUDED in used and VISIBLE not in used:
        raise InputError(
            f"{path} flags all its key points with 1, which means hidden, so none would be kept. "
            "Flag the visible ones with 2."
        )


def unnamed(count: int) -> list[str]:
    """What to call key points that a file does not name, so that the user can rename them."""
    return [f"point{number}" for number in range(1, count + 1)]


def _key(name: str) -> str:
    return plain_name(id_key(name))


def _point_keys(name: str, instrument: Instrument) -> list[str]:
    return [_key(instrument.id) + _key(name), _key(name)]


def _say_which(name: str) -> Remedy:
    return Remedy("Ignore it, or say which it is", argument="rename", value=f"{name}=OURS")


def _ignore(name: str, advice: str = "Leave it out") -> Remedy:
    return Remedy(advice, argument="ignore", value=name)
