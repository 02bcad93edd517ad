"""A rating: a step of an ordinal scale, or a number in a range. The consensus is the mean."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median_low, pvariance, variance

from pydantic import StrictFloat, StrictInt, TypeAdapter

from trocar.crowd.ratings import RatingAgreement, mean_ratings, rating_agreement
from trocar.crowd.stopping import Demand, first_labels
from trocar.dataset import Answer, Answers, Record, Size
from trocar.errors import InputError
from trocar.protocol.questions import ScaleQuestion
from trocar.questions.categories import vote_table
from trocar.questions.graded import Camp, GradedKind, Topic
from trocar.questions.kind import DECIMALS, Json, Merged, Row

ROUNDING = 1e-9


class ScaleKind(GradedKind[ScaleQuestion, float]):
    answer_type: TypeAdapter[float] = TypeAdapter(StrictInt | StrictFloat)

    @property
    def advice(self) -> Mapping[str, str]:
        prompt = self.question.prompt
        return {way: f"You gave too {way} a rating for “{prompt}”" for way in ("low", "high")}

    def check(self, answer: float, size: Size) -> float:
        low, high = self.question.limits
        if not low <= answer <= high or (self.question.steps and answer % 1):
            what = "a whole number" if self.question.steps else "a number"
            raise InputError(f"'{self.question.id}' takes {what} from {low:g} to {high:g}.")
        return answer if answer % 1 else int(answer)

    def describe(self, answer: float) -> str:
        steps = dict(zip(self.question.fixed_answers, self.question.steps, strict=True))
        return f"{answer:g} ({steps[int(answer)]})" if answer in steps else f"{answer:g}"

    def label(self, answer: float) -> str:
        return f"{answer:g}"

    def topics(self) -> list[Topic]:
        """Each half of the scale. Its very middle is in neither, since a guess would hit that."""
        tested = self.protocol.qualification.items_per_answer
        return [
            Topic(half, f"{self.question.id} {side} {self._middle:g}", True, tested)
            for half, side in (("low", "below"), ("high", "above"))
        ]

    def topics_in(self, answer: float) -> list[str]:
        return [] if answer == self._middle else ["low" if answer < self._middle else "high"]

    def mistakes(
        self, answer: float, reference: float, size: Size, *, gold: bool = False
    ) -> set[str]:
        if self._are_close(answer, reference):
            return set()
        return {"low" if answer < reference else "high"}

    def demand(self, given: Sequence[Answer[float]], size: Size, most: int) -> Demand:
        """Ask until the mean's standard error is half the tolerance, or half a step.

        Raters are expected to differ. An item is disputed only if they differ as much as ratings
        drawn at random would.
        """
        ratings = [answer.value for answer in given]
        if len(ratings) >= most:
            return Demand(most, pvariance(ratings) >= self._variance_of_guesses - ROUNDING)
        if len(ratings) < (first := max(2, self.protocol.adaptive.first)):
            return Demand(min(first, most), disputed=False)
        error = (self.question.allowed_error or self._smallest_difference) / 2
        is_settled = variance(ratings) / len(ratings) <= error**2 + ROUNDING
        return Demand(len(ratings) + (not is_settled), disputed=False)

    def camps(self, given: Sequence[Answer[float]], size: Size) -> list[Camp[float]]:
        """A group for each step. In a range, each group spans the tolerance at most."""
        if self.question.steps:
            return super().camps(given, size)
        groups: list[list[Answer[float]]] = []
        for answer in sorted(given, key=lambda answer: answer.value):
            if not groups or not self._are_close(groups[-1][0].value, answer.value):
                groups.append([])
            groups[-1].append(answer)
        groups.sort(key=len, reverse=True)
        return [Camp(own, median_low(answer.value for answer in own)) for own in groups]

    def agreed(self, given: Sequence[Answer[float]], size: Size) -> float | None:
        ratings = [answer.value for answer in given]
        return fmean(ratings) if self._are_close(min(ratings), max(ratings)) else None

    def terms(self) -> Json:
        low, high = map(float, self.question.limits)
        return {"steps" if self.question.steps else "range": [low, high]}

    def agreement(
        self, items: Sequence[Answers[float]], *, stopped_early: bool = True
    ) -> RatingAgreement:
        return rating_agreement(first_labels(vote_table(items), self.stopping(stopped_early)))

    def merge(self, records: Sequence[Record], method: str) -> list[Merged | None]:
        if (table := vote_table([self.answers_in(record) for record in records])).empty:
            return [None] * len(records)
        means = mean_ratings(table, limits=self.question.limits).items
        found = {
            at: Merged(mean, {"low": round(low, DECIMALS), "high": round(high, DECIMALS)})
            for at, mean, low, high in means[["score", "low", "high"]].itertuples()
        }
        return [found.get(at) for at in range(len(records))]

    def rows(self, answer: float) -> list[Row]:
        return [{"answer": round(answer, DECIMALS)}]

    def from_cells(self, cells: Sequence[str]) -> object:
        cell = str(super().from_cells(cells))
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise InputError(f"'{self.question.id}' takes a number, not {cell!r}.") from None

    @property
    def _middle(self) -> float:
        return fmean(self.question.limits)

    @property
    def _smallest_difference(self) -> float:
        low, high = self.question.limits
        return 1 if self.question.steps else (high - low) / 100

    @property
    def _variance_of_guesses(self) -> float:
        low, high = self.question.limits
        return (
            pvariance(self.question.fixed_answers)
            if self.question.steps
            else (high - low) ** 2 / 12
        )

    def _are_close(self, one: float, other: float) -> bool:
        return abs(one - other) <= self.question.allowed_error + ROUNDING
