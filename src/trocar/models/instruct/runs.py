"""Starting or resuming a run: prepare the data, extract its features, train, and calibrate."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from accelerate import Accelerator

from trocar import __version__
from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.run import Data, RunFolder, Setup
from trocar.models.backbone import Backbone
from trocar.models.checkpoint import load_weights
from trocar.models.devices import find_accelerator
from trocar.models.feature_cache import FeatureCache
from trocar.models.instruct.batch import BatchLoader
from trocar.models.instruct.building import build_backbone, build_predictor
from trocar.models.instruct.calibration import Calibration, fit_novelty, fit_scaling
from trocar.models.instruct.ensemble import fit_share
from trocar.models.instruct.metrics import is_right
from trocar.models.instruct.predictor import Answer
from trocar.models.instruct.preprocessing import labels_of, prepare, with_room_for, words_of
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.retrieval import Retrieval
from trocar.models.instruct.sightings import Sight
from trocar.models.instruct.training import Trainer
from trocar.models.resuming import go_on_with
from trocar.models.runs import alone_in, require_free
from trocar.protocol import Protocol
from trocar.protocol.sections import Privacy


def train_run(
    records: Sequence[Record],
    folder: Path,
    recipe: Recipe,
    split: str | None,
    seed: int,
    protocol: Protocol | None = None,
    *,
    drop_copies: bool = False,
    sight: Sight | None = None,
) -> bool:
    """Train into `folder`, or go on from where it stands. True in the process that writes.

    `protocol` is that of the study which the records are from, and `sight` is the detector
    that the recipe names.
    """
    run, accelerator = RunFolder(folder), find_accelerator()
    require_free(run)
    data, split = prepare(records, recipe, split, drop_copies=drop_copies)
    recipe = with_room_for(data.split("train"), recipe)
    if recipe.retrieval and not any(example.sentences for example in data.examples):
        raise InputError(
            f"The recipe '{recipe.name}' needs sentences, and no image has one. Use fast."
        )
    if sight:
        sight.require_blind_to(data, from_study=protocol is not None)
        data = Data(examples=sight.marked(data.examples), dropped=data.dropped)
        recipe = recipe.changed({"prompt": {"detector": sight.run.identity()}})
    vocabulary = words_of(data.split("train"), recipe)
    labels = None if recipe.is_pretrained else labels_of(data.split("train"))
    backbone = build_backbone(recipe, accelerator.device)
    setup = Setup(
        trocar=__version__,
        recipe=recipe.model_dump(),
        seed=seed,
        split=split,
        backbone_digest=backbone.digest,
        feature_width=backbone.blank.shape[-1],
        vocabulary=vocabulary,
        labels=labels,
        privacy=protocol.privacy.of_any_video if protocol else Privacy(),
        from_study=protocol is not None,
        notice=protocol.notice if protocol else "",
    )
    with alone_in(run) if accelerator.is_main_process else nullcontext():
        go_on_with(run, setup, data, recipe, accelerator)
        _fit(run, setup, data, backbone, accelerator, sight)
    return bool(accelerator.is_main_process)


def _fit(
    run: RunFolder,
    setup: Setup,
    data: Data,
    backbone: Backbone,
    accelerator: Accelerator,
    sight: Sight | None,
) -> None:
    """Do whatever is still to do. The data is written again, since its images may have moved."""
    cache, train = FeatureCache(backbone), data.fullest("train")
    cache.fill(data.examples[accelerator.process_index :: accelerator.num_processes])
    accelerator.wait_for_everyone()
    retrieval = Retrieval.fit(train, cache) if setup.recipe["retrieval"] else None
    predictor = build_predictor(setup, backbone, retrieval)
    if not run.weights().exists():
        if accelerator.is_main_process:
            run.calibration.unlink(missing_ok=True)
            run.write_start(setup, data)
            if sight:
                sight.copy_into(run)
        Trainer(run, predictor, data, cache, accelerator, setup.seed).fit()
    elif accelerator.is_main_process:
        run.write_data(setup, data)
    if accelerator.is_main_process and not run.finished:
        load_weights(predictor.network, run.weights())
        judged, loader = (
            data.fullest("val"),
            BatchLoader(data.examples, cache, predictor.recipe.past),
        )
        answers = predictor.answer_all(judged, loader)
        if retrieval:
            answers = fit_share(judged, answers, cache, retrieval)
            retrieval.write(run.retrieval)
        calibrate(answers, data, cache, setup.seed).write(run.calibration)
    accelerator.wait_for_everyone()


def calibrate(answers: Sequence[Answer], data: Data, cache: FeatureCache, seed: int) -> Calibration:
    """By the `answers` for the validation split."""
    right = [*map(is_right, data.fullest("val"), answers)]
    scaling = fit_scaling([answer.log_probability for answer in answers], right)
    return Calibration(*scaling, *fit_novelty(data.split("train"), data.split("val"), cache, seed))
