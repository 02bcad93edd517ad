"""Every frame of a video, small enough to follow points through."""

from collections.abc import Iterator

from trocar.motion.tracker import Frame
from trocar.progress import track
from trocar.video.recording import Recording, RecordingReader

LONGEST_PX = 480


def small_frames(recording: Recording, longest_px: int = LONGEST_PX) -> Iterator[Frame]:
    """One that can't be decoded, or has another size than the first, is passed over."""
    every, shape = range(len(recording)), None
    with RecordingReader(recording, every) as reader:
        for index in track(every, f"Watching {recording.parts[0].path.name}"):
            pixels = reader.preview(index, longest_px)
            if pixels is not None and pixels.shape == (shape := shape or pixels.shape):
                yield Frame(index, round(float(recording.edges_s[index]), 6), pixels)
