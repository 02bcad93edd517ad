"""What an export says of the shapes that it could not write as they are."""

from collections import Counter
from collections.abc import Mapping, Sequence

from trocar.dataset import Record
from trocar.formats.layouts import Layout, parts_of
from trocar.formats.png_masks import covered_pixels
from trocar.protocol import Protocol
from trocar.study.enums import MaskState


def shape_notes(
    records: Sequence[Record], protocol: Protocol, layout: Layout, derived: Mapping[MaskState, int]
) -> list[str]:
    parts = Counter(part for r in records for mark in r.marks or () for part in parts_of(mark))
    counts = {
        f"{part.capitalize()} left out, which {layout.format} '{layout.variant}' can't hold": count
        for part, count in parts.items()
        if part not in layout.keeps
    }
    if "masks" in layout.keeps:
        waiting = derived.get(MaskState.DOUBTFUL, 0)
        counts["Derived masks left out, which wait on the expert's page Masks"] = waiting
    if layout.format == "png":
        counts["Pixels covered by a smaller mask of another class"] = covered_pixels(
            records, protocol
        )
        counts["Frames in which marks of one class became one mask"] = sum(
            len({mark.instrument for mark in r.marks or ()}) < len(r.marks or ()) for r in records
        )
    return [f"{what}: {count}." for what, count in counts.items() if count]


def yolo_notes(chosen: Sequence[Record]) -> list[str]:
    parts = {record.split or "train" for record in chosen}
    return [
        f"data.yaml names no images for {part}, since no exported procedure is in that part. "
        f"Ultralytics needs some to train: name your own under '{part}'."
        for part in ("train", "val")
        if part not in parts
    ]
