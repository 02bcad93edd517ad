"""Context strips: the video around a frame, as one picture of tiles stacked top to bottom."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from trocar.video.picture import Layout
from trocar.video.recording import SLACK_S, Recording, RecordingReader

TILES = 13
LONGEST_SIDE_PX = 640


@dataclass(frozen=True)
class ContextStrip:
    """`offsets_s` say how far from the frame each tile is."""

    image: Image.Image
    offsets_s: list[float]

    def short_of(self, hidden_s: Sequence[tuple[float, float]]) -> "ContextStrip":
        """Standing still before any of these stretches, whose times count from the frame."""
        tiles = tiles_of(self.image)
        places = tiles_short_of(self.offsets_s, hidden_s)
        return ContextStrip(
            _stack([tiles[at] for at in places]), [self.offsets_s[at] for at in places]
        )


def cut_context_strips(
    recording: Recording,
    indices: Iterable[int],
    seconds: float,
    excluded: Sequence[range] = (),
    like: Layout | None = None,
) -> Iterator[tuple[int, ContextStrip]]:
    """For each frame, tiles evenly spaced over `seconds` on either side, with it in the middle.

    At either end of the recording, and short of `excluded` frames, the strip stands still. The
    video is read once, in order, and a tile is held until the last strip that shows it is done.
    """
    strips = {
        index: _moments(recording, index, seconds, excluded)
        for index in sorted(indices)
        if not any(index in stretch for stretch in excluded)
    }
    ahead = sorted({at for moments in strips.values() for at in moments}, reverse=True)
    tiles: dict[int, Image.Image] = {}
    with RecordingReader(recording, ahead) as reader:
        for index, moments in strips.items():
            tiles = {at: tile for at, tile in tiles.items() if at >= moments[0]}
            while ahead and ahead[-1] <= moments[-1]:
                if picture := reader.picture(at := ahead.pop(), like):
                    picture.image.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
                    tiles[at] = picture.image
            if middle := tiles.get(index):
                image = _stack([ImageOps.pad(tiles.get(at, middle), middle.size) for at in moments])
                offsets_s = recording.edges_s[moments] - recording.edges_s[index]
                yield index, ContextStrip(image, offsets_s.round(6).tolist())


def tiles_short_of(
    offsets_s: Sequence[float], hidden_s: Sequence[tuple[float, float]]
) -> list[int]:
    """For each tile, the one to show in its place. The middle one, which is the frame, stays.

    >>> tiles_short_of([-2, -1, 0, 1, 2], hidden_s=[(1.5, 9)])
    [0, 1, 2, 3, 3]
    """

    def reaches_none(offset_s: float) -> bool:
        first_s, last_s = sorted((0, offset_s))
        spans = (start - SLACK_S <= last_s and first_s < end - SLACK_S for start, end in hidden_s)
        return offset_s == 0 or not any(spans)

    kept = [at for at, offset_s in enumerate(offsets_s) if reaches_none(offset_s)]
    return [min(max(at, kept[0]), kept[-1]) for at in range(len(offsets_s))]


def tiles_of(strip: Image.Image) -> list[Image.Image]:
    width, height = strip.width, strip.height // TILES
    return [strip.crop((0, at * height, width, (at + 1) * height)) for at in range(TILES)]


def _moments(
    recording: Recording, index: int, seconds: float, excluded: Sequence[range]
) -> list[int]:
    times_s = recording.edges_s[:-1]
    wanted_s = times_s[index] + np.linspace(-seconds, seconds, TILES)
    nearest = np.interp(wanted_s, times_s, np.arange(len(times_s))).round()
    first = max((s.stop for s in excluded if s and s.stop <= index), default=0)
    end = min((s.start for s in excluded if s and s.start > index), default=len(times_s))
    return [int(at) for at in nearest.clip(first, end - 1)]


def _stack(tiles: list[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(tile) for tile in tiles]))
