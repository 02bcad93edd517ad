"""Going on with a run that has begun: to its end, or for longer."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from trocar.errors import InputError
from trocar.formats.outputs import Output
from trocar.formats.run import Data, RunFolder, Setup, Stage
from trocar.models.checkpoint import Checkpoint, read_tensors
from trocar.models.settings import AnyRecipe

MOST_NAMED = 5

log = logging.getLogger(__name__)


def go_on_with(
    run: RunFolder, setup: Setup, data: Data, recipe: AnyRecipe, accelerator: Accelerator
) -> None:
    """Refuse a run that was begun otherwise, unless it is only to be trained for longer."""
    longer = _require_same(run, setup, data, recipe) if run.begun and run.has_learnt else None
    accelerator.wait_for_everyone()
    if longer and accelerator.is_main_process:
        _lengthen(run, recipe, longer)
        run.write_start(setup, data)
    accelerator.wait_for_everyone()


def _require_same(run: RunFolder, setup: Setup, data: Data, recipe: AnyRecipe) -> Stage | None:
    """Gives the first stage that the recipe makes longer."""
    stored = run.read_setup()
    if stored.kind != setup.kind:
        raise _refusal(run, "another recipe", [f"'{stored.recipe['name']}', not '{recipe.name}'"])
    before, now = (_flat(each) for each in (recipe.model_validate(stored.recipe), recipe))
    changed = [key for key in now if before[key] != now[key]]
    longer = {
        key: stage
        for stage, table in recipe.stages
        for key in (f"{table}.epochs", f"{table}.min_steps")
        if key in changed and now[key] > before[key]
    }
    settings = [
        f"{key} is {before[key]!r}, not {now[key]!r}" for key in changed if key not in longer
    ]
    for what, differences in {
        "another recipe": settings,
        "another seed": [f"{stored.seed}, not {setup.seed}"] * (stored.seed != setup.seed),
        "another backbone": ["its weights differ"]
        * (stored.backbone_digest != setup.backbone_digest),
        "another data set or split": _differences(run.read_data(), data),
    }.items():
        if differences:
            raise _refusal(run, what, differences)
    return next(iter(longer.values()), None)


def _flat(recipe: AnyRecipe) -> dict[str, Any]:
    """By dotted key. A recipe's name is only that of its file."""
    settings: dict[str, Any] = {}
    for name, part in recipe.model_dump(exclude={"name"}).items():
        own = {f"{name}.{key}": v for key, v in part.items()} if isinstance(part, dict) else None
        settings |= own or {name: part}
    return settings


def _differences(before: Data, now: Data) -> list[str]:
    old, new = ([e.model_dump(exclude={"image"}) for e in of.examples] for of in (before, now))
    if old == new:
        return []
    by_digest = {content["digest"]: content for content in old}
    kept = {example.digest for example in now.examples}
    images = defaultdict(list, {"gone": [e for e in before.examples if e.digest not in kept]})
    for example, content in zip(now.examples, new, strict=True):
        if (earlier := by_digest.get(example.digest)) is None:
            images["new"].append(example)
        elif other := [key for key in content if content[key] != earlier[key]]:
            images[f"with a change in {other[0]}"].append(example)
    found = [
        f"images {how}: {len(own)}, such as {own[0].image.name}"
        for how, own in images.items()
        if own
    ]
    return found or ["the images are listed in another order, or another number of times"]


def _refusal(run: RunFolder, what: str, differences: Sequence[str]) -> InputError:
    more = f"; and {len(differences) - MOST_NAMED} more" * (len(differences) > MOST_NAMED)
    named = "; ".join(differences[:MOST_NAMED]) + more
    return InputError(f"{run.path} holds a run with {what} ({named}). Name a new folder.")


def _lengthen(run: RunFolder, recipe: AnyRecipe, stage: Stage) -> None:
    """Go on from the best epoch up to the end of `stage`. Any later stage is trained again."""
    order = [name for name, _ in recipe.stages]
    has_weights = run.weights().exists()
    history = run.read_history() if has_weights else Checkpoint.read(run.checkpoint).history
    kept = [epoch for epoch in history if order.index(epoch.stage) <= order.index(stage)]
    if has_weights or kept != history:
        best = read_tensors(run.weights(None if kept == history else stage))
        Checkpoint(kept, {name: each.clone() for name, each in best.items()}, best).write(
            run.checkpoint
        )
    if run.finished:
        earlier = RunFolder(run.path / f"after-{len(history)}-epochs")
        earlier.write_start(run.read_setup(), run.read_data())
        for file in run.results():
            shutil.copyfile(file, earlier.path / file.name)
        for part in filter(Path.is_dir, (run.backbone, run.detector)):
            shutil.copytree(part, earlier.path / part.name, dirs_exist_ok=True)
        log.info("Training for longer. The run as it was is kept in %s.", earlier.path)
    for file in run.results():
        if file != run.weights(order[0]):
            file.unlink()
    for page in run.path.glob("report*.html"):
        Output(page).remove()
