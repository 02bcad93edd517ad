"""Writing a model to hand on. This needs the extra `train`."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trocar.errors import InputError
from trocar.formats.documents import read_json
from trocar.formats.outputs import check_release_folder, releasing
from trocar.formats.run import Data, RunFolder
from trocar.models.backbone import backbone_files
from trocar.models.instruct.runs import calibrate
from trocar.protocol.release import licence_named
from trocar.report.release import model_card
from trocar.report.release.model_card import ScoreTable
from trocar.workflows.evaluating import QUICK_METRICS
from trocar.workflows.held_out import require_intact
from trocar.workflows.trained_runs import open_run

_WITHOUT_RETRIEVAL = (
    "It was trained with retrieval of its training sentences, which are not released. The scores "
    "and the confidence are those of the model as it is here."
)


@dataclass(frozen=True)
class ReleasedModel:
    path: Path
    card: Path
    needs_connection: bool
    notes: list[str]


def release_model(
    run: str | Path, path: str | Path, *, with_backbone: bool = False, licence: str | None = None
) -> ReleasedModel:
    """Write a run's weights and settings into a new folder, with a model card and checksums.

    It holds no frame, no path and no list of sentences, and serves wherever a run does for
    inference. `with_backbone` adds the backbone's files, for use with no connection.
    """
    source, folder = RunFolder(Path(run)), Path(path).resolve()
    if (setup := source.read_setup()).released:
        raise InputError(f"{run} is a released model already. Name the run that it came from.")
    if not source.finished:
        raise source.unfinished()
    try:
        licence = licence and licence_named(licence)
    except ValueError as error:
        raise InputError(f"As the licence, {error}.") from None
    check_release_folder(folder)
    data, backbone = source.read_data(), setup.recipe["features"]["backbone"]
    notes = [_WITHOUT_RETRIEVAL] if setup.recipe.get("retrieval") else []
    with releasing(folder) as draft:
        _copy(source, release := RunFolder(draft))
        shutil.copyfile(source.path / "history.json", draft / "history.json")
        if source.detector.is_dir():
            _copy(RunFolder(source.detector), RunFolder(release.detector))
        is_local = source.backbone.is_dir() or Path(backbone).is_absolute()
        if not setup.finding and (with_backbone or is_local):
            open_run(source.path)  # It fetches the backbone, and refuses another.
            release.backbone.mkdir()
            for file in backbone_files(
                str(source.backbone) if source.backbone.is_dir() else backbone
            ):
                shutil.copyfile(file, release.backbone / file.name)
        tables = _scored_again(release, data) if notes else _stored_scores(source)
        model_card.write_model_card(release, data, tables, licence, notes)
        needs_connection = not (setup.finding or release.backbone.is_dir())
    return ReleasedModel(folder, folder / model_card.MODEL_CARD, needs_connection, notes)


def _copy(run: RunFolder, release: RunFolder) -> None:
    """Copy a run's settings and weights, without retrieval or the path of a local backbone."""
    setup = run.read_setup()
    recipe, features = dict(setup.recipe), setup.recipe["features"]
    if (backbone := Path(features["backbone"])).is_absolute():
        recipe["features"] = features | {"backbone": backbone.name}
    if recipe.get("retrieval"):
        recipe |= {"retrieval": False, "prompt": recipe["prompt"] | {"nearest": 0}}
    finding = setup.finding and setup.finding.model_copy(
        update={
            "backbone": {k: v for k, v in setup.finding.backbone.items() if k != "_name_or_path"}
        }
    )
    release.write_setup(
        setup.model_copy(update={"recipe": recipe, "finding": finding, "released": True})
    )
    for file in (run.weights(), run.calibration):
        shutil.copyfile(file, release.path / file.name)


def _stored_scores(run: RunFolder) -> list[ScoreTable]:
    if not run.read_setup().finding:
        return [*map(model_card.writers_scores, run.read_evaluations())]
    files = {split: run.path / f"scores-{split}.json" for split in ("test", "val")}
    return [
        model_card.finders_scores(split, read_json(file, dict[str, Any], "a run's scores"))
        for split, file in files.items()
        if file.exists()
    ]


def _scored_again(release: RunFolder, data: Data) -> list[ScoreTable]:
    require_intact([example for example in data.examples if not example.is_intact()])
    model = open_run(release.path)
    answers = model.answer_all(data, data.fullest("val"))
    model.cache.fill(data.examples)
    calibrate(answers, data, model.cache, model.setup.seed).write(release.calibration)
    splits = [split for split in ("test", "val") if data.split(split)]
    return [model_card.writers_scores(model.evaluate(data, s, QUICK_METRICS, 0)) for s in splits]
