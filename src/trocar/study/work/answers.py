"""Taking in the answers that one person gives on one screen."""

from collections.abc import Iterable, Mapping

from trocar.dataset import Size
from trocar.errors import InputError
from trocar.protocol.tasks import Task
from trocar.questions.kind import Json
from trocar.study.db.schema.items import Item
from trocar.study.db.session import StudySession


def read_answers(
    session: StudySession,
    given: Mapping[str, object],
    task: Task,
    size: Size,
    *,
    graded_only: bool = False,
) -> dict[str, Json]:
    """The answer to every question that the task asks, checked and ready to store."""
    _refuse_unknown(session, given)
    answers: dict[str, Json] = {}
    for question in task.questions:
        if question.follows(answers) and (question.graded or not graded_only):
            answers[question.id] = read_answer(session, question.id, given.get(question.id), size)
    _refuse_unasked(given, answers)
    return answers


def read_any_answers(
    session: StudySession, given: Mapping[str, object], item: Item
) -> dict[str, Json]:
    """Check the answers of staff, who may answer any question about the item or leave it open."""
    _refuse_unknown(session, given)
    answers: dict[str, Json] = {}
    for task in tasks_about(session, item):
        for question in (each for each in task.questions if given.get(each.id) is not None):
            if question.follows(answers) or not question.asked_if.keys() <= given.keys():
                answers[question.id] = read_answer(
                    session, question.id, given[question.id], item.size
                )
    _refuse_unasked(given, answers)
    return answers


def ruled_out_by(session: StudySession, answers: Mapping[str, object]) -> set[str]:
    """The questions that are not asked, given these answers. A missing answer rules none out."""
    ruled_out: set[str] = set()
    for name, kind in session.kinds.items():
        earlier = kind.question.asked_if.keys()
        if earlier & ruled_out or (
            earlier <= answers.keys() and not kind.question.follows(answers)
        ):
            ruled_out.add(name)
    return ruled_out


def tasks_about(session: StudySession, item: Item) -> list[Task]:
    return [task for task in session.tasks.values() if item.is_in(task)]


def mirrored(session: StudySession, answers: Mapping[str, Json]) -> dict[str, Json]:
    """These answers about a pair, with its sides swapped."""
    kinds = ((name, session.kinds[name]) for name in answers)
    return {name: kind.dump(kind.mirrored(kind.load(answers[name]))) for name, kind in kinds}


def read_answer(session: StudySession, question: str, given: object, size: Size) -> Json:
    kind = session.kinds[question]
    return kind.dump(kind.read(given, size))


def _refuse_unknown(session: StudySession, given: Mapping[str, object]) -> None:
    if unknown := given.keys() - session.kinds.keys():
        raise InputError(f"This study has no question {min(unknown)[:80]!r}.")


def _refuse_unasked(given: Mapping[str, object], asked: Iterable[str]) -> None:
    if unasked := [name for name in given.keys() - asked if given[name] is not None]:
        raise InputError(f"'{min(unasked)}' was not asked here, so it takes no answer.")
