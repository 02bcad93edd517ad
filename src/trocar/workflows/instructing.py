"""Having a trained model describe images and whole videos. This needs the extra `train`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image

from trocar.dataset import Size
from trocar.errors import InputError, Remedy
from trocar.formats import videos
from trocar.formats.files import write_atomically
from trocar.formats.images import encode_jpeg, images_under, is_image, read_image
from trocar.formats.instructions import Detection, Instruction, write_timed
from trocar.formats.outputs import adding
from trocar.formats.sources import files_named, refuse_namesakes
from trocar.models.devices import one_thread
from trocar.models.instruct.smoothing import smooth
from trocar.models.instruct.trained_run import Prediction, TrainedRun
from trocar.progress import track
from trocar.report.overlay import draw_instruction
from trocar.report.player import write_player
from trocar.scoring.scripts import join_characters
from trocar.video.picture import masked
from trocar.video.reader import Video
from trocar.video.recording import SLACK_S, Recording, RecordingReader
from trocar.workflows.playable import write_playable
from trocar.workflows.spreading import UnreadableError, Work, readable, reading, spread
from trocar.workflows.trained_runs import open_run

log = logging.getLogger(__name__)


def write_instructions(
    run: str | Path,
    sources: str | Path | Sequence[str | Path],
    *,
    every_s: float = 1.0,
    output: str | Path | None = None,
    abstain: bool = True,
    scheduler: str | None = None,
) -> list[Instruction]:
    """Write an instruction for each image, and one every `every_s` seconds of each video.

    `sources` are files or folders. The folder `output` gets each image with its answer drawn on it,
    and for each video WebVTT, JSON, CSV and a page that plays it. Without `abstain`, unfamiliar
    pictures get an answer too. A file that can't be read is named in a warning, and the others are
    described. `scheduler` is the address of a Dask cluster that shares these folders. On a cluster,
    files that were finished before are skipped.
    """
    if not 0 < every_s < np.inf:
        raise InputError(f"The time between a video's instructions must be above 0, not {every_s}.")
    paths = files_named(sources, _images_and_videos_under, "images or videos")
    if scheduler and not output:
        raise InputError(
            "A cluster needs a folder that it shares.", Remedy("Name it", argument="output")
        )
    if scheduler and output:
        instructions = _on_a_cluster(Path(run), paths, Path(output), scheduler, abstain, every_s)
    else:
        trained = open_run(Path(run))
        with _drafts(trained, paths, Path(output)) if output else nullcontext() as draft:
            instructions = _describe_all(_Describer(trained, draft, abstain, every_s), paths)
    if output:
        for video in dict.fromkeys(i.source for i in instructions if i.time_s is not None):
            log.info("See %s.html", Path(output, _stem(video)))
    if silent := sum(instruction.abstained for instruction in instructions):
        cause = (
            f"{silent} of {len(instructions)} pictures are unlike any that the model was trained "
            "on, so it says nothing of them."
        )
        log.warning(InputError(cause, Remedy("Make it guess", argument="abstain", value=False)))
    return instructions


def _images_and_videos_under(folder: Path) -> list[Path]:
    found = [*images_under(folder), *videos.videos_under(folder)]
    return [path for path in found if not path.stem.endswith((".instructions", ".tracks"))]


def _stem(source: Path) -> str:
    """A file's outputs are this with a suffix added, so that none can replace a source."""
    return f"{source.stem}.instructions"


def _names(has_heads: bool, path: Path) -> list[str]:
    of_video = [".vtt", ".json", ".html", ".mp4", *[".csv"] * has_heads]
    return [_stem(path) + suffix for suffix in ([".jpg"] if is_image(path) else of_video)]


def _drafts(run: TrainedRun, paths: Sequence[Path], folder: Path) -> AbstractContextManager[Path]:
    refuse_namesakes(paths, folder)
    names = [name for path in paths for name in _names(bool(run.setup.labels), path)]
    return adding(folder, names, source=run.folder.identity(), inputs=paths)


def _on_a_cluster(
    run: Path, paths: Sequence[Path], folder: Path, scheduler: str, *settings: Any
) -> list[Instruction]:
    refuse_namesakes(paths, folder)
    trained = open_run(run)
    identity, names = trained.folder.identity(), partial(_names, bool(trained.setup.labels))
    describe = partial(_on_a_worker, run.resolve(), identity, folder.resolve(), settings)
    results = spread(
        Work(describe, list[Instruction], folder.resolve(), (identity, settings), names),
        paths,
        scheduler,
    )
    as_named = [
        own if isinstance(own, InputError) else [replace(each, source=path) for each in own]
        for path, own in zip(paths, results, strict=True)
    ]
    return [instruction for own in readable(as_named) for instruction in own]


