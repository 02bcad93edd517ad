"""What a worker is shown after marking a practice frame."""

from collections.abc import Iterator
from dataclasses import dataclass

from trocar.crowd import grading
from trocar.crowd.grading import Mistake
from trocar.dataset import Marks, Point, Size
from trocar.protocol import Protocol
from trocar.protocol.sections import Words


@dataclass(frozen=True)
class Target:
    """A visible point of the reference, and how the answer did on it."""

    instrument: str
    keypoint: str
    xy: Point
    tolerance_px: float
    given: Point | None
    mistake: Mistake | None


@dataclass(frozen=True)
class Feedback:
    missed: list[str]
    """Instruments that are in the frame, but not in the answer."""
    extra: list[str]
    targets: list[Target]


def feedback_on(marks: Marks, reference: Marks, protocol: Protocol, size: Size) -> Feedback:
    extra, missed = grading.unpaired(marks, reference, protocol)
    return Feedback(
        missed=[mark.instrument for mark in missed],
        extra=[mark.instrument for mark in extra],
        targets=[*_graded(marks, reference, protocol, size), *_unmet(missed, protocol, size)],
    )


def _graded(marks: Marks, reference: Marks, protocol: Protocol, size: Size) -> Iterator[Target]:
    for mark, target in grading.pair_marks(marks, reference, protocol):
        for error in grading.point_errors((mark,), (target,), protocol):
            name, mistake = error.keypoint.id, grading.point_mistake(error, protocol, size)
            if xy := target.points[name]:
                tolerance_px = protocol.tolerance_px(error.keypoint, size)
                yield Target(mark.instrument, name, xy, tolerance_px, mark.points[name], mistake)


def _unmet(missed: Marks, protocol: Protocol, size: Size) -> Iterator[Target]:
    for mark in missed:
        for keypoint in protocol.instrument(mark.instrument).keypoints:
            if xy := mark.points[keypoint.id]:
                tolerance_px = protocol.tolerance_px(keypoint, size)
                yield Target(
                    mark.instrument, keypoint.id, xy, tolerance_px, None, Mistake.MISSED_INSTRUMENT
                )


def advice_in(words: Words) -> dict[str, str]:
    """For each kind of mistake, what a worker who failed the qualification is told."""
    one = words.indefinite
    return {
        Mistake.WRONG_INSTRUMENT: f"You took one {words.instrument} for another. Some look alike, "
        "so compare their tips with the drawings.",
        Mistake.MISSED_INSTRUMENT: f"You missed {one}. Search the whole picture, and count one "
        "that is not on the list too.",
        Mistake.EXTRA_INSTRUMENT: f"You marked {one} that was not there.",
        Mistake.TIP_OFF: f"A point at the tip of {one} was too far off. Zoom in, or use the "
        "magnifier.",
        Mistake.POINT_OFF: f"A point further back on {one} was too far off. Read its description "
        "again, and mind the numbers.",
        Mistake.POINT_LEFT_OUT: "You marked a point as not visible, but it could be seen. More "
        "brightness may help.",
        Mistake.SHAPE_OFF: "A box or a mask was too far from the expert's. Cover all that can be "
        "seen of it and nothing else, and zoom in for the edges.",
    }
