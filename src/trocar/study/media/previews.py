"""What the timeline page plays: a small copy of the video, and never the lab's own file.

The files under `previews/` can be deleted, and are made again.
"""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trocar.errors import InputError
from trocar.formats.files import drafting, write_atomically
from trocar.formats.images import encode_jpeg
from trocar.protocol.sections import Privacy
from trocar.study.db.schema.items import Procedure
from trocar.study.enums import EntryKind
from trocar.study.folder import PREVIEWS
from trocar.study.media import purging
from trocar.study.media.timeline import read_timeline
from trocar.study.media.videos import ProcedureVideo
from trocar.video.proxy import amend_proxy, thumbnails, write_proxy
from trocar.video.reader import Video
from trocar.video.recording import Recording

MOST_AMENDED = 1500
"""Up to this many frames are encoded again while a page waits. More need a job."""


@dataclass(frozen=True)
class Preview:
    """The small copy of one procedure's video. Its `excluded` frames are black."""

    recording: Recording
    excluded: list[range]
    video: Path

    @classmethod
    def of(cls, video: ProcedureVideo) -> Self:
        with video.study.db.reading() as session:
            procedure = session.get_one(Procedure, video.procedure_id)
            name = purging.preview_name(session, procedure)
            recording = Recording(
                video.recording.parts, session.protocol.privacy.of(procedure.name)
            )
            excluded_s = read_timeline(session, procedure.id, EntryKind.EXCLUDED).excluded_s
        excluded = [recording.between(*times_s) for times_s in excluded_s]
        return cls(recording, excluded, video.study.folder / PREVIEWS / f"{name}.mp4")

    @property
    def thumbnails(self) -> Path:
        return self.video.with_suffix(".jpg")

    @property
    def ready(self) -> bool:
        return self.video.exists() and self.thumbnails.exists()

    def prepare(self) -> Generator[int, None, None]:
        """Make what is missing, yielding the index of each frame that is copied."""
        if not self.video.exists():
            with drafting(self.video) as draft:
                yield from write_proxy(self.recording, draft, self.excluded)
        if not self.thumbnails.exists():
            self._write_thumbnails()

    def renewed(self, video: ProcedureVideo) -> "Preview":
        """Delete this preview after an edit of the exclusions, and return its replacement.

        If few frames have changed, the replacement is made at once from this one.
        """
        fresh = Preview.of(video)
        differing = set(self.excluded) ^ set(fresh.excluded)
        starts, stops = [each.start for each in differing], [each.stop for each in differing]
        changed = range(min(starts, default=0), max(stops, default=0))
        is_alike = self.ready and self.recording.privacy == fresh.recording.privacy
        try:
            if is_alike and 0 < len(changed) <= MOST_AMENDED:
                with drafting(fresh.video) as draft:
                    amend_proxy(self.recording, self.video, draft, fresh.excluded, changed)
                fresh._write_thumbnails()
        except InputError:  # Another edit has deleted one of the two, so a job will make it.
            pass
        finally:
            purging.delete_outdated_copies(video.study)
        return fresh

    def _write_thumbnails(self) -> None:
        strip = thumbnails(Recording([Video(self.video)], Privacy()))
        write_atomically(self.thumbnails, encode_jpeg(strip, quality=80))
