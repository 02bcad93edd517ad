"""The life of a run: start or resume it, then load it to score or to write."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from trocar import __version__
from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.run import Data, Evaluation, Example, RunFolder, Setup, Stage
from trocar.instruct import baselines
from trocar.instruct.backbone import Backbone
from trocar.instruct.checkpoint import read_tensors
from trocar.instruct.cleaning import clean
from trocar.instruct.features import FeatureCache
from trocar.instruct.hardware import find_accelerator
from trocar.instruct.recipe import Recipe
from trocar.instruct.splits import default_split, split_examples
from trocar.instruct.training import Trainer
from trocar.instruct.vocabulary import Vocabulary
from trocar.instruct.writer import Sentence, Writer
from trocar.scoring import Scores, score_systems

SPLIT_SEED = 0
"""A run's seed leaves the split alone, so that runs with different seeds can be compared."""

log = logging.getLogger(__name__)


def train_run(
    records: Sequence[Record], folder: Path, recipe: Recipe, split: str | None, seed: int
) -> bool:
    """Train into `folder`, or go on from where it stands. True in the process that writes."""
    run, accelerator = RunFolder(folder), find_accelerator()
    if not run.begun and folder.exists() and (folder.is_file() or _has_other_files(folder)):
        raise InputError(f"{folder} is in use and is not a run. Name a new folder.")
    data, split = _prepare(records, recipe, split)
    vocabulary = Vocabulary.count(
        (sentence for example in data.split("train") for sentence in example.sentences),
        recipe.text.min_count,
    )
    backbone = Backbone(recipe.features, recipe.precision, accelerator.device)
    setup = Setup(
        trocar=__version__,
        recipe=recipe.model_dump(),
        seed=seed,
        split=split,
        backbone_digest=backbone.digest,
        feature_width=backbone([Image.new("RGB", (8, 8))]).shape[-1],
        vocabulary=vocabulary.words,
    )
    if run.begun:
        _require_same(run, setup, data)
    cache = FeatureCache(backbone)
    cache.fill(data.examples[accelerator.process_index :: accelerator.num_processes])
    accelerator.wait_for_everyone()
    if not run.finished:
        if accelerator.is_main_process:
            run.write_start(setup, data)
        Trainer(
            run, Writer.untrained(setup, accelerator.device), data, cache, accelerator, seed
        ).fit()
    return bool(accelerator.is_main_process)


class TrainedRun:
    """A finished run, with its best weights: of all, or of one `stage`."""

    def __init__(self, folder: Path, stage: Stage | None = None) -> None:
        self.folder = RunFolder(folder)
        setup = self.folder.read_setup()
        if not self.folder.finished:
            raise InputError(
                f"{folder} has not finished. Run the same `trocar train` to resume it."
            )
        self.writer = Writer.untrained(setup, find_accelerator().device)
        self.writer.model.load_state_dict(read_tensors(self.folder.weights(stage)))
        recipe = self.writer.recipe
        self.backbone = Backbone(recipe.features, recipe.precision, self.writer.device)
        if self.backbone.digest != setup.backbone_digest:
            raise InputError(
                f"The weights of '{recipe.features.backbone}' are not those that {folder} was "
                "trained on. Restore that version of the backbone, or train again."
            )

    def write(self, image: Image.Image) -> Sentence:
        return self.writer.write(self.backbone([image]))[0]

    def predict(self, data: Data, split: str) -> dict[str, list[str]]:
        """A sentence for each example of the split, from the model and from each baseline."""
        train, held_out = data.split("train"), data.split(split)
        if not held_out:
            raise InputError(f"The run in {self.folder.path} has no '{split}' images.")
        cache = FeatureCache(self.backbone)
        cache.fill(train + held_out)
        return {
            "model": self.writer.describe(held_out, cache),
            "nearest_image": baselines.nearest_image(train, held_out, cache),
            "most_frequent": baselines.most_frequent(train, held_out),
        }

    def evaluate(
        self, data: Data, split: str, metrics: Iterable[str] | None, seed: int
    ) -> Evaluation:
        sentences = self.predict(data, split)
        scores = score_examples(data.split(split), sentences, metrics, seed)
        summaries = {system: found.summary() for system, found in scores.items()}
        return Evaluation(split=split, scores=summaries, sentences=sentences)


def score_examples(
    examples: Sequence[Example],
    systems: dict[str, list[str]],
    metrics: Iterable[str] | None,
    seed: int,
) -> dict[str, Scores]:
    """Score against the whole references: normalised, but neither cut short nor given UNKNOWN."""
    return score_systems(
        {at: example.sentences for at, example in enumerate(examples)},
        {name: dict(enumerate(sentences)) for name, sentences in systems.items()},
        metrics,
        tokenized=True,
        seed=seed,
        groups={at: example.procedure for at, example in enumerate(examples) if example.procedure},
    )


def _prepare(records: Sequence[Record], recipe: Recipe, split: str | None) -> tuple[Data, str]:
    data = clean(records, recipe)
    for reason, count in Counter(dropped.reason for dropped in data.dropped).items():
        log.warning("Dropped %d images: %s. The run's report lists them.", count, reason)
    if not data.examples:
        raise InputError("No readable image has a sentence, so there is nothing to train on.")
    split = split or default_split(data.examples)
    data = Data(examples=split_examples(data.examples, split, SPLIT_SEED), dropped=data.dropped)
    sizes = (len(data.split(name)) for name in ("train", "val", "test"))
    log.info("Split '%s': %d images to train on, %d to validate, %d to test.", split, *sizes)
    return data, split


def _has_other_files(folder: Path) -> bool:
    """A start that was killed may have left its data, or a hidden part of a file."""
    return any(p.name != "data.json" and not p.name.startswith(".") for p in folder.iterdir())


def _require_same(run: RunFolder, setup: Setup, data: Data) -> None:
    def content(of: Data) -> list[object]:
        return [(example.digest, example.sentences, example.split) for example in of.examples]

    stored = run.read_setup()
    same = {
        "recipe": Recipe.model_validate(stored.recipe) == Recipe.model_validate(setup.recipe),
        "seed": stored.seed == setup.seed,
        "backbone": stored.backbone_digest == setup.backbone_digest,
        "data set or split": content(run.read_data()) == content(data),
    }
    if different := [name for name in same if not same[name]]:
        raise InputError(f"{run.path} holds a run with another {different[0]}. Name a new folder.")
