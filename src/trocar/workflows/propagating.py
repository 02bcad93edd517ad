"""Carrying masks along a video: from the frames of a COCO file that have some, to the rest."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment

from trocar import masks
from trocar.dataset import Mask, MaskOrigin
from trocar.errors import InputError
from trocar.formats.coco_tracks import Tracked, TrackFile
from trocar.formats.outputs import Output
from trocar.formats.video_frames import video_size
from trocar.progress import track
from trocar.protocol.sections import SAM, Privacy
from trocar.video.reader import Video
from trocar.video.recording import Recording, RecordingReader


@dataclass(frozen=True)
class Propagated:
    """`frames` counts the frames that have a mask, and `masks` those that the model made."""

    path: Path
    frames: int
    tracks: int
    masks: int


class Follower:
    """The model, on one recording. It holds no more than a few frames."""

    def __init__(self, recording: Recording, model: str, every: int | None = None) -> None:
        from trocar.models.segment.propagation import EVERY, Propagator

        self._recording, self._model, self._every = recording, Propagator(model), every or EVERY

    def follow(
        self, objects: Mapping[int, Mask], frames: range
    ) -> Iterator[tuple[int, dict[int, Mask]]]:
        """Follow `objects` from the first of `frames`, and give each later frame's masks."""
        if not objects or len(frames) < 2:
            return
        with RecordingReader(self._recording, frames) as reader:
            pictures = _until_damaged(reader, frames)
            if first := next(pictures, None):
                bitmaps = {number: masks.decode(mask) for number, mask in objects.items()}
                followed = self._model.follow(first, bitmaps, pictures, self._every)
                shown = track(followed, f"Following from frame {frames[0]}", len(frames) - 1)
                for index, found in zip(frames[1:], shown, strict=False):
                    yield index, {number: masks.encode(own) for number, own in found.items()}


def propagate_masks(
    video: str | Path,
    labels: str | Path,
    output: str | Path,
    *,
    frames: int | None = None,
    every: int | None = None,
    model: str | None = None,
) -> Propagated:
    """Carry the masks of the COCO file `labels`, whose images each have a `frame`, through `video`.

    An object is followed forward and backward until it leaves, or for as many `frames` before the
    first mask and after the last. A later mask of it is a correction, from which it goes on. The
    model sees one frame in `every`, by default 3, and optical flow fills in the rest.
    """
    video, labels = Path(video), Path(labels)
    if any(number is not None and number < 1 for number in (frames, every)):
        raise InputError("The numbers of frames must be 1 or more.")
    (target := Output(Path(output).resolve(), named=True, inputs=[video, labels])).check()
    recording = Recording([Video(video)], Privacy())
    file = TrackFile(labels, video, video_size(video), len(recording))
    reach = frames or len(recording)
    span = range(max(min(file.given) - reach, 0), min(max(file.given) + reach + 1, len(recording)))
    found = _sweep(Follower(recording, model or SAM, every), file.given, span)
    with target.replacing() as draft:
        name = Path(os.path.relpath(video.resolve(), target.path.parent)).as_posix()
        file.write(draft, name, span, {at: own.values() for at, own in found.items()})
    every_mask = [each for own in found.values() for each in own.values()]
    given = sum(map(len, file.given.values()))
    tracks = len({each.track for each in every_mask})
    return Propagated(target.path, sum(map(bool, found.values())), tracks, len(every_mask) - given)


def _sweep(
    follower: Follower, given: Mapping[int, Sequence[Tracked]], span: range
) -> dict[int, dict[int, Tracked]]:
    """All masks, by frame and track. Each is carried forward, and a new object backward too."""
    found: dict[int, dict[int, Tracked]] = defaultdict(dict)
    named = [each.track or 0 for own in given.values() for each in own]
    unused = count(max(named) + 1)
    last_given: dict[int, int] = {}

    def carry(objects: Mapping[int, Tracked], frames: range) -> None:
        for index, own in follower.follow({n: each.mask for n, each in objects.items()}, frames):
            for number, mask in own.items():
                made = objects[number]._replace(mask=mask, origin=MaskOrigin.UNSEEN)
                found[index].setdefault(number, made)

    starts = sorted(given)
    for start, end in zip(starts, [*starts[1:], span[-1]], strict=True):
        marked = _on_tracks(given[start], found[start], unused)
        new = {number: each for number, each in marked.items() if number not in found[start]}
        found[start] |= marked
        back_to = min((last_given.get(number, span[0]) for number in new), default=start)
        carry(new, range(start, back_to - 1, -1))
        carry(found[start], range(start, end + 1))
        last_given |= dict.fromkeys(marked, start)
    return found


def _on_tracks(
    marked: Sequence[Tracked], carried: Mapping[int, Tracked], unused: Iterator[int]
) -> dict[int, Tracked]:
    """Give each mask a track: that of its class's mask that it overlaps most, or else a new one."""
    placed = {each.track: each for each in marked if each.track is not None}
    loose = [each for each in marked if each.track is None]
    free = [number for number in carried if number not in placed]
    partners = {}
    if loose and free:
        overlap = masks.ious([each.mask for each in loose], [carried[n].mask for n in free])
        overlap *= np.equal.outer([e.category for e in loose], [carried[n].category for n in free])
        pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
        partners = {int(row): free[column] for row, column in pairs if overlap[row, column]}
    for at, each in enumerate(loose):
        number = partners[at] if at in partners else next(unused)
        placed[number] = each._replace(track=number)
    return placed


def _until_damaged(reader: RecordingReader, frames: range) -> Iterator[Image.Image]:
    for index in frames:
        if (picture := reader.picture(index)) is None:
            return
        yield picture.image
