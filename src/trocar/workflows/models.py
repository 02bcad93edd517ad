"""Training a model, scoring it, and having it write instructions. These need the extra `train`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.captions import read_captions
from trocar.formats.images import images_under, is_image, read_image
from trocar.formats.run import Data, RunFolder
from trocar.instruct.cleaning import digest_of
from trocar.instruct.recipe import load_recipe
from trocar.instruct.runs import TrainedRun, train_run
from trocar.progress import track
from trocar.report.run import write_run_report
from trocar.study.folder import Study
from trocar.study.records import read_records
from trocar.video.picture import upright
from trocar.video.reader import Video

NOTICE = "For research and teaching only. Trocar is not a medical device."
QUICK_METRICS = ("bleu", "rouge", "cider")


@dataclass(frozen=True)
class Evaluated:
    """The model's scores on one split, and the same for each baseline. See `trocar score`."""

    scores: dict[str, Any]
    baselines: dict[str, dict[str, Any]]
    split: str
    report: Path


@dataclass(frozen=True)
class Instruction:
    """`confidence` is the model's probability of the whole sentence. It is not calibrated."""

    source: Path
    instruction: str
    confidence: float
    time_s: float | None = None
    notice: str = NOTICE


def train(
    dataset: str | Path,
    run: str | Path,
    *,
    recipe: str | Path = "fast",
    backbone: str | None = None,
    split: str | None = None,
    images: str | Path | None = None,
    seed: int = 0,
) -> Evaluated | None:
    """Train on a study or a caption file, or resume, and score the validation split.

    `recipe` is a name or a TOML file. `split` is given, procedure, within or random: by default
    the file's own, else procedure. Under torchrun, every process but the first gets None.
    """
    settings = load_recipe(recipe)
    if backbone:
        located = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
        settings = settings.changed({"features": {"backbone": located}})
    if train_run(read_dataset(dataset, images), Path(run), settings, split, seed):
        return evaluate(run, split="val", metrics=QUICK_METRICS)
    return None


def evaluate(
    run: str | Path,
    *,
    split: Literal["test", "val"] = "test",
    metrics: Sequence[str] | None = None,
    dataset: str | Path | None = None,
    images: str | Path | None = None,
    seed: int = 0,
) -> Evaluated:
    """Score a run beside its baselines, by every metric that can run, and rewrite its report.

    `dataset` says where the images are now, if they have moved since training.
    """
    trained = TrainedRun(Path(run))
    data = trained.folder.read_data()
    if dataset:
        data = _relocate(data, read_dataset(dataset, images))
    evaluation = trained.evaluate(data, split, metrics, seed)
    trained.folder.write_evaluation(evaluation)
    baselines = {name: scores for name, scores in evaluation.scores.items() if name != "model"}
    report = write_run_report(RunFolder(Path(run).resolve()))
    return Evaluated(evaluation.scores["model"], baselines, split, report)


def write_instructions(
    run: str | Path, sources: Sequence[str | Path], *, every_s: float = 1.0
) -> list[Instruction]:
    """An instruction for each image, in folders too, and for a video every `every_s` seconds."""
    if not every_s > 0:
        raise InputError(f"The time between a video's instructions must be above 0, not {every_s}.")
    paths = [file for source in sources for file in _files(Path(source))]
    trained = TrainedRun(Path(run))
    pictures = ((path, *shown) for path in paths for shown in _pictures(path, every_s))
    return [
        Instruction(path, *trained.write(image), time_s)
        for path, image, time_s in track(pictures, "Writing instructions")
    ]


def read_dataset(dataset: str | Path, images: str | Path | None) -> list[Record]:
    if not Path(dataset).is_dir():
        return read_captions(Path(dataset), Path(images) if images else None)
    with Study(Path(dataset)) as study:
        records = [record for record in read_records(study) if record.sentences]
    if not records:
        raise InputError(
            f"{dataset} has no instructions yet. See [instructions] in its study.toml."
        )
    return records


def _relocate(data: Data, records: Sequence[Record]) -> Data:
    paths = {digest_of(record.image): record.image for record in track(records, "Finding images")}
    moved = [e.model_copy(update={"image": paths.get(e.digest, e.image)}) for e in data.examples]
    return Data(examples=moved, dropped=data.dropped)


def _files(source: Path) -> list[Path]:
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if not (files := images_under(source) if source.is_dir() else [source]):
        raise InputError(f"{source} has no images in it.")
    return files


def _pictures(path: Path, every_s: float) -> Iterator[tuple[Image.Image, float | None]]:
    if is_image(path):
        yield read_image(path), None
        return
    video = Video(path)
    _, firsts = np.unique((video.times_s + 1e-6) // every_s, return_index=True)
    for index, frame in video.frames(firsts.tolist()):
        yield upright(frame, video.pixel_aspect).image, round(float(video.times_s[index]), 3)