def _on_a_worker(
    run: Path, identity: str, folder: Path, settings: Any, path: Path
) -> list[Instruction]:
    one_thread()
    with _drafts(trained := _kept_loaded(run, identity), [path], folder) as draft:
        return _Describer(trained, draft, *settings).any_file(path)


@lru_cache(1)
def _kept_loaded(run: Path, _identity: str) -> TrainedRun:
    return open_run(run)


@dataclass(frozen=True)
class _Describer:
    """`folder` gets the files, if any are wanted."""

    run: TrainedRun
    folder: Path | None
    abstain: bool
    every_s: float

    @cached_property
    def run_name(self) -> str:
        return f"{self.run.folder.path.resolve().name} ({self.run.folder.identity()})"

    def any_file(self, path: Path) -> list[Instruction]:
        return self.image(path) if is_image(path) else self.video(path)

    def image(self, path: Path) -> list[Instruction]:
        with reading():
            image = masked(read_image(path), self.run.setup.privacy)
        instruction = as_instruction(path, self.run.look(image), image.size, self.abstain)
        if self.folder:
            drawn = draw_instruction(image, instruction, self.run_name)
            write_atomically(self.folder / f"{_stem(path)}.jpg", encode_jpeg(drawn))
        return [instruction]

    def video(self, path: Path) -> list[Instruction]:
        moments, size = [], (0, 0)
        with reading():
            recording = Recording([Video(path)], self.run.setup.privacy)
            _, at = np.unique((recording.edges_s[:-1] + SLACK_S) // self.every_s, return_index=True)
            for time_s, size, prediction in self.run.watch(_pictures(recording, at.tolist())):
                moment = as_instruction(path, prediction, size, self.abstain)
                moments.append(replace(moment, time_s=round(time_s, 3)))
        moments, end_s = _smoothed(moments), round(float(recording.edges_s[-1]), 3)
        if self.folder:
            stem, notice = self.folder / _stem(path), self.run.setup.notice
            write_timed(stem, moments, size, end_s, self.run_name)
            shown = write_playable(recording, Path(f"{stem}.mp4"))
            write_player(Path(f"{stem}.html"), shown, moments, size, end_s, notice, self.run_name)
        return moments


def _describe_all(describer: _Describer, paths: Sequence[Path]) -> list[Instruction]:
    results: list[list[Instruction] | InputError] = []
    for path in track(paths, "Describing images") if all(map(is_image, paths)) else paths:
        try:
            results.append(describer.any_file(path))
        except UnreadableError as error:
            results.append(error)
    return [instruction for own in readable(results) for instruction in own]


def _pictures(recording: Recording, indices: list[int]) -> Iterator[tuple[float, Image.Image]]:
    path, decoded = recording.parts[0].path, 0
    with RecordingReader(recording, indices) as reader:
        for index in track(indices, f"Watching {path.name}"):
            if picture := reader.picture(index):
                decoded += 1
                yield float(recording.edges_s[index]), picture.image
    if not decoded:
        raise InputError(f"{path} has no frame that can be decoded.")


def as_instruction(source: Path, prediction: Prediction, size: Size, abstain: bool) -> Instruction:
    if abstain and not prediction.familiar:
        return Instruction(source, None, 0.0, abstained=True)
    answer, (width, height) = prediction.answer, size
    detections = tuple(
        Detection(tip.instrument, tip.at and (round(tip.at[0] * width), round(tip.at[1] * height)))
        for tip in answer.tips or ()
    )
    instruments = None if answer.tips is None else detections
    sentence = answer.sentence and join_characters(answer.sentence)
    return Instruction(source, sentence, prediction.confidence, None, answer.phase, instruments)


def _smoothed(moments: Sequence[Instruction]) -> list[Instruction]:
    """Smooth the sentences and the phases over time. A moment that abstains is left as it is.

    A moment whose sentence is replaced gets the mean confidence of the moments that wrote its new
    sentence.
    """
    answered = {at: moment for at, moment in enumerate(moments) if not moment.abstained}
    confidences: dict[str | None, list[float]] = {}
    for moment in answered.values():
        confidences.setdefault(moment.instruction, []).append(moment.confidence)
    sentences = smooth([moment.instruction or "" for moment in answered.values()])
    phases = smooth([moment.phase or "" for moment in answered.values()])
    smoothed = list(moments)
    for (at, moment), sentence, phase in zip(answered.items(), sentences, phases, strict=True):
        if sentence and sentence != moment.instruction:
            moment = replace(moment, instruction=sentence, confidence=fmean(confidences[sentence]))
        smoothed[at] = replace(moment, phase=phase or None)
    return smoothed
