"""Context clips: the video around a frame, as one picture of tiles stacked top to bottom."""

from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from trocar.video.recording import Recording, Reel

TILES = 13
LONGEST_SIDE_PX = 640


def cut_clips(
    recording: Recording, indices: Iterable[int], seconds: float
) -> Iterator[tuple[int, Image.Image]]:
    """For each frame, tiles evenly spaced over `seconds` on either side, with it in the middle.

    Past either end of the recording, the first or the last frame is repeated. The video is read
    once, in order, and a tile is held only until the last clip that shows it is done.
    """
    clips = {index: _moments(recording, index, seconds) for index in sorted(indices)}
    ahead = sorted({at for moments in clips.values() for at in moments}, reverse=True)
    tiles: dict[int, Image.Image] = {}
    with Reel(recording, ahead) as reel:
        for index, moments in clips.items():
            tiles = {at: tile for at, tile in tiles.items() if at >= moments[0]}
            while ahead and ahead[-1] <= moments[-1]:
                if picture := reel.picture(at := ahead.pop()):
                    picture.image.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
                    tiles[at] = picture.image
            if middle := tiles.get(index):
                yield index, _stack([tiles.get(at, middle).resize(middle.size) for at in moments])


def _moments(recording: Recording, index: int, seconds: float) -> list[int]:
    times_s = recording.edges_s[:-1]
    wanted_s = times_s[index] + np.linspace(-seconds, seconds, TILES)
    nearest = np.interp(wanted_s, times_s, np.arange(len(times_s))).round()
    return [int(at) for at in nearest]


def _stack(tiles: list[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(tile) for tile in tiles]))
