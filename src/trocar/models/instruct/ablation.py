"""The paper's configurations C1 to C5 and Bi-RNN, and the claims that it makes about them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from trocar.dataset import Record
from trocar.errors import InputError, Remedy
from trocar.formats.run import Data, RunFolder, Stage
from trocar.models.instruct.preprocessing import prepare
from trocar.models.instruct.recipe import Recipe, load_recipe
from trocar.models.instruct.runs import train_run
from trocar.models.instruct.trained_run import TrainedRun
from trocar.models.runs import require_free
from trocar.models.settings import RecipeLike
from trocar.protocol import Protocol


class Configuration(NamedTuple):
    """One without self-critical training is the first stage of the run that goes on to it."""

    name: str
    description: str
    recipe: str
    stage: Stage | None = None


CONFIGURATIONS: tuple[Configuration, ...] = (
    Configuration("Bi-RNN", "the earlier work", "bi-rnn"),
    Configuration("C1", "LSTM", "lstm"),
    Configuration("C2", "soft attention", "soft-attention", "cross-entropy"),
    Configuration("C3", "transformer", "sigformer", "cross-entropy"),
    Configuration("C4", "soft attention + self-critical", "soft-attention"),
    Configuration("C5", "transformer + self-critical (SIG-Former)", "sigformer"),
)
CLAIMS = {
    "SIG-Former beats Bi-RNN": ("C5", "Bi-RNN"),
    "Soft attention beats the plain LSTM": ("C2", "C1"),
    "The transformer beats the LSTM": ("C3", "C1"),
    "The transformer beats soft attention": ("C3", "C2"),
    "Self-critical training helps soft attention": ("C4", "C2"),
    "Self-critical training helps the transformer": ("C5", "C3"),
}


def recipes_with(changes: Mapping[str, Any], source: object) -> dict[str, Recipe]:
    """Each configuration's recipe with the same changes. One with a single stage keeps to it."""
    recipes = {}
    for name in dict.fromkeys(configuration.recipe for configuration in CONFIGURATIONS):
        published = load_recipe(name)
        recipe = published.changed(changes, source)
        if not published.self_critical.epochs:
            recipe = recipe.changed({"self_critical": {"epochs": 0}})
        elif not recipe.self_critical.epochs:
            raise InputError(f"{source}: C4 and C5 need self_critical.epochs of 1 or more.")
        recipes[name] = recipe
    return recipes


def beside(papers: Mapping[str, Recipe], others: Sequence[RecipeLike]) -> dict[str, Recipe]:
    """Other recipes by name. They get the paper's text and cleaning, and so the same references."""
    shared = papers["sigformer"].model_dump(include={"text", "cleaning"})
    recipes: dict[str, Recipe] = {}
    for recipe in map(load_recipe, others):
        if recipe.name in (*papers, *recipes, *(each.name for each in CONFIGURATIONS)):
            raise InputError(f"The tables have a model called '{recipe.name}' already.")
        if recipe.prompt.given or recipe.prompt.detector:
            raise InputError(
                f"The paper's models see only the image, and '{recipe.name}' sees more."
            )
        recipes[recipe.name] = recipe.changed(shared)
    return recipes


def train_configurations(
    records: Sequence[Record],
    folder: Path,
    recipes: Mapping[str, Recipe],
    split: str,
    seed: int,
    protocol: Protocol | None,
    *,
    drop_copies: bool,
) -> tuple[Data, dict[str, list[str]]]:
    """Train or resume each run. Gives their data, and each system's sentences for the test."""
    for name in recipes:
        require_free(RunFolder(folder / name))
    data, _ = prepare(records, recipes["sigformer"], split, drop_copies=drop_copies)
    if not data.fullest("test"):
        remedy = Remedy("Add some, or divide the images in another way", argument="split")
        raise InputError(f"The split '{split}' leaves no image to test on.", remedy)
    for name, recipe in recipes.items():
        train_run(records, folder / name, recipe, split, seed, protocol, drop_copies=drop_copies)
    sentences = {}
    others = recipes.keys() - {configuration.recipe for configuration in CONFIGURATIONS}
    for configuration in (*CONFIGURATIONS, *(Configuration(n, n, n) for n in sorted(others))):
        run = TrainedRun(folder / configuration.recipe, configuration.stage)
        data = run.folder.read_data()
        written = run.write(data, "test")
        sentences[configuration.name] = written.pop("model")
    return data, sentences | written
