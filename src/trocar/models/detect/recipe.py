"""The settings of a model that finds things, and of its training."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat

from trocar.formats.run import Stage
from trocar.models.settings import AnyRecipe, RecipeLike, Schedule, read_recipe
from trocar.protocol.fields import Fraction, Section


class Backbone(Section):
    """An image is seen with about `image_px` squared pixels, in the usual shape of the data's.

    The last `trained_share` of the backbone learns too, at `rate_share` of the learning rate.
    """

    backbone: str = "facebook/dinov2-small"
    image_px: Annotated[int, Field(ge=56, le=2048)] = 296
    trained_share: Fraction = 1 / 3
    rate_share: NonNegativeFloat = 0.06


class Model(Section):
    """With "tips", all instruments are one class, with one point at the middle of their tips."""

    finds: Literal["objects", "tips", "masks"] = "objects"
    width: Annotated[int, Field(ge=8, le=1024, multiple_of=8)] = 64


class Augmentation(Section):
    """The most by which a training image is changed. `shift` and `zoom` are shares of its size."""

    mirror: bool = True
    degrees: Annotated[float, Field(ge=0, le=180)] = 12
    shift: Fraction = 0.12
    zoom: Annotated[float, Field(ge=0, lt=1)] = 0.3
    colour: Fraction = 0.3


class Recipe(AnyRecipe):
    features: Backbone = Backbone()
    model: Model = Model()
    augmentation: Augmentation = Augmentation()
    training: Schedule = Schedule(
        epochs=4, min_steps=800, batch=4, learning_rate=1.5e-3, warmup_steps=50, decay="cosine"
    )

    @property
    def stages(self) -> list[tuple[Stage, str]]:
        return [("fine-tuning", "training")]


_MASKS = {"finds": "masks"}
_LARGE: dict[str, Any] = {
    "features": {
        "backbone": "facebook/dinov2-base",
        "image_px": 560,
        "trained_share": 1,
        "rate_share": 0.02,
    },
    "training": {
        "epochs": 30,
        "min_steps": 4000,
        "batch": 8,
        "learning_rate": 1e-3,
        "warmup_steps": 200,
    },
}
RECIPES: dict[str, dict[str, Any]] = {
    "detect": {},
    "segment": {"model": _MASKS, "augmentation": {"degrees": 25}, "training": {"min_steps": 1300}},
    "detect-large": _LARGE | {"model": {"width": 128}},
    "segment-large": _LARGE | {"model": _MASKS | {"width": 128}, "augmentation": {"degrees": 25}},
}


def find_recipe(recipe: RecipeLike) -> Recipe | None:
    """None if it is the recipe of another kind of model."""
    base, changes, source = read_recipe(recipe)
    if base not in RECIPES:
        return None
    return Recipe(name=base).changed(RECIPES[base]).changed(changes, source)
