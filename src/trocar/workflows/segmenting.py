"""Turning key points and boxes into masks, in a study or in a COCO file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from trocar.crowd.consensus import merge_annotations
from trocar.crowd.shapes.overlap import extent
from trocar.dataset import Answers, Mark, Point, Record, Size
from trocar.errors import InputError, Remedy
from trocar.formats.coco_prompts import PromptFile
from trocar.formats.images import check_size, read_image
from trocar.formats.outputs import Output
from trocar.formats.video_frames import as_images
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.protocol.sections import SAM
from trocar.study.enums import MaskState
from trocar.study.folder import Study
from trocar.study.media.frames import list_frames
from trocar.study.opening import StudyLike, use_study
from trocar.study.results.derived import ByImage, derived_by_image, own_masks
from trocar.study.results.outgoing import outgoing
from trocar.study.review import derived_masks
from trocar.study.review.derived_masks import Basis


@dataclass(frozen=True)
class Segmented:
    """Of all the `masks` that are derived, `new` were made now, and `doubtful` wait for a person.

    `path` is the file that was written, if the marks came from one.
    """

    masks: int
    new: int
    doubtful: int
    path: Path | None = None


def segment_marks(
    source: StudyLike,
    output: str | Path | None = None,
    *,
    images: str | Path | None = None,
    model: str | None = None,
) -> Segmented:
    """Derive a mask from each box, and from each instrument's key points.

    For a study, it uses each frame's reference or finished consensus, and skips marks that have a
    mask. Doubtful masks wait on the expert's page Masks. For a COCO file, whose images are in
    `images`, it writes a copy with the masks to `output`. `model` is a SAM 2 checkpoint.
    """
    if not isinstance(source, Study) and not Path(source).is_dir():
        if output is None:
            raise InputError(
                "The masks need a file to go to.", Remedy("Name it", argument="output")
            )
        return _segment_file(
            Path(source), Path(output), Path(images) if images else None, model or SAM
        )
    if output or images:
        raise InputError("A study keeps its own images and masks. Export it to get them.")
    with use_study(source) as study:
        return _segment_study(study, model or study.protocol.assistance.model)


def embed_frames(study: StudyLike) -> int:
    """Compute ahead what assistance needs, for as many frames as its cache holds. Gives how many.

    Those that workers are trained and graded on come first, and then those with no reference.
    """
    from trocar.models.segment.embeddings import EmbeddingCache
    from trocar.models.segment.sam import Sam

    with use_study(study) as opened:
        settings, every = opened.protocol.assistance, list_frames(opened)
    wanted = [f for f in every if not f.video and (f.use or MARKS not in f.in_force)]
    if not (images := [f.image for f in sorted(wanted, key=lambda frame: frame.use is None)]):
        return 0
    cache = EmbeddingCache(Sam(settings.model), settings.cache_gb)
    images = images[: cache.room_for(cache.get(images[0]))]
    for image in track(images, "Preparing frames"):
        if image.is_file():  # Else it has been hidden meanwhile.
            cache.get(image)
    return len(images)


def _segment_study(study: Study, model: str) -> Segmented:
    from trocar.models.segment.deriving import derive
    from trocar.models.segment.embeddings import EmbeddingCache
    from trocar.models.segment.sam import Sam

    study.db.require_writable()
    protocol, new = study.protocol, 0
    shown = [r for r in outgoing(study, gold=True, frames_only=True).records if not r.withheld]
    records = merge_annotations(shown, protocol)
    if not any(_can_prompt(mark) for record in records for mark in record.marks or ()):
        raise InputError("No cleared frame has a finished box or key points that lack a mask.")
    derived_masks.drop_outdated(study)
    if to_do := [*_lacking(records, derived_by_image(study), protocol)]:
        cache = EmbeddingCache(sam := Sam(model), protocol.assistance.cache_gb)
    for record, mark in track(to_do, "Deriving masks"):
        instrument = protocol.instrument(mark.instrument)
        answers = record.answers.get(MARKS) or Answers()
        found = derive(sam, read_image(record.image), cache.get(record.image), mark, instrument)
        basis = Basis(None if answers.is_agreed else record.reference, answers.given)
        derived_masks.add(
            study,
            record.name,
            basis,
            replace(mark, mask=found.mask),
            model,
            found.confidence,
            is_doubtful=found.is_doubtful,
        )
        new += 1
    states = Counter(each.state for own in derived_by_image(study).values() for each in own)
    return Segmented(states.total(), new, states[MaskState.DOUBTFUL])


def _lacking(
    records: list[Record], derived: ByImage, protocol: Protocol
) -> Iterator[tuple[Record, Mark]]:
    for record in records:
        done = own_masks(marks := record.marks or (), record, derived, protocol)
        yield from ((record, m) for at, m in enumerate(marks) if _can_prompt(m) and at not in done)


def _can_prompt(mark: Mark) -> bool:
    return mark.mask is None and extent(mark) is not None


def _segment_file(path: Path, target: Path, images: Path | None, model: str) -> Segmented:
    from trocar.models.segment.deriving import derive
    from trocar.models.segment.sam import Sam

    (output := Output(target.resolve(), named=True, inputs=[path])).check()
    file = PromptFile(path, images)
    made, doubtful = 0, 0
    with as_images(file.frames) as frames:
        for frame in track(frames, "Checking images"):
            check_size(frame, read_image(frame.image).size)
        sam = Sam(model)
        for frame, prompts in track([*zip(frames, file.prompts, strict=True)], "Deriving masks"):
            embedding = sam.embed(image := read_image(frame.image))
            for prompt in prompts:
                found = derive(sam, image, embedding, _within(prompt.mark, image.size), None)
                file.give_mask(prompt, found.mask, found.confidence, found.is_doubtful)
                made, doubtful = made + 1, doubtful + found.is_doubtful
    with output.replacing() as draft:
        file.write(draft)
    return Segmented(made, made, doubtful, output.path)


def _within(mark: Mark, size: Size) -> Mark:
    """What overhangs the image is moved to its edge. A box keeps at least a pixel."""

    def moved(point: Point, least: int, short_px: int) -> Point:
        x, y = np.clip(point, least, np.subtract(size, short_px)).tolist()
        return x, y

    box = mark.box and (*moved(mark.box[:2], 0, 1), *moved(mark.box[2:], 1, 0))
    return Mark(mark.instrument, {k: p and moved(p, 0, 0) for k, p in mark.points.items()}, box)
