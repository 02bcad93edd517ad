"""One procedure's video together with its place in a study, and the passes made over it.

A pass decodes and encodes in a thread of its own, and yields writes. The caller makes those writes
in a fixed order, so a study's frames get the same ids however many videos are read at once.
"""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

from PIL import Image

from trocar.dataset import Stretch
from trocar.errors import InputError, NotFoundError
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg
from trocar.protocol.sections import Privacy
from trocar.study.db.schema.items import Procedure
from trocar.study.folder import CONTACT_SHEETS, Study
from trocar.study.media import purging, visibility
from trocar.study.media.draws import finish_draw, finished_draw
from trocar.study.media.frames import Frame
from trocar.study.media.pictures import (
    STRIP_QUALITY,
    EncodedFrame,
    is_worked_on,
    replace_image,
    withheld_frames,
)
from trocar.study.media.restoring import is_whole_strip
from trocar.study.media.sources import (
    VideoFile,
    frames_from,
    not_as_played,
    source_file,
    sources_of,
)
from trocar.study.media.storing import EncodedStrip, add_sampled, add_strip, restore_sampled
from trocar.study.media.timeline import Timeline, read_timeline
from trocar.study.media.visibility import hidden_s
from trocar.video.contact_sheet import contact_sheet
from trocar.video.context_strips import cut_context_strips
from trocar.video.filter import Fault, Limits
from trocar.video.picture import Layout, Picture
from trocar.video.reader import read_parts
from trocar.video.recording import Recording, RecordingReader
from trocar.video.sampling import Draw

Writes = Generator[Callable[[], object], None, None]

log = logging.getLogger(__name__)


