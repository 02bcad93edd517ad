"""Carrying the boxes and masks of a study's frame to the frames around it, as proposals."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from trocar import masks
from trocar.dataset import Mark, Mask, MaskOrigin
from trocar.errors import InputError, NotAllowedError, NotFoundError
from trocar.formats.images import read_image
from trocar.protocol import Protocol
from trocar.protocol.questions import MARKS
from trocar.study.media import clearing, frames
from trocar.study.media.frames import Frame
from trocar.study.media.sources import frames_from, list_sources
from trocar.study.media.videos import ProcedureVideo
from trocar.study.opening import StudyLike, use_study
from trocar.study.review.proposals import FOLLOWED, Proposed, followable, propose
from trocar.workflows.propagating import Follower

MOST_SECONDS = 60
MOST_PER_SECOND = 120


def propagate_reference(
    study: StudyLike, frame_id: int, *, seconds: float = 2, per_second: float = 2
) -> int:
    """Follow a reference's boxes and masks for `seconds` each way, and count the frames reached.

    Proposals go to the study's frames in that time, and to `per_second` new frames a second.
    Following stops at an excluded stretch, and half way to another reference, so a frame that has
    been corrected takes over from there.
    """
    if not (0 < seconds <= MOST_SECONDS and 0 < per_second <= MOST_PER_SECOND):
        raise InputError(
            f"Follow for up to {MOST_SECONDS} seconds, at up to {MOST_PER_SECOND} frames each."
        )
    with use_study(study) as opened:
        protocol, frame = opened.protocol, frames.get_frame(opened, frame_id)
        marks = followable(frame, protocol)
        if not marks:
            raise InputError("Only a frame from a video, with a box or a mask, can be followed.")
        files = (each for own in list_sources(opened).values() for each in own)
        video = ProcedureVideo.open(
            opened, next(f.procedure_id for f in files if f.id == frame.source_id)
        )
        known = video.own([f for f in frames_from(opened, video.sources) if not f.video])
        [start] = video.own([frame])
        if not video.is_laid_out_as_new(start, frame):
            raise InputError("This frame has an earlier crop than new ones get. Mark another.")
        objects = dict(enumerate(_masks_of(marks, frame, protocol)))
        follower, proposed = Follower(video.recording, protocol.assistance.model), 0
        wanted = known.keys() | _on_the_grid(video, start, seconds, per_second)
        for way in _ways(video, start, known, seconds):
            for index, found in follower.follow(objects, way):
                if not found or index not in wanted:
                    continue
                target = known.get(index) or video.add(index)
                if target.placement == frame.placement and target.size == frame.size:
                    own = tuple(_as_proposed(marks[at], mask) for at, mask in found.items())
                    with suppress(NotFoundError, NotAllowedError):  # It has been hidden.
                        propose(opened, [Proposed(target.id, MARKS, own, FOLLOWED)])
                        proposed += 1
        clearing.rank(opened)
        return proposed


def _masks_of(marks: Sequence[Mark], frame: Frame, protocol: Protocol) -> list[Mask]:
    if all(mark.mask for mark in marks):
        return [mark.mask for mark in marks if mark.mask]
    from trocar.models.segment.deriving import derive
    from trocar.models.segment.sam import Sam

    embedding = (sam := Sam(protocol.assistance.model)).embed(image := read_image(frame.image))
    return [mark.mask or derive(sam, image, embedding, mark, None).mask for mark in marks]


def _on_the_grid(video: ProcedureVideo, start: int, seconds: float, per_second: float) -> set[int]:
    """Counted from the video's start, so that following from another frame adds the same ones."""
    time_s = video.recording.edges_s[start]
    first, last = (round((time_s + way * seconds) * per_second) for way in (-1, 1))
    return {video.recording.index_at(tick / per_second) for tick in range(first, last + 1)}


def _ways(
    video: ProcedureVideo, start: int, known: dict[int, Frame], seconds: float
) -> Iterator[range]:
    """The frames to follow through, forward and then backward, each from `start`."""
    time_s = video.recording.edges_s[start]
    near = video.recording.between(time_s - seconds, time_s + seconds + 1e-3)
    marked = [at for at, f in known.items() if at != start and MARKS in f.in_force]
    hidden = [own for own in video.excluded() if own]
    ends = [(start + at) // 2 for at in marked if at > start]
    ends += [own[0] - 1 for own in hidden if own[0] > start]
    yield range(start, min([near[-1], *ends]) + 1)
    ends = [(start + at) // 2 + 1 for at in marked if at < start]
    ends += [own[-1] + 1 for own in hidden if own[-1] < start]
    yield range(start, max([near[0], *ends]) - 1, -1)


def _as_proposed(mark: Mark, mask: Mask) -> Mark:
    if mark.box:
        return Mark(mark.instrument, box=masks.bounds(mask))
    return replace(mark, mask=mask, mask_origin=MaskOrigin.UNSEEN)
