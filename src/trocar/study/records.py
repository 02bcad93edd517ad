"""A study's results as plain records, for reports, exports and training."""

from collections import defaultdict

from sqlalchemy import select

from trocar import dataset
from trocar.study.catalogue import list_frames
from trocar.study.folder import Study
from trocar.study.schema.frames import Frame
from trocar.study.schema.people import Person
from trocar.study.schema.work import Annotation


def read_records(study: Study) -> list[dataset.Record]:
    """Every frame, with the annotations that count. Workers appear under their pseudonyms."""
    annotations: dict[int, list[dataset.Annotation]] = defaultdict(list)
    sentences: dict[int, list[str]] = defaultdict(list)
    counted = (
        select(Annotation.frame_id, Annotation.worker_id, Annotation.marks, Annotation.instruction)
        .where(Annotation.counted_at.is_not(None))
        .order_by(Annotation.counted_at, Annotation.id)
    )
    with study.db.reading() as session:
        pseudonyms = {person.id: person.pseudonym for person in session.scalars(select(Person))}
        for frame_id, worker_id, marks, instruction in session.execute(counted):
            if marks is not None:
                annotations[frame_id].append(dataset.Annotation(pseudonyms[worker_id], marks))
            if instruction:
                sentences[frame_id].append(instruction)
    return [
        dataset.Record(
            image=study.image_path(frame),
            size=frame.size,
            procedure=frame.procedure.name if frame.procedure else None,
            phase=frame.phase,
            index=frame.source_index,
            time_s=frame.time_s,
            annotations=tuple(annotations[frame.id]),
            reference=frame.reference,
            sentences=(
                *(answer.instruction for answer in frame.references if answer.instruction),
                *sentences[frame.id],
            ),
            placement=_placement(frame),
        )
        for frame in list_frames(study)
    ]


def _placement(frame: Frame) -> dataset.Placement | None:
    if frame.source_size is None or frame.to_source is None:
        return None
    width, height = frame.source_size
    return dataset.Placement((width, height), tuple(frame.to_source))
