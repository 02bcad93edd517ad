"""What a model can be trained on: a study, a caption file, or CholecT50."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from trocar.crowd.consensus import merge_annotations
from trocar.dataset import Mark, Record
from trocar.errors import Action, InputError, Remedy, TrocarError
from trocar.formats.captions import read_captions
from trocar.formats.cholect50 import is_cholect50, read_cholect50, with_labels
from trocar.formats.run import STUDY_SPLIT
from trocar.formats.table import Source
from trocar.protocol import Protocol
from trocar.study.folder import Study
from trocar.study.opening import StudyLike, use_study
from trocar.study.results import splits
from trocar.study.results.outgoing import outgoing, with_images
from trocar.study.review import instructions
from trocar.workflows.prolific_sync import follow_prolific_if_possible

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """Only a study has a `protocol`."""

    records: list[Record]
    protocol: Protocol | None = None

    def split_for(self, asked: str | None) -> str | None:
        """A study's own split is its default, and is what `given` means for it."""
        if self.protocol:
            return STUDY_SPLIT if asked in (None, "given") else asked
        if asked == STUDY_SPLIT:
            raise InputError(f"Only a study has the split '{STUDY_SPLIT}'.")
        return asked

    def described(self) -> list[Record]:
        """The records that have a sentence."""
        if not (records := [record for record in self.records if record.sentences]):
            raise InputError(
                "No image has a sentence. In a study, see [instructions] in study.toml."
            )
        return records


def read_dataset(
    dataset: StudyLike | pd.DataFrame,
    images: str | Path | None = None,
    labels: str | Path | None = None,
    *,
    real_names: bool = False,
) -> Dataset:
    """`labels` is a folder of CholecT50's label files, for the images of a caption file."""
    if isinstance(dataset, pd.DataFrame):
        return _captions(dataset, images, labels)
    if not (path := dataset.folder if isinstance(dataset, Study) else Path(dataset)).is_dir():
        return _captions(path, images, labels)
    if labels:
        raise InputError(
            f"A folder of CholecT50's labels goes with a caption file, and {path} is a folder."
        )
    if images:
        raise InputError(
            f"A folder of images goes with a caption file, and {path} has its own images."
        )
    if is_cholect50(path):
        return Dataset(read_cholect50(path))
    with use_study(dataset) as study:
        protocol, records = study.protocol, records_to_learn(study, real_names=real_names)
        known = [
            r for r in best_tips(records, protocol) if r.sentences or r.phase or r.marks is not None
        ]
        if not known:
            raise InputError(f"No frame of {path} has an instruction, marks or a phase yet.")
        return Dataset(splits.in_parts(study, known), protocol)


def _captions(source: Source, images: str | Path | None, labels: str | Path | None) -> Dataset:
    records = read_captions(source, Path(images) if images else None)
    return Dataset(with_labels(records, Path(labels)) if labels else records)


def records_to_learn(study: Study, *, real_names: bool = False) -> list[Record]:
    """The study's frames that a model may train on. What is left out is logged, by reason."""
    follow_prolific_if_possible(study)
    leaving = outgoing(study, real_names=real_names, frames_only=True)
    for reason, count in leaving.unfinished.items():
        log.warning("Frames whose marks are left out, %s: %d.", reason, count)
    records, left_out = with_images(leaving.records)
    for reason, count in left_out.items():
        log.warning("Frames left out, %s: %d.", reason, count)
    if drafts := len(instructions.waiting(study)):
        remedy = Remedy(
            "Approve them on the expert's page Instructions", Action.APPROVE_INSTRUCTIONS
        )
        log.warning(TrocarError(f"Instructions left out, being drafts: {drafts}.", remedy))
    return records


def best_tips(records: Sequence[Record], protocol: Protocol) -> list[Record]:
    """Make each record's best marks its reference, keeping only the key points that are tips."""
    if any(record.annotations for record in records):
        records = merge_annotations(records, protocol)
    tips = {i.id: [point.id for point in i.keypoints if point.tip] for i in protocol.classes}

    def at_tips(mark: Mark) -> Mark:
        return replace(mark, points={tip: mark.points.get(tip) for tip in tips[mark.instrument]})

    return [
        record
        if record.marks is None
        else replace(record, reference=(*map(at_tips, record.marks),))
        for record in records
    ]
