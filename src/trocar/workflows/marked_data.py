"""The marks that a model can learn to find: a study's, or those of a file of labels."""

import logging
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from trocar.crowd.consensus import merge_annotations
from trocar.dataset import Mark, Marks, Record
from trocar.errors import InputError
from trocar.formats.coco_file import read_coco_file
from trocar.formats.coco_import import read_coco
from trocar.formats.dialect import Dialect
from trocar.formats.first_protocol import first_protocol
from trocar.formats.images import check_size, open_image
from trocar.formats.label_files import LabelFile, label_file
from trocar.formats.video_frames import as_images
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.fields import plain_name
from trocar.protocol.instruments import IGNORE, Instrument, Keypoint
from trocar.study.folder import PROTOCOL_FILE, Study
from trocar.study.opening import StudyLike, use_study
from trocar.study.results import splits
from trocar.study.results.derived import derived_by_image, with_derived_masks
from trocar.workflows.datasets import Dataset, records_to_learn

_ANY = Instrument(
    id="instrument", name="instrument", keypoints=(Keypoint(id="tip", description="tip"),)
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MarkedData:
    """`protocol` has the classes. Only a file has `category_ids`, which are by class id."""

    records: list[Record]
    protocol: Protocol
    category_ids: dict[str, int] | None = None

    def split_for(self, asked: str | None) -> str | None:
        return Dataset([], self.protocol if self.category_ids is None else None).split_for(asked)

    def as_tips(self) -> "MarkedData":
        """Merge all instruments into one class with one tip, which is None if it has no tip."""
        tips = {
            i.id: [k.id for k in i.keypoints if k.tip or k.id == "tip"]
            for i in self.protocol.instruments
        }
        if not any(tips.values()):
            raise InputError("No instrument has a key point that is a tip, or is called 'tip'.")

        def at_tips(marks: Marks) -> Iterator[Mark]:
            for mark in marks:
                points = [
                    p for name in tips.get(mark.instrument, ()) if (p := mark.points.get(name))
                ]
                if mark.instrument == IGNORE:
                    yield mark
                elif points or tips.get(mark.instrument) == []:
                    yield Mark(
                        _ANY.id, {"tip": tuple(np.mean(points, 0).tolist()) if points else None}
                    )

        records = [
            r if r.marks is None else replace(r, reference=(*at_tips(r.marks),))
            for r in self.records
        ]
        ignored = tuple(each for each in self.protocol.classes if each.id == IGNORE)
        protocol = self.protocol.model_copy(update={"instruments": (_ANY,), "structures": ignored})
        return MarkedData(records, protocol, None if self.category_ids is None else {})


@contextmanager
def marked_data(
    source: StudyLike, images: Path | None, *, real_names: bool = False, keep_in: Path | None = None
) -> Iterator[MarkedData]:
    """Frames that are cut from a video are deleted after the block, unless `keep_in` is given."""
    if isinstance(source, Study) or Path(source, PROTOCOL_FILE).exists():
        if images:
            raise InputError(
                "A folder of images goes with a file of labels, and a study has its own."
            )
        with use_study(source) as study:
            found = _of_study(study, real_names)
        yield found
        return
    if not (path := Path(source)).exists():
        raise InputError(f"{path} does not exist.")
    if (file := label_file(path, images)) is None:
        raise InputError(f"{path} is no study, and no data set in COCO or another format of marks.")
    protocol = Protocol.model_validate(tomllib.loads(first_protocol(file.classes(), path)))
    dialect = Dialect(protocol, unannotated="empty", keeps_boxes=True)
    with as_images(file.read(dialect, images), keep_in) as records:
        for record in track(records, "Checking images"):
            check_size(record, open_image(record.image).size)
        for what, count in (dialect.left_out + dialect.changed).items():
            log.info("%s: %d.", what, count)
        yield MarkedData(records, protocol, _category_ids(file, protocol))


def _of_study(study: Study, real_names: bool) -> MarkedData:
    if not (protocol := study.protocol).classes:
        raise InputError(f"{study.folder} has no instruments or structures to find.")
    merged = merge_annotations(records_to_learn(study, real_names=real_names), protocol)
    labelled = [record for record in merged if record.marks is not None]
    records, _ = with_derived_masks(labelled, derived_by_image(study), protocol)
    return MarkedData(splits.in_parts(study, records), protocol)


def _category_ids(file: LabelFile, protocol: Protocol) -> dict[str, int]:
    """A COCO file's own, so that a model's results can be set beside it."""
    categories = read_coco_file(file.path).categories if file.reader is read_coco else []
    ids = {plain_name(each.name): int(each.id) for each in categories if each.id.isdecimal()}
    return {c.id: ids[plain_name(c.name)] for c in protocol.classes if plain_name(c.name) in ids}
