"""A finished run, loaded to be scored or to look at new pictures."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from trocar.dataset import Size
from trocar.errors import InputError, Remedy
from trocar.formats.evaluation import Evaluation
from trocar.formats.run import Data, Example, RunFolder, Stage
from trocar.models.backbone import Backbone, MissingBackboneError
from trocar.models.checkpoint import damaged, load_weights
from trocar.models.devices import find_accelerator, thread_a_core
from trocar.models.feature_cache import FeatureCache
from trocar.models.instruct import baselines
from trocar.models.instruct.batch import Batch, BatchLoader, Known, PastFrame
from trocar.models.instruct.building import build_backbone, build_predictor
from trocar.models.instruct.calibration import Calibration
from trocar.models.instruct.ensemble import blended
from trocar.models.instruct.metrics import score_labels, score_sentences
from trocar.models.instruct.predictor import BATCH, Answer
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.retrieval import Retrieval
from trocar.models.instruct.sightings import Sight

log = logging.getLogger(__name__)


class Prediction(NamedTuple):
    """`confidence` is calibrated for pictures that are `familiar`, and means little for others."""

    answer: Answer
    confidence: float
    familiar: bool


class TimedPrediction(NamedTuple):
    time_s: float
    size: Size
    prediction: Prediction


class TrainedRun:
    """With its best weights: of all, or of one `stage`. `sight` is the detector that it holds."""

    def __init__(
        self, folder: Path, stage: Stage | None = None, sight: Sight | None = None
    ) -> None:
        self.folder, self._sight = RunFolder(folder), sight
        self.setup = self.folder.read_setup()
        if self.setup.kind != "instruct":
            raise InputError(
                f"{folder} finds things, and writes no instructions. Name another run."
            )
        if not self.folder.finished:
            raise self.folder.unfinished()
        recipe = Recipe.model_validate(self.setup.recipe)
        if recipe.prompt.detector != (sight.run.identity() if sight else ""):
            raise damaged(self.folder.detector, "it is not the detector that the run learnt with")
        self.calibration = Calibration.read(self.folder.calibration)
        self.backbone = self._load_backbone(recipe)
        self.retrieval = None
        if recipe.retrieval:
            train = self.folder.read_data().fullest("train")
            self.retrieval = Retrieval.read(self.folder.retrieval, train)
        self.predictor = build_predictor(self.setup, self.backbone, self.retrieval)
        load_weights(self.predictor.network, self.folder.weights(stage))

    @cached_property
    def cache(self) -> FeatureCache:
        return FeatureCache(self.backbone)

    def look(self, image: Image.Image, known: Known | None = None) -> Prediction:
        return self._judge(self.backbone([image]), [self._seen(image, known or Known())])[0]

    def doubt(self, image: Image.Image) -> float:
        """One less the confidence, and 1 more for a picture unlike any that the model knows."""
        prediction = self.look(image)
        return 1 - prediction.confidence + (not prediction.familiar)

    def watch(self, frames: Iterable[tuple[float, Image.Image]]) -> Iterator[TimedPrediction]:
        """`look` at one procedure's (time_s, frame) in order of time, remembering those before."""
        past = self.predictor.recipe.past
        earlier: deque[tuple[float, Tensor]] = deque(maxlen=past.frames)
        with thread_a_core() as pool:
            begun = ((at_s, im.size, pool.submit(self._take_in, im)) for at_s, im in frames)
            while batch := list(islice(begun, BATCH)):
                times_s, sizes, futures = zip(*batch, strict=True)
                grids, known = zip(*(future.result() for future in futures), strict=True)
                features, pasts = torch.cat(grids), []
                for time_s, cells in zip(times_s, features, strict=True):
                    past_frames = (PastFrame(mean, time_s - then_s) for then_s, mean in earlier)
                    pasts.append([g for g in past_frames if g.gap_s <= past.seconds])
                    earlier.appendleft((time_s, cells.float().mean(0)))
                yield from map(TimedPrediction, times_s, sizes, self._judge(features, known, pasts))

    def answer_all(self, data: Data, examples: Sequence[Example]) -> list[Answer]:
        past = self.predictor.recipe.past
        self.cache.fill(data.examples if past.frames else examples)
        examples = self._sight.marked(examples) if self._sight else examples
        answers = self.predictor.answer_all(examples, BatchLoader(data.examples, self.cache, past))
        return self._blended(answers, (self.cache.mean(example)[None] for example in examples))

    def predict(self, data: Data, examples: Sequence[Example]) -> dict[str, list[Answer]]:
        """An answer for each example, from the model and from each baseline.

        An image that is no longer on disk is not used, even if the cache still has its features.
        """
        intact, train = [e for e in data.examples if e.is_intact()], data.fullest("train")
        answers = {"model": self.answer_all(Data(examples=intact, dropped=[]), examples)}
        if self.setup.released:
            return answers
        if lost := len(set(train) - set(intact)):
            log.warning(
                "%d training images have moved or changed, so the baseline that copies the "
                "nearest one is not scored.",
                lost,
            )
        else:
            self.cache.fill(train)
            answers["nearest_image"] = baselines.nearest_image(train, examples, self.cache)
        return answers | {"most_frequent": baselines.most_frequent(data.split("train"), examples)}

    def write(self, data: Data, split: str) -> dict[str, list[str]]:
        """Each system's sentence for each example of the split that has references."""
        return _sentences(held_out := self._held_out(data, split), self.predict(data, held_out))

    def evaluate(
        self, data: Data, split: str, metrics: Iterable[str] | None, seed: int
    ) -> Evaluation:
        held_out = self._held_out(data, split)
        answers = self.predict(data, held_out)
        sentences, scores, labels = _sentences(held_out, answers), {}, {}
        if sentences["model"]:
            found = score_sentences(data.fullest(split), sentences, metrics, seed)
            scores = {system: each.summary() for system, each in found.items()}
        if self.setup.labels and any(e.phase or e.tips is not None for e in held_out):
            labels = {name: score_labels(held_out, [each], seed) for name, each in answers.items()}
        return Evaluation(
            split=split,
            measured_on=data.measured_on(split),
            scores=scores,
            sentences=sentences,
            labels=labels,
            given=self.predictor.recipe.prompt.given,
        )

    def _blended(self, answers: list[Answer], features: Iterable[Tensor]) -> list[Answer]:
        if not (retrieval := self.retrieval):
            return answers
        pairs = zip(answers, features, strict=True)
        return [blended(answer, cells, retrieval, retrieval.share) for answer, cells in pairs]

    def _take_in(self, image: Image.Image) -> tuple[Tensor, Known]:
        return self.backbone([image]), self._seen(image, Known())

    def _seen(self, image: Image.Image, known: Known) -> Known:
        if self._sight and known.instruments is None:
            return known._replace(instruments=self._sight.names_in(image))
        return known

    def _load_backbone(self, recipe: Recipe) -> Backbone:
        own = self.folder.backbone
        copy = (
            f"put the files of '{recipe.features.backbone}', as they were in training, into {own}"
        )
        if own.is_dir():
            recipe = recipe.changed({"features": {"backbone": str(own)}})
        try:
            backbone = build_backbone(recipe, find_accelerator().device)
        except MissingBackboneError as error:
            remedy = Remedy(f"Check the connection, or {copy}")
            raise MissingBackboneError(error.cause, remedy) from None
        if backbone.digest != self.setup.backbone_digest:
            raise InputError(
                f"The weights of '{recipe.features.backbone}' are not those that "
                f"{self.folder.path} was trained on.",
                Remedy(f"Train into a new folder, or {copy}"),
            )
        return backbone

    def _held_out(self, data: Data, split: str) -> list[Example]:
        if not (held_out := data.split(split)):
            raise InputError(
                f"The run in {self.folder.path} has no '{split}' images.",
                Remedy("Name others to score", argument="dataset"),
            )
        return held_out

    def _judge(
        self, features: Tensor, known: Sequence[Known], pasts: Sequence[Sequence[PastFrame]] = ()
    ) -> list[Prediction]:
        batch = Batch.of(features, pasts, self.predictor.recipe.past.frames)
        answers = self._blended(self.predictor.answer(batch._replace(known=known)), features)
        confidence, is_familiar = self.calibration.confidence, self.calibration.is_familiar
        return [
            Prediction(answer, confidence(answer.log_probability), is_familiar(cells))
            for answer, cells in zip(answers, features, strict=True)
        ]


def _sentences(
    examples: Sequence[Example], systems: dict[str, list[Answer]]
) -> dict[str, list[str]]:
    return {
        name: [a.sentence or "" for e, a in zip(examples, answers, strict=True) if e.sentences]
        for name, answers in systems.items()
    }
