"""Starting or resuming a run: prepare the data, extract its features, train, and calibrate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from accelerate import Accelerator
from filelock import Timeout

from trocar import __version__
from trocar.dataset import Record
from trocar.errors import InputError
from trocar.formats.files import make_private
from trocar.formats.run import Data, RunFolder, Setup
from trocar.models.backbone import Backbone
from trocar.models.checkpoint import load_weights
from trocar.models.devices import find_accelerator
from trocar.models.feature_cache import FeatureCache
from trocar.models.instruct.batch import BatchLoader
from trocar.models.instruct.calibration import Calibration, fit_novelty, fit_scaling
from trocar.models.instruct.metrics import is_right
from trocar.models.instruct.predictor import Predictor
from trocar.models.instruct.preprocessing import labels_of, prepare, with_room_for, words_of
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.training import Trainer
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
) -> bool:
    """Train into `folder`, or go on from where it stands. True in the process that writes.

    `protocol` is that of the study which the records are from.
    """
    run, accelerator = RunFolder(folder), find_accelerator()
    require_free(run)
    data, split = prepare(records, recipe, split, drop_copies=drop_copies)
    recipe = with_room_for(data.split("train"), recipe)
    vocabulary, labels = words_of(data.split("train"), recipe), labels_of(data.split("train"))
    backbone = Backbone(recipe.features, recipe.precision, accelerator.device)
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
    with _alone_in(run) if accelerator.is_main_process else nullcontext():
        if run.begun and run.has_learnt:
            _require_same(run, setup, data)
        _fit(run, setup, data, FeatureCache(backbone), accelerator)
    return bool(accelerator.is_main_process)


def require_free(run: RunFolder) -> None:
    """A run's folder is new, or empty but for hidden files, or already that run's."""
    if run.begun:
        run.read_setup()
    elif run.path.is_file() or any(not p.name.startswith(".") for p in run.path.glob("*")):
        raise InputError(f"{run.path} is in use and is not a run. Name a new folder.")


@contextmanager
def _alone_in(run: RunFolder) -> Iterator[None]:
    make_private(run.path)
    try:
        held = run.lock().acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another process is training in {run.path}. Wait for it to end, or name a new folder."
        ) from None
    with held:
        yield


def _fit(
    run: RunFolder, setup: Setup, data: Data, cache: FeatureCache, accelerator: Accelerator
) -> None:
    """Do whatever is still to do. The data is written again, since its images may have moved."""
    predictor = Predictor.untrained(setup, accelerator.device)
    cache.fill(data.examples[accelerator.process_index :: accelerator.num_processes])
    accelerator.wait_for_everyone()
    if not run.weights().exists():
        if accelerator.is_main_process:
            run.calibration.unlink(missing_ok=True)
            run.write_start(setup, data)
        Trainer(run, predictor, data, cache, accelerator, setup.seed).fit()
    elif accelerator.is_main_process:
        run.write_data(setup, data)
    if accelerator.is_main_process and not run.finished:
        load_weights(predictor.network, run.weights())
        _calibrate(predictor, data, cache, setup.seed).write(run.calibration)
    accelerator.wait_for_everyone()


def _calibrate(predictor: Predictor, data: Data, cache: FeatureCache, seed: int) -> Calibration:
    judged = data.fullest("val")
    answers = predictor.answer_all(judged, BatchLoader(data.examples, cache, predictor.recipe.past))
    scaling = fit_scaling(
        [answer.log_probability for answer in answers], list(map(is_right, judged, answers))
    )
    return Calibration(*scaling, *fit_novelty(data.split("train"), data.split("val"), cache, seed))


def _require_same(run: RunFolder, setup: Setup, data: Data) -> None:
    def content(of: Data) -> list[object]:
        return [example.model_dump(exclude={"image"}) for example in of.examples]

    stored = run.read_setup()
    same = {
        "recipe": Recipe.model_validate(stored.recipe) == Recipe.model_validate(setup.recipe),
        "seed": stored.seed == setup.seed,
        "backbone": stored.backbone_digest == setup.backbone_digest,
        "data set or split": content(run.read_data()) == content(data),
    }
    if different := [name for name in same if not same[name]]:
        raise InputError(f"{run.path} holds a run with another {different[0]}. Name a new folder.")
