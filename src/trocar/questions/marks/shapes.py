"""The question of marks where some class takes a box or a mask. Each object has its own vote."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

from trocar.crowd.shapes import grading, votes
from trocar.crowd.shapes.agreement import ShapeAgreement, shape_agreement
from trocar.crowd.shapes.instances import match_instances
from trocar.crowd.stopping import Demand
from trocar.dataset import NO_INSTRUMENT, Answer, Answers, Marks, Size
from trocar.questions.graded import Camp, Topic
from trocar.questions.kind import Json
from trocar.questions.marks import MarksKind, as_annotations
from trocar.questions.marks.feedback import feedback_on


class ShapesKind(MarksKind):
    def describe(self, answer: Marks) -> str:
        counts = Counter(self._names(answer)).items()
        named = (
            name if count == 1 else f"{name} \N{MULTIPLICATION SIGN}{count}"
            for name, count in counts
        )
        return ", ".join(named) or super().describe(answer)

    def topics(self) -> list[Topic]:
        """Drawing takes long, so one frame tests all that it shows. Anatomy is in every frame."""
        return [
            replace(topic, test_items=0)
            if topic.id == NO_INSTRUMENT and self.protocol.structures
            else replace(topic, shares_items=True)
            for topic in super().topics()
        ]

    def mistakes(
        self, answer: Marks, reference: Marks, size: Size, *, gold: bool = False
    ) -> set[str]:
        tips_only = gold and self._grades_gold_by_tips(reference)
        return {*grading.mistakes(answer, reference, self.protocol, size, tips_only=tips_only)}

    def feedback(self, answer: Marks, reference: Marks, size: Size) -> dict[str, Json]:
        """`targets` are the key points, as ever, and `shapes` the reference's boxes and masks."""
        told: dict[str, Json] = {"missed": [], "extra": [], "targets": []}
        shapes = []
        for each in grading.grade(answer, reference, self.protocol, size):
            mark, target = (each.mark,) if each.mark else (), (each.target,) if each.target else ()
            for name, found in asdict(feedback_on(mark, target, self.protocol, size)).items():
                told[name] += found
            if each.target and self.protocol.instrument(each.target.instrument).is_drawn:
                shapes.append(self.dump(target)[0] | {"mistake": min(each.mistakes, default=None)})
        return told | {self.question.id: {"shapes": shapes}}

    def demand(self, given: Sequence[Answer[Marks]], size: Size, most: int) -> Demand:
        return votes.annotations_wanted(as_annotations(given), size, self.protocol)

    def demand_settings(self) -> object:
        return super().demand_settings(), self.protocol.rules.edge_tolerance_px

    def camps(self, given: Sequence[Answer[Marks]], size: Size) -> list[Camp[Marks]]:
        return [
            Camp([Answer(each.worker, each.marks) for each in camp.annotations], camp.marks)
            for camp in votes.camps(as_annotations(given), size, self.protocol)
        ]

    def contrast(
        self, camps: Sequence[Camp[Marks]], size: Size
    ) -> tuple[Marks | None, list[Camp[Marks]]]:
        marks = camps[0].answer if len(camps) > 1 else ()
        settled = tuple(mark for mark in marks if all(mark in camp.answer for camp in camps))

        def unsettled(own: Marks) -> Marks:
            return tuple(
                mark
                for mark in own
                if not any(votes.are_alike(mark, other, size, self.protocol) for other in settled)
            )

        return settled or None, [
            Camp(
                [replace(each, value=unsettled(each.value)) for each in camp.given],
                tuple(mark for mark in camp.answer if mark not in settled),
            )
            for camp in camps
        ]

    def agreed(self, given: Sequence[Answer[Marks]], size: Size) -> Marks | None:
        """One camp may hold people who were outvoted on an object, and these don't agree."""
        if (merged := super().agreed(given, size)) is None:
            return None
        grades = (grading.grade(each.value, merged, self.protocol, size) for each in given)
        return None if any(each.mistakes for own in grades for each in own) else merged

    def agreement(
        self, items: Sequence[Answers[Marks]], *, stopped_early: bool = True
    ) -> ShapeAgreement:
        rule = self.stopping(stopped_early)
        instances = [
            (frame, instance)
            for frame, item in enumerate(items)
            for instance in match_instances(
                as_annotations(item.given[: rule.first if rule.enabled else None]),
                self.protocol,
                item.size,
            )
        ]
        return shape_agreement(instances, self.protocol)
