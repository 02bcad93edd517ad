"""Writing a DeepLabCut project: `config.yaml`, and a folder of labelled frames for each procedure.

DeepLabCut has no classes. So a body part is one key point of one instrument, as in `hook-tip`. It
is a multi-animal project only if some frame shows an instrument twice.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import pandas as pd

from trocar.crowd.twins import left_first
from trocar.dataset import Record
from trocar.formats.documents import write_json, write_yaml
from trocar.formats.files import write_atomically
from trocar.formats.skeletons import bones
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument

SCORER = "trocar"


def image_folder(record: Record) -> Path:
    """The folder of a record's image. A procedure's name that is unsafe as a path is hashed."""
    name = record.procedure or "unknown"
    is_plain = name.isascii() and name.replace("-", "").replace("_", "").isalnum()
    return Path("labeled-data", name if is_plain else sha256(name.encode()).hexdigest()[:12])


def write_deeplabcut(path: Path, records: Sequence[Record], protocol: Protocol) -> None:
    """Each image's path must be relative, and in its `image_folder`."""
    parts = [part for each in protocol.classes for part in _parts_of(each)]
    counts = (Counter(m.instrument for m in r.marks or () if m.points) for r in records)
    individuals = [f"individual{n + 1}" for n in range(max(max([1, *c.values()]) for c in counts))]
    columns = pd.MultiIndex.from_product(
        [[SCORER], individuals, parts, ["x", "y"]],
        names=["scorer", "individuals", "bodyparts", "coords"],
    )
    ordered, folders = sorted(records, key=lambda record: record.image.parts), defaultdict(list)
    for record in ordered:
        folders[record.image.parent].append(record)
    for folder, own in folders.items():
        rows = [_cells(record, protocol, individuals) for record in own]
        index = pd.MultiIndex.from_tuples([record.image.parts for record in own])
        table = pd.DataFrame([[r.get(c[1:]) for c in columns] for r in rows], index, columns, float)
        table = table if len(individuals) > 1 else table.droplevel("individuals", axis=1)
        text = table.to_csv(lineterminator="\n")
        write_atomically(path.parent / folder / f"CollectedData_{SCORER}.csv", text.encode())
    places = defaultdict(list)
    for at, record in enumerate(ordered):
        places[record.split or "train"].append(at)
    write_json(path.with_name("split.json"), places, indent=None)
    sizes = {folder.name: own[0].size for folder, own in folders.items()}
    train, val = (len(places.get(part, ())) for part in ("train", "val"))
    share = round(train / (train + val), 2) if train and val else 0.95
    write_yaml(path, _config(protocol, sizes, parts, individuals) | {"TrainingFraction": [share]})


def _parts_of(instrument: Instrument) -> list[str]:
    return [f"{instrument.id}-{keypoint.id}" for keypoint in instrument.keypoints]


def _cells(
    record: Record, protocol: Protocol, individuals: Sequence[str]
) -> dict[tuple[str, ...], float]:
    """A frame's coordinates, counted from the middle of the first pixel as DeepLabCut does.

    DeepLabCut learns each body part separately, so twins are put in a fixed order.
    """
    cells: dict[tuple[str, ...], float] = {}
    so_far = Counter[str]()
    for mark in (mark for mark in record.marks or () if mark.points):
        individual = individuals[so_far[mark.instrument]]
        so_far[mark.instrument] += 1
        for name, source in left_first(mark.points, protocol.instrument(mark.instrument)).items():
            for axis, at in zip("xy", mark.points[source] or (), strict=False):
                cells[individual, f"{mark.instrument}-{name}", axis] = round(max(at - 0.5, 0), 2)
    return cells


def _config(
    protocol: Protocol, sizes: dict[str, tuple[int, int]], parts: list[str], individuals: list[str]
) -> dict[str, object]:
    several = {"individuals": individuals, "multianimalbodyparts": parts, "uniquebodyparts": []}
    skeleton = [
        [_parts_of(each)[at] for at in bone] for each in protocol.classes for bone in bones(each)
    ]
    return {
        "Task": "instruments",
        "scorer": SCORER,
        "date": "Jan1",
        "project_path": ".",
        "engine": "pytorch",
        "multianimalproject": len(individuals) > 1,
        "identity": False,
        "video_sets": {
            f"videos/{n}.mp4": {"crop": f"0, {w}, 0, {h}"} for n, (w, h) in sizes.items()
        },
        **(several | {"bodyparts": "MULTI!"} if len(individuals) > 1 else {"bodyparts": parts}),
        "skeleton": skeleton,
        "iteration": 0,
        "default_net_type": "resnet_50",
        "default_augmenter": "default",
        "snapshotindex": -1,
        "detector_snapshotindex": -1,
        "batch_size": 8,
        "pcutoff": 0.6,
        "dotsize": 6,
        "alphavalue": 0.7,
        "colormap": "rainbow",
        "skeleton_color": "black",
        "cropping": False,
    }
