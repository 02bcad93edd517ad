"""One option of a list, or several. Where several may be chosen, each is voted on by itself."""

from collections.abc import Iterator, Sequence

from pydantic import TypeAdapter

from trocar.crowd.stopping import Demand, labels_wanted
from trocar.dataset import Answer, Answers, Record, Size
from trocar.errors import InputError
from trocar.protocol.questions import CANT_TELL, NO_OPTION, OPTION_SEPARATOR, ChoiceQuestion
from trocar.questions.categories import as_labels, consensus_labels
from trocar.questions.graded import GradedKind, Topic
from trocar.questions.kind import Json, Merged, Row, Stored

Chosen = str | tuple[str, ...]
"""An option's name, or with `multiple` the names of all that are chosen. Or else CANT_TELL."""

YES, NO = "yes", "no"


class ChoiceKind(GradedKind[ChoiceQuestion, Chosen]):
    answer_type: TypeAdapter[Chosen] = TypeAdapter(Chosen)

    def check(self, answer: Chosen, size: Size) -> Chosen:
        question = self.question
        if answer == CANT_TELL and question.cant_tell:
            return answer
        if isinstance(answer, str) == question.multiple:
            wanted = "a list of options" if question.multiple else "one option"
            raise InputError(f"'{question.id}' takes {wanted}.")
        if unknown := [name for name in _names_in(answer) if name not in question.names]:
            raise InputError(
                f"'{question.id}' has no option {unknown[0][:80]!r}. "
                f"Choose from: {', '.join(question.fixed_answers)}."
            )
        return tuple(n for n in question.names if n in answer) if question.multiple else answer

    def describe(self, answer: Chosen) -> str:
        return ", ".join(_names_in(answer)) or "None of these"

    def label(self, answer: Chosen) -> str:
        return f" {OPTION_SEPARATOR} ".join(_names_in(answer)) or NO_OPTION

    def topics(self) -> list[Topic]:
        tested = self.protocol.qualification.items_per_answer
        return [
            Topic(option.name, f"{self.question.id} = {option.name}", True, tested)
            for option in self.question.options
            if option.taught
        ]

    def topics_in(self, answer: Chosen) -> list[str]:
        return [*_names_in(answer)]

    def demand(self, given: Sequence[Answer[Chosen]], size: Size, most: int) -> Demand:
        if not self.question.multiple:
            return super().demand(given, size, most)
        demands = [
            labels_wanted([_vote(each.value, name) for each in given], most, self.protocol.adaptive)
            for name in self.question.fixed_answers
        ]
        return Demand(max(d.wanted for d in demands), any(d.disputed for d in demands))

    def terms(self) -> Json:
        question = self.question
        return {"options": sorted(question.fixed_answers), "multiple": question.multiple}

    def objections(self, earlier: Json, stored: Stored[Chosen]) -> Iterator[str]:
        """Options may come and go while only staff have answered, if they used none that goes."""
        kept = earlier["multiple"] == self.question.multiple and all(
            name in self.question.fixed_answers
            for answer in stored.by_others
            for name in _names_in(answer)
        )
        if stored.by_workers or not kept:
            yield from super().objections(earlier, stored)

    def merge(self, records: Sequence[Record], method: str) -> list[Merged | None]:
        if not self.question.multiple:
            return super().merge(records, method)
        items = [self.answers_in(record) for record in records]
        votes = {
            name: consensus_labels(self.votes_on(name, items), method)
            for name in self.question.fixed_answers
        }
        merged: list[Merged | None] = []
        for at in range(len(items)):
            chosen = tuple(name for name, won in votes.items() if won[at] == YES)
            merged.append(Merged(CANT_TELL if CANT_TELL in chosen else chosen))
        return [found if item.given else None for found, item in zip(merged, items, strict=True)]

    def votes_on(self, name: str, items: Sequence[Answers[Chosen]]) -> list[Answers[str]]:
        """The answers, as a yes or a no to this one option."""
        return as_labels(items, lambda answer: _vote(answer, name))

    def rows(self, answer: Chosen) -> list[Row]:
        return [{"answer": name} for name in _names_in(answer) or [NO_OPTION]]

    def from_cells(self, cells: Sequence[str]) -> object:
        known = {name.casefold(): name for name in self.question.fixed_answers}
        if self.question.multiple:
            cells = [name.strip() for cell in cells for name in cell.split(OPTION_SEPARATOR)]
        names = [known.get(cell.casefold(), cell) for cell in cells]
        if not self.question.multiple or names == [CANT_TELL]:
            return super().from_cells(names)
        return [name for name in names if name.casefold() != NO_OPTION]


def _names_in(answer: Chosen) -> tuple[str, ...]:
    return (answer,) if isinstance(answer, str) else answer


def _vote(answer: Chosen, name: str) -> str:
    return YES if name in _names_in(answer) else NO
