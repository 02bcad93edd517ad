"""The settings that recipes for every kind of model share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from trocar.errors import InputError, explain
from trocar.formats.documents import read_toml
from trocar.formats.run import Stage
from trocar.protocol.fields import Section

Precision = Literal["auto", "fp32"]
RecipeLike = str | Path | Mapping[str, Any]
DEFAULT_RECIPE = "fast"


class Features(Section):
    backbone: str = "microsoft/resnet-101"
    image_px: Annotated[int, Field(ge=16, le=2048)] = 448
    pooling: Literal["max", "mean", "head"] = "max"
    grid: Annotated[int, Field(ge=1, le=64)] = 14


class Schedule(Section):
    epochs: PositiveInt = 50
    min_steps: NonNegativeInt = 0
    batch: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-4
    warmup_steps: NonNegativeInt = 20_000
    decay: Literal["inverse-sqrt", "cosine", "none"] = "inverse-sqrt"


class AnyRecipe(Section):
    name: str
    precision: Precision = "auto"

    @property
    def stages(self) -> list[tuple[Stage, str]]:
        """The stages of training in order, each with the name of its table."""
        return []

    def changed(self, changes: Mapping[str, Any], source: object = "The recipe") -> Self:
        """This recipe with some settings replaced. `source` says in an error whose they are."""
        settings = self.model_dump()
        for key, value in changes.items():
            is_table = isinstance(settings.get(key), dict) and isinstance(value, dict)
            settings[key] = settings[key] | value if is_table else value
        try:
            return self.model_validate(settings)
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}.") from None


def read_recipe(recipe: RecipeLike) -> tuple[str, dict[str, Any], object]:
    """The name of a recipe, what a TOML file or a mapping changes of it, and what to call that."""
    if isinstance(recipe, Mapping):
        changes = dict(recipe)
        return str(changes.pop("base", DEFAULT_RECIPE)), changes, "The recipe"
    if (path := Path(recipe)).suffix.lower() != ".toml":
        return str(recipe), {}, recipe
    changes = read_toml(path, dict[str, Any])
    if "base" not in changes:
        raise InputError(
            f'{path} must start with the recipe that it changes, such as base = "fast".'
        )
    return str(changes.pop("base")), {"name": path.stem} | changes, path
