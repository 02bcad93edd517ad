"""What each kind of question means: one module a kind, behind the methods of `kind.py`."""

from typing import Any

from trocar.protocol import Protocol
from trocar.questions.choice import ChoiceKind
from trocar.questions.compare import CompareKind
from trocar.questions.kind import Kind
from trocar.questions.marks import MarksKind
from trocar.questions.marks.shapes import ShapesKind
from trocar.questions.scale import ScaleKind
from trocar.questions.text import TextKind

KINDS: dict[str, type[Kind[Any, Any]]] = {
    "marks": MarksKind,
    "choice": ChoiceKind,
    "scale": ScaleKind,
    "compare": CompareKind,
    "text": TextKind,
}


def kinds_of(protocol: Protocol) -> dict[str, Kind[Any, Any]]:
    """By the id of each of the protocol's questions, its kind, set up for that question."""
    kinds: dict[str, type[Kind[Any, Any]]] = {**KINDS}
    if protocol.has_shapes:
        kinds["marks"] = ShapesKind
    return {each.id: kinds[each.kind](each, protocol) for each in protocol.all_questions}


def asks_screened(protocol: Protocol) -> bool:
    """Whether workers get a question whose answers may have to wait for an expert."""
    tasks, kinds = protocol.all_tasks, kinds_of(protocol).values()
    return any(kind.screened and tasks[kind.question.task_id].workers_per_item for kind in kinds)
