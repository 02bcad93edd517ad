"""What exports say of a frame besides its marks, and an import reads back."""

from pathlib import Path
from types import GenericAlias
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from trocar.dataset import UNFINISHED, Marks, Record, Size, provenance
from trocar.formats.documents import read_json
from trocar.formats.image_finder import SPLITS


class FrameFacts(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    procedure: str | None = None
    phase: str | None = None
    index: int | None = None
    time_s: float | None = None
    split: str | None = None
    source: Any = None

    @property
    def is_exported(self) -> bool:
        """Whether Trocar wrote the entry, which it does only for a frame that has a label."""
        return self.source in ("reference", "consensus", UNFINISHED)

    def record(self, image: Path, size: Size, reference: Marks | None) -> Record:
        where = self.procedure or None, self.phase or None, self.index, self.time_s
        part = SPLITS.get((self.split or "").casefold())
        return Record(image, size, *where, reference=reference, split=part)


def facts_of(record: Record) -> dict[str, object]:
    known = {name: getattr(record, name) for name in FrameFacts.model_fields if name != "source"}
    return {name: value for name, value in known.items() if value is not None} | provenance(record)


F = TypeVar("F", bound=FrameFacts)


def facts_file(path: Path) -> Path:
    """The file that holds the facts, beside an export whose format has no place for them."""
    return path.with_suffix(".frames.json")


def read_facts(path: Path, kind: type[F]) -> dict[str, F]:
    """The facts by the name of the image, which may have been moved to another split."""
    if not facts_file(path).is_file():
        return {}
    listing: Any = GenericAlias(dict, (str, kind))
    return dict(read_json(facts_file(path), listing, "a list of exported frames"))
