"""Training a model, and scoring it. These need the extra `train`."""

from pathlib import Path

import pandas as pd

from trocar.errors import InputError, Remedy
from trocar.models.backbone import MissingBackboneError
from trocar.models.detect.recipe import find_recipe
from trocar.models.instruct.recipe import Recipe, load_recipe
from trocar.models.instruct.runs import train_run
from trocar.models.settings import DEFAULT_RECIPE, RecipeLike
from trocar.workflows.datasets import read_dataset
from trocar.workflows.detecting import train_to_find
from trocar.workflows.evaluating import QUICK_METRICS, evaluate, evaluate_own
from trocar.workflows.held_out import Evaluated
from trocar.workflows.trained_runs import open_run, sight_of

__all__ = ["evaluate", "train"]


def train(
    dataset: str | Path | pd.DataFrame,
    run: str | Path,
    *,
    recipe: RecipeLike = DEFAULT_RECIPE,
    backbone: str | None = None,
    split: str | None = None,
    images: str | Path | None = None,
    labels: str | Path | None = None,
    real_names: bool = False,
    drop_copies: bool = False,
    seed: int = 0,
) -> Evaluated | None:
    """Train on a study, a caption file or CholecT50, or resume, and score the validation split.

    A DataFrame has the columns of a caption table. The recipes "detect" and "segment" learn marks,
    from a study or from a file such as COCO. With more epochs, a finished run trains on.

    `recipe` is a name, a TOML file, or a mapping with the settings of such a file. `split` is
    given, procedure, within or random: by default the study's or the file's own, else procedure.
    `labels` is a folder of CholecT50's label files, to go with a caption file. A study's procedures
    go by pseudonyms, unless `real_names` is set. A picture that is in two splits is an error,
    unless `drop_copies` keeps it in the first alone.

    Under torchrun, every process but the first gets None.
    """
    settings, folder = find_recipe(recipe) or load_recipe(recipe), Path(run)
    if backbone:
        located = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
        settings = settings.changed({"features": {"backbone": located}})
    try:
        if not isinstance(settings, Recipe):
            if labels:
                raise InputError(
                    "CholecT50's labels go with captions. For its boxes, name its folder."
                )
            if isinstance(dataset, pd.DataFrame):
                raise InputError("A DataFrame holds captions. For marks, name a study or a file.")
            return train_to_find(
                dataset,
                folder,
                settings,
                split=split,
                images=Path(images) if images else None,
                real_names=real_names,
                drop_copies=drop_copies,
                seed=seed,
            )
        found = read_dataset(dataset, images, labels, real_names=real_names)
        how = found.split_for(split)
        sight = sight_of(Path(settings.prompt.detector)) if settings.prompt.detector else None
        writes = train_run(
            found.records,
            folder,
            settings,
            how,
            seed,
            found.protocol,
            drop_copies=drop_copies,
            sight=sight,
        )
    except MissingBackboneError as error:
        advice = "Check the name and the connection, or name another model or a folder"
        raise MissingBackboneError(error.cause, Remedy(advice, argument="backbone")) from None
    if not writes:
        return None
    trained = open_run(folder)
    return evaluate_own(trained, trained.folder.read_data(), "val", QUICK_METRICS, seed=0).summary
