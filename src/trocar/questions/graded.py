"""The base of kinds whose answers are right or wrong: tests, gold, consensus and disputes.

Every method here goes by an answer's `label`, which suits any kind with a few distinct answers.
"""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from trocar.crowd.agreement import Agreement
from trocar.crowd.pairs import PairAgreement
from trocar.crowd.ratings import RatingAgreement
from trocar.crowd.shapes.agreement import ShapeAgreement
from trocar.crowd.stopping import Demand, labels_wanted
from trocar.dataset import Answer, Answers, Record, Size
from trocar.protocol.sections import Adaptive
from trocar.questions.categories import as_labels, consensus_labels, label_agreement
from trocar.questions.kind import A, Json, Kind, Merged, Q

AnyAgreement = Agreement | RatingAgreement | PairAgreement | ShapeAgreement


@dataclass(frozen=True)
class Topic:
    """Something that an item can show, such as one instrument, and on how many it is tested.

    One that is `taught` needs a training item, and should be among the gold. If it `shares_items`,
    one item of the test may stand for other topics too.
    """

    id: str
    name: str
    taught: bool
    test_items: int
    shares_items: bool = False


@dataclass(frozen=True)
class Camp(Generic[A]):
    """Workers who gave much the same answer, and the one that stands for them all."""

    given: list[Answer[A]]
    answer: A


class GradedKind(Kind[Q, A]):
    @property
    def advice(self) -> Mapping[str, str]:
        """What a worker who failed the qualification is told of each kind of mistake."""
        return {"wrong": f"You gave a wrong answer to “{self.question.prompt}”"}

    @abstractmethod
    def label(self, answer: A) -> str:
        """The answer as the one category that a vote and kappa need."""

    @abstractmethod
    def topics(self) -> list[Topic]:
        """What training and the qualification must cover."""

    def topics_in(self, answer: A) -> list[str]:
        return [self.label(answer)]

    def mistakes(self, answer: A, reference: A, size: Size, *, gold: bool = False) -> set[str]:
        """The mistakes, as keys of `advice`. With none, it passes. `gold` may be more lenient."""
        return set() if self.label(answer) == self.label(reference) else {"wrong"}

    def feedback(self, answer: A, reference: A, size: Size) -> dict[str, Json]:
        """What a reply to a practice answer holds for this question's editor."""
        passed = not self.mistakes(answer, reference, size)
        told = {"reference": self.dump(reference), "words": self.describe(reference)}
        return {self.question.id: {"passed": passed, **told}}

    def spoiled(self, reference: A, size: Size, rng: random.Random) -> A | None:
        """A proposal for a gold item, which fails whoever only confirms it."""
        return None

    def demand(self, given: Sequence[Answer[A]], size: Size, most: int) -> Demand:
        """How many answers would settle the item, of `most`, and whether it is disputed."""
        labels = [self.label(answer.value) for answer in given]
        return labels_wanted(labels, most, self.protocol.adaptive)

    def demand_settings(self) -> object:
        """The settings that `demand` uses, besides early stopping. A change reviews every item."""
        return self.question.model_dump(exclude={"prompt", "help", "must_watch"})

    def camps(self, given: Sequence[Answer[A]], size: Size) -> list[Camp[A]]:
        """Group the answers that are alike, with the largest group first."""
        by_label: dict[str, list[Answer[A]]] = {}
        for answer in given:
            by_label.setdefault(self.label(answer.value), []).append(answer)
        return [Camp(own, own[0].value) for own in sorted(by_label.values(), key=len, reverse=True)]

    def contrast(self, camps: Sequence[Camp[A]], size: Size) -> tuple[A | None, list[Camp[A]]]:
        """The part of an answer that is not in dispute, if any, and the camps without it."""
        return None, list(camps)

    def agreed(self, given: Sequence[Answer[A]], size: Size) -> A | None:
        """The answer of a panel that has nothing to settle, or of workers who all agree."""
        camps = self.camps(given, size)
        return camps[0].answer if len(camps) == 1 else None

    def majority(self, given: Sequence[Answer[A]]) -> A | None:
        """An answer with the label that most workers gave. One person's is never a majority."""
        votes = Counter(self.label(answer.value) for answer in given)
        least = max(2, len(given) // 2 + 1)
        return next((a.value for a in given if votes[self.label(a.value)] >= least), None)

    def hint(self, majority: A) -> str:
        """What the workers of a later task are told."""
        return f"{self.question.prompt} Most workers said: {self.describe(majority)}"

    def agreement(self, items: Sequence[Answers[A]], *, stopped_early: bool = True) -> AnyAgreement:
        """Measure agreement. With early stopping, only each item's first answers count.

        A panel never stops early, so its answers go with `stopped_early=False`.
        """
        return label_agreement(as_labels(items, self.label), self.stopping(stopped_early))

    def stopping(self, applies: bool) -> Adaptive:
        return self.protocol.adaptive if applies else Adaptive()

    def merge(self, records: Sequence[Record], method: str) -> list[Merged | None]:
        items = [self.answers_in(record) for record in records]
        by_label = {self.label(each.value): each.value for item in items for each in item.given}
        found = consensus_labels(as_labels(items, self.label), method)
        return [Merged(by_label[label]) if label in by_label else None for label in found]
