"""The settings of a model and its training. The defaults are SIG-Former's (Zhang et al.)."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from trocar.errors import InputError
from trocar.formats.documents import read_toml
from trocar.formats.run import Stage
from trocar.models.settings import AnyRecipe, Features, RecipeLike, Schedule, read_recipe
from trocar.protocol.fields import Section

RECIPES = Path(__file__).with_name("recipes")
MOST_WORDS = 200
Probability = Annotated[float, Field(ge=0, lt=1)]


class Text(Section):
    max_words: Annotated[int, Field(ge=2, le=MOST_WORDS)] = 16
    min_count: PositiveInt = 5
    keep_numbers: bool = False
    abbreviations: dict[str, str] = Field(default_factory=dict)


class Cleaning(Section):
    slides: bool = True
    credits: bool = True


class Model(Section):
    architecture: Literal["transformer", "lstm", "soft-attention", "bi-rnn", "pretrained"] = (
        "transformer"
    )
    width: PositiveInt = 512
    dropout: Probability = 0.1
    encoder_layers: NonNegativeInt = 6
    decoder_layers: PositiveInt = 6
    heads: PositiveInt = 8
    feed_forward: PositiveInt = 2048

    @model_validator(mode="after")
    def _divide_width(self) -> Self:
        if self.architecture == "transformer" and self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the number of heads")
        return self


class Adapter(Section):
    """What learns of a pretrained model: LoRA of this rank, and a map after its connector."""

    rank: Annotated[int, Field(ge=1, le=256)] = 16
    connector: bool = True


class Prompt(Section):
    """What a pretrained model is told beside the picture.

    The instruments are those of the image's marks or, with the folder of a `detector`, those that
    it finds. `nearest` is a number of training sentences, which retrieval finds.
    """

    operation: Annotated[str, Field(max_length=200)] = ""
    phase: bool = False
    instruments: bool = False
    detector: str = ""
    nearest: Annotated[int, Field(ge=0, le=16)] = 0

    @property
    def given(self) -> list[str]:
        """The labels that it takes from the data set, which a new image does not come with."""
        return ["phase"] * self.phase + ["instruments"] * (self.instruments and not self.detector)


class Auxiliary(Section):
    weight: NonNegativeFloat = 0


class Past(Section):
    frames: Annotated[int, Field(ge=0, le=64)] = 0
    seconds: PositiveFloat = 60


class SelfCritical(Section):
    epochs: NonNegativeInt = 10
    batch: PositiveInt = 5
    learning_rate: PositiveFloat = 1e-5
    samples: PositiveInt = 1
    baseline: Literal["greedy", "leave-one-out"] = "greedy"

    @model_validator(mode="after")
    def _leave_some_in(self) -> Self:
        if self.baseline == "leave-one-out" and self.samples < 2:
            raise ValueError("a leave-one-out baseline needs samples = 2 or more")
        return self


class Recipe(AnyRecipe):
    beams: Annotated[int, Field(ge=1, le=32)] = 1
    drop_cells: Probability = 0
    retrieval: bool = False
    text: Text = Text()
    cleaning: Cleaning = Cleaning()
    features: Features = Features()
    model: Model = Model()
    adapter: Adapter = Adapter()
    prompt: Prompt = Prompt()
    auxiliary: Auxiliary = Auxiliary()
    past: Past = Past()
    cross_entropy: Schedule = Schedule()
    self_critical: SelfCritical = SelfCritical()

    @property
    def stages(self) -> list[tuple[Stage, str]]:
        return [("cross-entropy", "cross_entropy"), ("self-critical", "self_critical")]

    @property
    def is_pretrained(self) -> bool:
        return self.model.architecture == "pretrained"

    @model_validator(mode="after")
    def _fit_the_architecture(self) -> Self:
        if not self.is_pretrained and (self.prompt, self.adapter) != (Prompt(), Adapter()):
            raise ValueError("only the recipe 'pretrained' has a prompt and an adapter")
        if self.prompt.nearest and not self.retrieval:
            raise ValueError("without retrieval, set prompt.nearest = 0")
        if self.is_pretrained and (
            self.self_critical.epochs or self.past.frames or self.drop_cells
        ):
            raise ValueError(
                "a pretrained model takes no self_critical.epochs, past.frames or drop_cells"
            )
        return self

    @model_validator(mode="after")
    def _have_an_encoder(self) -> Self:
        if self.auxiliary.weight and self.model.architecture != "transformer":
            raise ValueError("only the transformer has an encoder, so set auxiliary.weight = 0")
        return self


def load_recipe(recipe: RecipeLike) -> Recipe:
    """A named recipe, or a TOML file or a mapping that changes the one which it names as `base`."""
    base, changes, source = read_recipe(recipe)
    return _named(base).changed(changes, source)


def _named(name: str) -> Recipe:
    files = {path.stem: path for path in RECIPES.glob("*.toml")}
    if name not in files:
        raise InputError(
            f"There is no recipe '{name}'. Choose from {', '.join(sorted(files))}, or a .toml "
            "file. For marks, `train` also takes detect and segment."
        )
    changes = read_toml(files[name], dict[str, Any])
    base = _named(changes.pop("base")) if "base" in changes else Recipe(name=name)
    return base.changed(changes | {"name": name})
