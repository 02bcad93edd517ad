"""What COCO, CVAT and YOLO exports say of a frame besides its marks, and an import reads back."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from trocar.dataset import UNFINISHED, Marks, Record, Size, provenance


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
        procedure, phase = self.procedure or None, self.phase or None
        return Record(image, size, procedure, phase, self.index, self.time_s, reference=reference)


def facts_of(record: Record) -> dict[str, object]:
    known = {name: getattr(record, name) for name in FrameFacts.model_fields if name != "source"}
    return {name: value for name, value in known.items() if value is not None} | provenance(record)
