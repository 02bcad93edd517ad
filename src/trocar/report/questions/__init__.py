"""What a study's report says of each question: one module a kind."""

from collections.abc import Callable

from trocar.protocol.questions import Question
from trocar.report.questions import choice, compare, marks, scale, text
from trocar.report.questions.findings import Findings, Part

PARTS: dict[str, Callable[[Question, Findings], Part]] = {
    "marks": marks.part,
    "choice": choice.part,
    "scale": scale.part,
    "compare": compare.part,
    "text": text.part,
}