@dataclass
class ProcedureVideo:
    study: Study
    recording: Recording
    sources: list[VideoFile]
    stretches: Sequence[Stretch] | None = None
    """The phases to draw from. With None, the procedure is one phase."""
    drawn: dict[int, Frame] = field(default_factory=dict)
    """What `draw` gave, by index in the recording."""

    @classmethod
    def open(cls, study: Study, procedure_id: int) -> Self:
        """A procedure that the study knows, from where its files were last seen."""
        sources = sources_of(study, procedure_id)
        files = tuple((source_file(source), source.fingerprint) for source in sources)
        privacy = study.protocol.privacy.of(sources[0].procedure)
        return cls(study, _recording(files, frozenset(not_as_played(study)), privacy), sources)

    @property
    def procedure(self) -> str:
        return self.sources[0].procedure

    @property
    def procedure_id(self) -> int:
        return self.sources[0].procedure_id

    def timeline(self) -> Timeline:
        with self.study.db.reading() as session:
            return read_timeline(session, self.procedure_id)

    def add(self, index: int) -> Frame:
        """Add this very frame, whatever the filter would say of it."""
        if not 0 <= index < len(self.recording):
            raise InputError(f"The video has {len(self.recording):,} frames, and no frame {index}.")
        with RecordingReader(self.recording, [index]) as reader:
            if (picture := reader.picture(index)) is None:
                raise InputError("That frame is damaged. Take the one before or after it.")
        self._store(index, self._encoded(picture))
        self.cut_missing_strips()
        return self.drawn[index]

    def uncropped(self, share: float) -> Image.Image:
        """The picture that far into the video, with black for all that staff may not see of it."""
        index = min(int(share * len(self.recording)), len(self.recording) - 1)
        start_s, end_s = self.recording.edges_s[index : index + 2]
        with self.study.db.reading() as session:
            if any(a < end_s and start_s < b for a, b in hidden_s(session, self.procedure_id)):
                raise NotFoundError("That moment is excluded or refused. Choose another.")
        whole = Recording(self.recording.parts, Privacy().covering(self.recording.privacy))
        with RecordingReader(whole, [index]) as reader:
            if (picture := reader.picture(index)) is None:
                raise NotFoundError("That frame is damaged. Choose another moment.")
        return picture.image

    def is_laid_out_as_new(self, index: int, frame: Frame) -> bool:
        """Whether the frame has the present crop. If not, its marks won't fit a new frame."""
        return None in self._by_layout({index: frame})

    def cut_what_is_missing(self) -> None:
        """Cut the withheld frames again and the strips that are lacking, here and now."""
        for write in self.cut_again(withheld_frames(self.study)):
            write()
        self.cut_missing_strips()

    def cut_missing_strips(self) -> None:
        for write in self.cut_context_strips():
            write()

    def own(self, frames: Sequence[Frame]) -> dict[int, Frame]:
        """Those of these frames that are from this recording, by their index in it."""
        firsts = {s.id: int(self.recording.first_indices[at]) for at, s in enumerate(self.sources)}
        return {
            firsts[frame.source_id] + (frame.source_index or 0): frame
            for frame in frames
            if frame.source_id in firsts
        }

    def cut_again(self, withheld: Sequence[Frame]) -> Writes:
        """Cut withheld frames again. One that has been worked on keeps its layout for its marks."""
        frames = self.own(withheld)
        with RecordingReader(self.recording, frames) as reader:
            for index, frame in sorted(frames.items()):
                like = _layout(frame) if is_worked_on(self.study, frame.id) else None
                if picture := reader.picture(index, like):
                    yield partial(replace_image, self.study, frame.id, self._encoded(picture))

    def restore(self, lost: Sequence[Frame]) -> Writes:
        frames = self.own(lost)
        with RecordingReader(self.recording, frames) as reader:
            for index, frame in sorted(frames.items()):
                if picture := reader.picture(index, _layout(frame)):
                    yield partial(restore_sampled, self.study, frame.id, self._encoded(picture))

    def draw(self, per_phase: int, limits: Limits, seed: int) -> Writes:
        """Sample frames. A finished draw with the same settings is reused, even after new masks."""
        files, excluded = [source.fingerprint for source in self.sources], self.excluded()
        settings = files, self.stretches, excluded, per_phase, limits, seed
        key = hashlib.sha256(repr(settings).encode()).hexdigest()
        if ids := finished_draw(self.study, self.procedure_id, key):
            stored = self.own([f for f in frames_from(self.study, self.sources) if f.id in ids])
            if len(stored) == len(ids):
                self.drawn = stored
                yield partial(log.info, "%s: these frames were drawn before.", self.procedure)
                return
        draw = Draw(self.recording, self.stretches, per_phase, limits, seed, excluded)
        for kept in draw.frames():
            yield partial(self._store, kept.index, self._encoded(kept.picture))
        yield partial(self._finish, key, draw)

    def cut_context_strips(self) -> Writes:
        """Cut a strip for each of this recording's frames that has lost one or should have one."""
        context = self.study.protocol.context
        frames = self.own(
            [
                frame
                for frame in frames_from(self.study, self.sources)
                if (frame.strip or context.enabled) and not is_whole_strip(frame.strip)
            ]
        )
        for like, indices in self._by_layout(frames).items():
            strips = cut_context_strips(
                self.recording, indices, context.seconds, self.excluded(), like
            )
            for index, strip in strips:
                jpeg = encode_jpeg(strip.image, STRIP_QUALITY)
                encoded = EncodedStrip(jpeg, strip.offsets_s, self.recording.privacy)
                yield partial(add_strip, self.study, frames[index].id, encoded)

    def _by_layout(self, frames: dict[int, Frame]) -> dict[Layout | None, list[int]]:
        """Group the frames' indices by layout. The key None stands for a new frame's layout."""
        alike = defaultdict(list)
        groups: dict[Layout | None, list[int]] = defaultdict(list)
        for index, frame in frames.items():
            alike[_layout(frame)].append(index)
        with RecordingReader(self.recording, [own[0] for own in alike.values()]) as reader:
            for layout, own in alike.items():
                fresh = reader.picture(own[0])
                is_usual = layout is None or fresh is None or layout.matches(fresh.layout)
                groups[None if is_usual else layout] += own
        return groups

    def excluded(self) -> list[range]:
        return [self.recording.between(*times_s) for times_s in self.timeline().excluded_s]

    def _encoded(self, picture: Picture) -> EncodedFrame:
        return EncodedFrame.of(picture, self.recording.privacy)

    def _store(self, index: int, encoded: EncodedFrame) -> None:
        part, within = self.recording.locate(index)
        time_s = round(float(self.recording.edges_s[index]), 6)
        self.drawn[index] = add_sampled(self.study, self.sources[part], within, time_s, encoded)

    def _finish(self, key: str, draw: Draw) -> None:
        finish_draw(self.study, self.procedure_id, key, [f.id for f in self.drawn.values()])
        faults = sum((phase.dropped for phase in draw.phases), Counter[Fault]())
        dropped = ", ".join(f"{count} ({fault})" for fault, count in faults.items()) or "none"
        see = f" See {sheet}" if (sheet := self._write_contact_sheet(draw)) else ""
        log.info("%s: kept %d frames, dropped %s.%s", self.procedure, len(self.drawn), dropped, see)

    def _write_contact_sheet(self, draw: Draw) -> Path | None:
        """The new sheet's path, or None if the privacy settings changed during the draw."""
        with self.study.db.reading() as session:
            procedure = session.get_one(Procedure, self.procedure_id)
            if session.protocol.privacy.of(procedure.name).key != self.recording.privacy.key:
                return None
            hidden_s = visibility.hidden_s(session, procedure.id)
            digest = purging.sheet_digest(session, procedure)
        path = self.study.folder / CONTACT_SHEETS / f"{purging.sheet_name(procedure)}.jpg"
        write_atomically(path, encode_jpeg(contact_sheet(draw, hidden_s), quality=85))
        with self.study.db.writing() as session:
            session.get_one(Procedure, self.procedure_id).contact_sheet = digest
        return path


def _layout(frame: Frame) -> Layout | None:
    if frame.placement is None:
        return None
    return Layout(frame.size, frame.placement.affine, frame.placement.size)


@lru_cache(8)
def _recording(
    files: tuple[tuple[Path, str], ...], not_as_played: frozenset[str], privacy: Privacy
) -> Recording:
    """Open a recording. Indexing reads the whole file, so this is cached by fingerprint."""
    paths = [path for path, _ in files]
    return Recording(read_parts(paths, [p for p, key in files if key in not_as_played]), privacy)
