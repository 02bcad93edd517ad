"""All that a study needs to know about a kind of question whose answers are only collected."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from trocar.dataset import Answer, Answers, Record, Size
from trocar.errors import InputError, explain
from trocar.protocol import Protocol
from trocar.protocol.questions import Question

Q = TypeVar("Q", bound=Question)
A = TypeVar("A")

Json = Any
Row = dict[str, object]

DECIMALS = 6
"""The decimals that a mean or a score has in a table."""


@dataclass(frozen=True)
class Stored(Generic[A]):
    """Every answer that a study holds to one question, whether or not it counts."""

    by_workers: Sequence[A]
    by_others: Sequence[A]


@dataclass(frozen=True)
class Merged:
    """A consensus. `details` are further cells for its row in a table, such as its interval."""

    value: Any
    details: Row = field(default_factory=dict)


class Kind(ABC, Generic[Q, A]):
    """A kind, set up for one question `Q`. Its answers are of type `A`, and never None."""

    answer_type: TypeAdapter[A]

    def __init__(self, question: Q, protocol: Protocol) -> None:
        self.question, self.protocol = question, protocol

    # Taking an answer in, storing it and showing it.

    def read(self, given: object, size: Size) -> A:
        """The answer that a person or a file gave about an item of this size, if it is sound."""
        if given is None:
            raise InputError(f"The answer needs {self.question.id}.")
        try:
            return self.check(self.load(given), size)
        except ValidationError as error:
            raise InputError(f"{self.question.id}: {explain(error, most=1)}.") from None

    @abstractmethod
    def check(self, answer: A, size: Size) -> A:
        """The answer in its one stored form. Raises InputError with the reason to refuse it."""

    def dump(self, answer: A) -> Json:
        return self.answer_type.dump_python(answer, mode="json")

    def load(self, stored: Json) -> A:
        return self.answer_type.validate_python(stored)

    def mirrored(self, answer: A) -> A:
        """The same answer, from somebody who saw the two items of a pair the other way round."""
        return answer

    def to_correct(self, proposed: A) -> A:
        """A proposal as a person gets it. Nothing in it may tell where it came from."""
        return proposed

    def same(self, ours: A, imported: A) -> bool:
        """Whether an answer has come back unchanged from an export."""
        return ours == imported

    def is_copy(self, one: A, other: A) -> bool:
        """Whether two answers are alike in a way that two people's would not be by chance."""
        return False

    def describe(self, answer: A) -> str:
        """In a few words, for staff."""
        return str(answer)

    # Screening: an answer in doubt counts only once an expert has accepted it.

    @property
    def screened(self) -> bool:
        return False

    def doubts(
        self, given: Sequence[Answer[A]], trusted: Sequence[A], narration: Sequence[str]
    ) -> Sequence[str | None]:
        """Why each answer is in doubt, or None. `trusted` and `narration` are the staff's texts."""
        return [None] * len(given)

    # Changing the protocol.

    def terms(self) -> Json:
        """The settings that give stored answers their meaning."""
        return None

    def objections(self, earlier: Json, stored: Stored[A]) -> Iterator[str]:
        """Why the settings may not change from `earlier`. Each reason says how to undo the edit."""
        if stored.by_workers or stored.by_others:
            yield f"'{self.question.id}' was answered with other settings. Put back: {earlier}"

    # Results.

    def answers_in(self, record: Record) -> Answers[A]:
        return record.answers.get(self.question.id) or Answers()

    def add_to(self, record: Record) -> Record:
        """The record, with its `answers` to this question in any field of their own too."""
        return record

    def merge(self, records: Sequence[Record], method: str) -> list[Merged | None]:
        """Each record's consensus. None where it has none, or answers of this kind are all kept."""
        return [None] * len(records)

    def rows(self, answer: A) -> list[Row]:
        """The answer as one or more rows of an exported table."""
        return [{"answer": answer}]

    def from_cells(self, cells: Sequence[str]) -> object:
        """What `read` takes, from the cells that one answer has in a table's column "answer"."""
        if len(set(cells)) > 1:
            raise InputError(f"'{self.question.id}' takes one answer, and has {len(set(cells))}.")
        return cells[0]
