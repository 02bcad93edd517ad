"""Tasks: the questions that are asked together, on one screen, about one type of item."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from trocar.protocol.fields import Count, Id, Minutes, PositiveCount, Section, setting
from trocar.protocol.questions import MEDIA, CompareQuestion, Question

COMPARISONS_PER_ITEM = 12


class ItemType(StrEnum):
    FRAME = "frame"
    CLIP = "clip"
    PAIR = "pair"
    """Two frames or two clips. It has no picture of its own."""


class TaskSettings(Section):
    """A `[[tasks]]` table. What it leaves out is as in `[rules]` and `[pay]`."""

    id: Id = setting("Id", "The name by which its questions refer to it.")
    item_type: Literal["frame", "clip"] = setting(
        "It asks about", 'What the task asks about: a "frame" or a "clip".', "frame"
    )
    workers_per_item: Count | None = setting(
        "Workers for each item",
        "How many different workers answer an item. With 0, only staff and a panel do. For pairs "
        "the default is 1.",
        None,
    )
    items_per_assignment: PositiveCount | None = setting(
        "Items in an assignment",
        "How many items a worker does in one sitting, including the gold items.",
        None,
    )
    gold_per_assignment: Count | None = setting(
        "Gold items in an assignment",
        "How many gold items an assignment has. A task with only text questions can't be graded, "
        "and has none.",
        None,
    )
    lease_minutes: Minutes | None = setting(
        "Minutes until an idle assignment ends",
        "After this many minutes without work, an assignment ends and its items go to other "
        "workers.",
        None,
    )
    assignment_cents: Count | None = setting(
        "Cents for an assignment",
        "The pay for a full assignment. On Prolific a worker never gets less than the study's own "
        "amount, which is the reward there.",
        None,
    )
    pairs_per_item: PositiveCount | None = setting(
        "Pairs for each item",
        "In a task that compares, about how many pairs each item is in. The default is 12.",
        None,
    )


@dataclass(frozen=True)
class Task:
    """A task with every setting filled in.

    It `shows` frames or clips, one at a time or, if it compares them, two. Each is then in about
    `pairs_per_item` pairs. Its workers are told the majority's answers from the tasks in `told_of`,
    so a worker who has had an item here can no longer answer it there.
    """

    id: str
    questions: tuple[Question, ...]
    workers_per_item: int
    items_per_assignment: int
    gold_per_assignment: int
    lease_minutes: float
    assignment_cents: int
    shows: ItemType = ItemType.FRAME
    pairs_per_item: int = COMPARISONS_PER_ITEM
    told_of: tuple[str, ...] = ()

    @property
    def item_type(self) -> ItemType:
        return ItemType.PAIR if compares(self.questions) else self.shows

    @property
    def graded_questions(self) -> list[str]:
        return [question.id for question in self.questions if question.graded]

    @property
    def work_per_assignment(self) -> int:
        return self.items_per_assignment - self.gold_per_assignment

    def asked_after(self, answers: Mapping[str, object]) -> list[Question]:
        """The questions that these answers lead to. An answer to any other leads nowhere."""
        asked: dict[str, Question] = {}
        for question in self.questions:
            if question.asked_if.keys() <= asked.keys() and question.follows(answers):
                asked[question.id] = question
        return list(asked.values())

    def cost_cents(self, annotations: float) -> float:
        """What so many annotations earn, with their share of the gold items. Fees are on top."""
        return annotations * self.assignment_cents / self.work_per_assignment

    def check(self) -> None:
        """Raises ValueError for settings that can't go together."""
        if self.gold_per_assignment and not self.graded_questions:
            raise ValueError(f"the task '{self.id}' has no question that gold could grade")
        if self.work_per_assignment < 1:
            raise ValueError(f"an assignment of '{self.id}' must have more items than gold")
        for at, question in enumerate(self.questions):
            _check_conditions(question, self.questions[:at])
            if question.id == MEDIA and self.item_type is not ItemType.FRAME:
                raise ValueError(f"questions: the id '{MEDIA}' is taken. Choose another")
            if question.must_watch and self.shows is not ItemType.CLIP:
                raise ValueError(
                    f"'{question.id}' has must_watch, so its task needs item_type = \"clip\""
                )
            if question.graded and compares([question]) != compares(self.questions):
                raise ValueError(
                    f"'{question.id}' is about one item, and the task '{self.id}' compares two. "
                    "Give it a task of its own"
                )


def compares(questions: Iterable[Question]) -> bool:
    return any(isinstance(question, CompareQuestion) for question in questions)


def _check_conditions(question: Question, earlier: tuple[Question, ...]) -> None:
    fixed = {other.id: other.fixed_answers for other in earlier}
    for name, wanted in question.asked_if.items():
        if not fixed.get(name):
            raise ValueError(
                f"'{question.id}' depends on '{name}', which must be a choice or a scale with "
                "steps, and come before it in the same task"
            )
        if unknown := [answer for answer in wanted if answer not in fixed[name]]:
            raise ValueError(
                f"'{question.id}' depends on the answer {unknown[0]!r}, and '{name}' has only: "
                f"{', '.join(map(repr, fixed[name]))}"
            )
