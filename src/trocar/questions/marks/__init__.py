"""Which instruments a frame shows, and where their key points are (Kim et al.)."""

import cmath
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from trocar.crowd import grading
from trocar.crowd.camps import camps
from trocar.crowd.consensus import merge_annotations
from trocar.crowd.shapes.overlap import extent
from trocar.crowd.stopping import Demand, annotations_wanted
from trocar.dataset import (
    NO_INSTRUMENT,
    Annotation,
    Answer,
    Mark,
    Marks,
    MaskOrigin,
    Point,
    Record,
    Size,
    category,
)
from trocar.protocol.questions import MarksQuestion
from trocar.questions.graded import Camp, GradedKind, Topic
from trocar.questions.kind import Json, Merged, Row, Stored
from trocar.questions.marks import terms
from trocar.questions.marks.checks import check_marks
from trocar.questions.marks.feedback import advice_in, feedback_on

EXPORT_ROUNDING_PX = 0.01
BOX_COLUMNS = "x_min", "y_min", "x_max", "y_max"
MASK_COLUMNS = "mask_width", "mask_height", "mask_origin", "rle"
SHAPE_COLUMNS = *BOX_COLUMNS, *MASK_COLUMNS


class MarksKind(GradedKind[MarksQuestion, Marks]):
    answer_type = TypeAdapter(Marks, config=ConfigDict(extra="forbid", allow_inf_nan=False))

    @property
    def advice(self) -> Mapping[str, str]:
        return advice_in(self.protocol.words)

    def check(self, answer: Marks, size: Size) -> Marks:
        return check_marks(answer, self.protocol, size)

    def dump(self, answer: Marks) -> Json:
        return self.answer_type.dump_python(answer, mode="json", exclude_none=True)

    def to_correct(self, proposed: Marks) -> Marks:
        """A mask that comes back unchanged has been accepted."""
        return tuple(
            replace(mark, mask_origin=MaskOrigin.ACCEPTED)
            if self.protocol.instrument(mark.instrument).shape == "mask"
            else replace(mark, mask=None, mask_origin=None)
            for mark in proposed
        )

    def same(self, ours: Marks, imported: Marks) -> bool:
        if [mark.instrument for mark in ours] != [mark.instrument for mark in imported]:
            return False
        marks = zip(ours, imported, strict=True)
        pairs = [(p, b.points[name]) for a, b in marks for name, p in a.points.items()]
        boxes = [(a.box, b.box) for a, b in zip(ours, imported, strict=True)]
        return [mark.mask for mark in ours] == [mark.mask for mark in imported] and all(
            math.dist(p, q) < EXPORT_ROUNDING_PX if p and q else p == q for p, q in (*pairs, *boxes)
        )

    def is_copy(self, one: Marks, other: Marks) -> bool:
        return any(map(extent, one)) and self.same(one, other)

    def describe(self, answer: Marks) -> str:
        return " + ".join(self._names(answer)) or f"No {self.protocol.words.instrument}"

    def label(self, answer: Marks) -> str:
        return category(answer)

    def topics(self) -> list[Topic]:
        test = self.protocol.qualification
        taught = [
            Topic(i.id, i.name, True, test.frames_per_instrument) for i in self.protocol.taught
        ]
        return [*taught, Topic(NO_INSTRUMENT, self._nothing, False, test.empty_frames)]

    def topics_in(self, answer: Marks) -> list[str]:
        return [mark.instrument for mark in answer] or [NO_INSTRUMENT]

    def mistakes(
        self, answer: Marks, reference: Marks, size: Size, *, gold: bool = False
    ) -> set[str]:
        tips_only = gold and self._grades_gold_by_tips(reference)
        answer, reference = _without_repeats(answer), _without_repeats(reference)
        return {*grading.mistakes(answer, reference, self.protocol, size, tips_only=tips_only)}

    def feedback(self, answer: Marks, reference: Marks, size: Size) -> dict[str, Json]:
        return asdict(feedback_on(answer, reference, self.protocol, size))

    def spoiled(self, reference: Marks, size: Size, rng: random.Random) -> Marks:
        """One mark after another is left out, moved or given another class, until it would fail."""
        marks: list[Mark | None] = list(reference)
        for at in rng.sample(range(len(marks)), len(marks)):
            marks[at] = rng.choice(
                [
                    None,
                    self._moved(reference[at], size, rng),
                    rng.choice(self._mistaken_for(reference[at]) or [None]),
                ]
            )
            if self.mistakes(tuple(filter(None, marks)), reference, size, gold=True):
                break
        return tuple(filter(None, marks))

    def demand(self, given: Sequence[Answer[Marks]], size: Size, most: int) -> Demand:
        """`most` is `rules.workers_per_frame`, which the stopping rule reads for itself."""
        return annotations_wanted(as_annotations(given), size, self.protocol)

    def demand_settings(self) -> object:
        points = (point for each in self.protocol.classes for point in each.keypoints)
        return self.protocol.rules.tolerance_px, [point.tolerance_px for point in points]

    def camps(self, given: Sequence[Answer[Marks]], size: Size) -> list[Camp[Marks]]:
        return [
            Camp([Answer(each.worker, each.marks) for each in camp.annotations], camp.marks)
            for camp in camps(as_annotations(given), size, self.protocol)
        ]

    def hint(self, majority: Marks) -> str:
        return f"Most workers saw: {', '.join(sorted(self._names(majority))) or self._nothing}"

    def terms(self) -> Json:
        return terms.terms_of(self.protocol)

    def objections(self, earlier: Json, stored: Stored[Marks]) -> Iterator[str]:
        return terms.objections(earlier, self.terms(), stored)

    def add_to(self, record: Record) -> Record:
        answers = self.answers_in(record)
        return replace(
            record, annotations=as_annotations(answers.given), reference=answers.reference
        )

    def merge(self, records: Sequence[Record], method: str) -> list[Merged | None]:
        merged = merge_annotations(records, self.protocol, method)
        return [Merged(r.consensus.marks) if r.consensus else None for r in merged]

    def rows(self, answer: Marks) -> list[Row]:
        """A row for each key point, or one for a mark that has none."""
        return [
            {"answer": mark.instrument, "mark": number, "keypoint": name}
            | dict(zip("xy", (round(at, 2) for at in point or ()), strict=False))
            | (shape_cells(mark) if not mark.points else {})
            for number, mark in enumerate(answer, start=1)
            for name, point in (mark.points or {"": None}).items()
        ] or [{"answer": NO_INSTRUMENT}]

    @property
    def _nothing(self) -> str:
        return f"no {self.protocol.words.instrument}"

    def _grades_gold_by_tips(self, reference: Marks) -> bool:
        """A mark whose tip is hidden would pass wherever it was clicked, so all points count."""
        by_tips = self.protocol.rules.gold_keypoints == "tips"
        return by_tips and all(map(self._shows_a_tip, reference))

    def _shows_a_tip(self, mark: Mark) -> bool:
        """Whether a tip is among its visible points. True too if no point is visible."""
        keypoints = self.protocol.instrument(mark.instrument).keypoints
        visible = [point for point in keypoints if mark.points[point.id] is not None]
        return not visible or any(point.tip for point in visible)

    def _moved(self, mark: Mark, size: Size, rng: random.Random) -> Mark | None:
        """The mark, with its key points moved a few tolerances toward the middle of the frame."""
        if not (seen := [complex(*point) for point in mark.points.values() if point]):
            return None
        inward = cmath.phase(complex(*size) / 2 - seen[0]) + rng.uniform(-1, 1)
        keypoints = self.protocol.instrument(mark.instrument).keypoints
        reach_px = max(self.protocol.tolerance_px(keypoint, size) for keypoint in keypoints)
        shift = cmath.rect(rng.uniform(2.2, 3) * reach_px, inward)

        def moved(x: float, y: float) -> Point:
            x, y = np.clip([x + shift.real, y + shift.imag], 0, size).round(2).tolist()
            return x, y

        return replace(mark, points={name: p and moved(*p) for name, p in mark.points.items()})

    def _mistaken_for(self, mark: Mark) -> Sequence[Mark | None]:
        own = self.protocol.instrument(mark.instrument)
        alike = (each for each in self.protocol.taught if own.is_drawn and each.shape == own.shape)
        return [replace(mark, instrument=each.id) for each in alike if each is not own]

    def _names(self, marks: Marks) -> list[str]:
        return [self.protocol.instrument(mark.instrument).name for mark in marks]


def shape_cells(mark: Mark) -> Row:
    """The cells that a table has for a box or a mask."""
    cells: Row = dict(zip(BOX_COLUMNS, (round(at, 3) for at in mark.box or ()), strict=False))
    if mask := mark.mask:
        origin = (mark.mask_origin or MaskOrigin.DRAWN).value
        cells |= zip(MASK_COLUMNS, (*mask.size, origin, mask.counts), strict=True)
    return cells


def _without_repeats(marks: Marks) -> Marks:
    """The page lets nobody choose an instrument twice that has no key points."""
    return tuple(mark for at, mark in enumerate(marks) if mark.points or mark not in marks[:at])


def as_annotations(given: Sequence[Answer[Marks]]) -> tuple[Annotation, ...]:
    return tuple(Annotation(answer.worker, answer.value, answer.from_proposal) for answer in given)
