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
    """A strip's image, and each tile's time relative to the frame in the middle."""

    image: Image.Image
    offsets_s: list[float]

    def short_of(self, hidden_s: Sequence[tuple[float, float]]) -> "ContextStrip":
        """A copy that stops before these stretches, and repeats its last allowed tile instead.

        The times in `hidden_s` are relative to the frame.
        """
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
    """For each frame, a strip of tiles spread evenly over `seconds` before it and after it.

    Where a strip would run past the recording or into `excluded` frames, it repeats its last tile.
    The video is read once, in order, and a tile is kept until no later strip needs it.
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
    """For each tile, the number of the tile to show in its place so that nothing hidden shows.

    The middle tile is the frame itself, and always stays.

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
    """The index of the frame that each tile shows."""
    times_s = recording.edges_s[:-1]
    wanted_s = times_s[index] + np.linspace(-seconds, seconds, TILES)
    nearest = np.interp(wanted_s, times_s, np.arange(len(times_s))).round()
    first = max((s.stop for s in excluded if s and s.stop <= index), default=0)
    end = min((s.start for s in excluded if s and s.start > index), default=len(times_s))
    return [int(at) for at in nearest.clip(first, end - 1)]


def _stack(tiles: list[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(tile) for tile in tiles]))
