"""The settings of each kind of question. What a kind means is in `trocar.questions`."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from trocar.protocol.fields import Id, Section, Text, columns, setting

MARKS = "marks"
"""The question of Kim et al., which a protocol with instruments has. Its task has the same id."""
INSTRUCTION = "instruction"
INSTRUCTIONS = "instructions"
"""The task of the question INSTRUCTION, which every protocol has."""
QUALIFICATION = "qualification"
"""What the worker's API gives as the task of an assignment at that stage."""

RESERVED_IDS = frozenset(
    {MARKS, INSTRUCTION, INSTRUCTIONS, QUALIFICATION}
    | {"url", "width", "height", "clip_url", "about", "questions", "use"}
    | {"passed", "missed", "extra", "targets"}
)
"""In the API an answer stands under its question's id, beside keys of these names."""
MEDIA = "media"
"""One more such key, which only clips and pairs have."""

CANT_TELL = "can't tell"
NO_OPTION = "none"
"""What a table has for an answer that chooses none of several options."""
OPTION_SEPARATOR = "|"


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Answers = Annotated[tuple[str | int, ...], BeforeValidator(_listed), Field(min_length=1)]


class Question(Section):
    """One thing that is asked of an item. With no `task`, it is a task of its own."""

    graded: ClassVar[bool] = False
    """An answer is right or wrong against a reference, so it can be tested, and be gold."""

    id: Id = setting(
        "Id",
        "Its name in exports: small letters, digits and `_`. A few names that the pages use are "
        "refused.",
    )
    kind: str = setting(
        "Kind", 'A "choice", a "scale", a "text", or "compare" for two items side by side.'
    )
    prompt: Text = setting("Question", "The question, as workers read it.")
    help: str = setting("Help", "An explanation that is shown under the question.", "")
    task: Id | None = setting(
        "Task",
        '"marks", "instructions", or the id of one of your tasks. Without one, it is a task '
        "of its own.",
        None,
    )
    asked_if: dict[Id, Answers] = setting(
        "Ask it only after",
        "The id of an earlier question in its task, and the answers that lead to this one.",
        {},
        **columns("Id of the earlier question", "Its answers"),
    )
    must_watch: bool = setting(
        "The clip must be watched",
        "Whether a worker must watch the clip before they can answer.",
        False,
    )

    @property
    def task_id(self) -> str:
        return self.task or self.id

    @property
    def fixed_answers(self) -> tuple[str | int, ...]:
        """The possible answers, if they are a fixed list. A later question can depend on them."""
        return ()

    def follows(self, earlier: Mapping[str, object]) -> bool:
        """Whether it is asked after these answers. Of several chosen options, any one will do."""
        return all(
            any(given in wanted for given in _each_of(earlier.get(name)))
            for name, wanted in self.asked_if.items()
        )


def _each_of(answer: object) -> tuple[object, ...]:
    return tuple(answer) if isinstance(answer, list | tuple) else (answer,)


class MarksQuestion(Question):
    """Its settings are the protocol's `instruments` and `rules`."""

    graded = True


class TextQuestion(Question):
    screened: bool = setting(
        "Screen the answers",
        "For a text: whether answers that seem empty, repeated or off the topic wait for an "
        "expert.",
        True,
    )


class Option(Section):
    name: Text = setting(
        "Name",
        "The option, as workers read it. An option with no other setting can be written as just "
        "its name.",
    )
    description: str = setting("Description", "When to choose it.", "")
    taught: bool = setting(
        "Teach and test it",
        "Whether training and the qualification need an example of it. Turn this off for a rare "
        "option.",
        True,
    )

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: object) -> object:
        return given if isinstance(given, dict | Option) else {"name": given}


class ChoiceQuestion(Question):
    graded = True

    options: Annotated[tuple[Option, ...], Field(min_length=2, max_length=100)] = setting(
        "Options", "For a choice: the options, of which there are 2 to 100."
    )
    multiple: bool = setting(
        "Allow several", "For a choice: whether any number of options may be chosen.", False
    )
    cant_tell: bool = setting(
        'Allow "can\'t tell"', 'For a choice: whether "can\'t tell" is an answer too.', False
    )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(option.name for option in self.options)

    @property
    def fixed_answers(self) -> tuple[str, ...]:
        return self.names + (CANT_TELL,) * self.cant_tell

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        names = [name.casefold() for name in self.fixed_answers + (NO_OPTION,) * self.multiple]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"'{self.id}' would have the answer '{twice[0]}' twice")
        if self.multiple and any(OPTION_SEPARATOR in name for name in names):
            raise ValueError(f"'{self.id}' can't have {OPTION_SEPARATOR} in the name of an option")
        return self


class ScaleQuestion(Question):
    """Either `steps`, which are numbered from `lowest`, or any number in a `range`."""

    graded = True

    steps: Annotated[tuple[Text, ...], Field(max_length=11)] = setting(
        "Steps", "For a scale: the words for each step. It has 2 to 11 steps.", ()
    )
    lowest: Annotated[int, Field(ge=-100, le=100)] = setting(
        "First number", "For a scale: the number of its first step.", 1
    )
    range: tuple[float, float] | None = setting(
        "Range", "For a scale with no steps: its lowest and its highest number.", None
    )
    ends: tuple[str, str] = setting("Ends", "For a range: words for its two ends.", ("", ""))
    tolerance: Annotated[float, Field(ge=0)] | None = setting(
        "Tolerance",
        "For a scale: how far a graded rating may be from the reference. By default it is a tenth "
        "of a range, or one step. On three steps or fewer, the rating must be exact.",
        None,
    )

    @property
    def fixed_answers(self) -> tuple[int, ...]:
        return tuple(self.lowest + at for at, _ in enumerate(self.steps))

    @property
    def limits(self) -> tuple[float, float]:
        return self.range or (self.lowest, self.lowest + len(self.steps) - 1)

    @property
    def allowed_error(self) -> float:
        """On three steps or fewer, a tolerance of one would let the middle step always pass."""
        if self.tolerance is not None:
            return self.tolerance
        low, high = self.limits
        return (high - low) / 10 if self.range else int(len(self.steps) > 3)

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if bool(self.steps) == bool(self.range):
            raise ValueError(f"'{self.id}' needs either steps or a range")
        if self.limits[0] >= self.limits[1]:
            raise ValueError(f"'{self.id}' needs two steps or more, or a range from low to high")
        return self


class CompareQuestion(Question):
    """It is asked of two items side by side."""

    graded = True

    neither: bool = setting(
        'Allow "neither"', 'For a comparison: whether "neither" is an answer too.', True
    )


QUESTION_TYPES: dict[str, type[Question]] = {
    "choice": ChoiceQuestion,
    "scale": ScaleQuestion,
    "compare": CompareQuestion,
    "text": TextQuestion,
}
"""The kinds that `[[questions]]` may name."""


def _of_its_kind(table: object) -> object:
    if not isinstance(table, dict):
        return table
    if not isinstance(kind := table.get("kind"), str) or kind not in QUESTION_TYPES:
        raise ValueError(f"its kind must be one of: {', '.join(QUESTION_TYPES)}")
    return QUESTION_TYPES[kind].model_validate(table)


AnyQuestion = Annotated[SerializeAsAny[Question], BeforeValidator(_of_its_kind)]
