"""The video of one procedure: one file, or several that a recorder wrote one after another."""

from collections.abc import Iterable, Sequence
from typing import Self

import av
import numpy as np

from trocar.protocol.sections import Privacy
from trocar.video.picture import Layout, Picture, Pixels, View
from trocar.video.reader import Video
from trocar.video.seeking import Seeker

SLACK_S = 1e-5
"""Times are rounded when they are stored, so two that are this close count as equal."""


class Recording:
    """Videos joined end to end. Times and frame indices run on from one part to the next."""

    def __init__(self, parts: Sequence[Video], privacy: Privacy) -> None:
        self.parts, self.privacy = parts, privacy
        self.first_indices = np.cumsum([0, *map(len, parts)])
        self.starts_s = np.cumsum([0, *(part.duration_s for part in parts)])
        times_s = [part.times_s + self.starts_s[at] for at, part in enumerate(parts)]
        self.edges_s = np.concatenate([*times_s, self.starts_s[-1:]])
        """Frame i shows from `edges_s[i]` up to `edges_s[i + 1]`."""

    def __len__(self) -> int:
        return int(self.first_indices[-1])

    def index_at(self, time_s: float) -> int:
        """The frame that shows at this time."""
        return int(np.searchsorted(self.edges_s[1:-1], time_s + SLACK_S))

    def between(self, start_s: float, end_s: float) -> range:
        """The frames that begin from `start_s` up to but not at `end_s`."""
        first, end = np.searchsorted(self.edges_s[:-1], [start_s - SLACK_S, end_s - SLACK_S])
        return range(first, end)

    def locate(self, index: int) -> tuple[int, int]:
        """Which part a frame is in, and its index there."""
        part = int(np.searchsorted(self.first_indices, index, side="right")) - 1
        return part, index - int(self.first_indices[part])

    def key_before(self, index: int) -> int:
        """The index of the last key frame at or before this frame."""
        part, within = self.locate(index)
        keys = self.parts[part].key_indices
        return index - within + int(keys[np.searchsorted(keys, within, side="right") - 1])


class RecordingReader:
    """Reads the `planned` frames of a recording as pictures, with one file open at a time.

    Each method returns None for a frame that can't be decoded.
    """

    def __init__(self, recording: Recording, planned: Iterable[int]) -> None:
        self.recording = recording
        self._planned = [recording.locate(index) for index in set(planned)]
        self._views = [View(part.tags, recording.privacy) for part in recording.parts]
        self._open: dict[int, Seeker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def picture(self, index: int, like: Layout | None = None) -> Picture | None:
        view, frame = self._frame(index)
        return None if frame is None else view.picture(frame, like)

    def small(self, index: int) -> Pixels | None:
        view, frame = self._frame(index)
        return None if frame is None else view.small(frame)

    def preview(self, index: int, longest_px: int) -> Pixels | None:
        view, frame = self._frame(index)
        return None if frame is None else view.preview(frame, longest_px)

    def _frame(self, index: int) -> tuple[View, av.VideoFrame | None]:
        part, within = self.recording.locate(index)
        if part not in self._open:
            self._close()
            planned = [at for of_part, at in self._planned if of_part == part]
            self._open[part] = self.recording.parts[part].seeker(planned)
        return self._views[part], self._open[part].frame(within)

    def _close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
