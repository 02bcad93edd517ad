"""The copy of a video that a page of results plays."""

from pathlib import Path

from trocar.formats.files import drafting
from trocar.progress import track
from trocar.video.proxy import write_silent_copy
from trocar.video.recording import Recording


def write_playable(recording: Recording, copy: Path) -> Path:
    """A page never plays the original, whose sound and tags can name the patient."""
    with drafting(copy) as draft:
        copying = write_silent_copy(recording, draft)
        for _ in track(copying, "Making a copy for the page", len(recording)):
            pass
    return copy
