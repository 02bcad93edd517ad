"""Storing a model's marks for workers to correct. This needs the extra `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from trocar import masks
from trocar.dataset import Found, Mark, Marks
from trocar.errors import InputError
from trocar.formats.dialect import Dialect, Named, NoMark
from trocar.formats.images import digest_of, read_image
from trocar.formats.run import Finding, RunFolder
from trocar.models.detect.detector import Detector
from trocar.models.detect.metrics import sure
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.instruments import Instrument
from trocar.protocol.questions import MARKS
from trocar.study.enums import Use
from trocar.study.media.frames import list_frames
from trocar.study.opening import StudyLike, use_study
from trocar.study.review.proposals import Proposed, propose

WITHOUT = 0.1


@dataclass(frozen=True)
class Proposals:
    """The model has marked `frames`, and its proposal is kept from workers on `without` of them."""

    frames: int
    marks: int
    without: int


def propose_marks(run: str | Path, study: StudyLike, *, without: float = WITHOUT) -> Proposals:
    """Have a model mark each frame that has no reference, in place of what it proposed before.

    On a random share `without`, the proposal is kept from workers, so that the report can show what
    proposals save and whether they sway the answers. The study's own seed picks those.
    """
    if not 0 <= without <= 1:
        raise InputError(f"The share without a proposal must be from 0 to 1, not {without}.")
    detector, folder = Detector.load(Path(run)), RunFolder(Path(run))
    learnt = {each.digest for each in folder.read_data().examples if each.split != "test"}
    source = f"run {folder.identity()}"
    with use_study(study) as opened:
        opened.db.require_writable()
        protocol, done = opened.protocol, []
        classes = _classes_in(protocol, detector, Path(run))
        # Gold frames get proposals too, or workers could tell them from the rest.
        frames = [
            frame
            for frame in list_frames(opened)
            if not frame.video
            and (
                MARKS not in frame.in_force
                or (frame.use is Use.GOLD and learnt and digest_of(frame.image) not in learnt)
            )
        ]
        images = (read_image(frame.image) for frame in track(frames, "Proposing"))
        for frame, found in zip(frames, detector.look_at_all(images), strict=True):
            marks = _as_answer(sure(found), classes)[: protocol.most_marks]
            is_work = MARKS not in frame.in_force
            withheld = is_work and opened.rng("no proposal", frame.id).random() < without
            confidence = min((each.score for each in sure(found)), default=None)
            propose(opened, [Proposed(frame.id, MARKS, marks, source, confidence, withheld)])
            if is_work:
                done.append((len(marks), withheld))
    return Proposals(len(done), sum(count for count, _ in done), sum(own for _, own in done))


_StudyClass = tuple[Instrument, Mapping[str, str | None]]
"""A class of the study, and the study's id for each of the model's key points."""


def _classes_in(protocol: Protocol, detector: Detector, run: Path) -> dict[str, _StudyClass]:
    """The study's class for each of the model's class ids. Names are matched as in an import."""
    finding: Finding = detector.finding
    dialect = Dialect(protocol)
    classes: dict[str, _StudyClass] = {}
    dialect.require(map(Named, finding.names), run)
    for own, name, points in zip(
        finding.classes, finding.names, finding.keypoint_names, strict=True
    ):
        if isinstance(ours := dialect.instrument(name, str(run)), NoMark):
            continue
        ids = dict(
            zip((k.id for k in own.keypoints), dialect.keypoint_ids(points, ours), strict=True)
        )
        lacks_mask = ours.shape == "mask" and not detector.network.finds_masks
        if lacks_mask or not {point.id for point in ours.keypoints} <= {*ids.values()}:
            wanted = "a mask" if lacks_mask else "key points"
            raise InputError(
                f"The study marks '{ours.id}' by {wanted}, which {run} does not give for it."
            )
        classes[own.id] = ours, ids
    return classes


def _as_answer(found: Sequence[Found], classes: Mapping[str, _StudyClass]) -> Marks:
    marks = []
    for mark in (each.mark for each in found if each.mark.instrument in classes):
        ours, ids = classes[mark.instrument]
        box = masks.bounds(mark.mask) if mark.mask else mark.box
        if ours.shape == "mask":
            marks.append(Mark(ours.id, mask=mark.mask, mask_origin=mark.mask_origin))
        elif ours.shape != "box":
            marks.append(
                Mark(ours.id, {name: mark.points[own] for own, name in ids.items() if name})
            )
        elif box and box[0] < box[2] and box[1] < box[3]:
            marks.append(Mark(ours.id, box=box))
    return tuple(marks)
