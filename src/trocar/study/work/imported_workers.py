"""Who the workers in an imported table are, so that each has one vote on a frame.

Every study has a `worker-3`, so a pseudonym alone does not say whose it is. An export names its
study. In a table that has lost that column, the answers that came back unchanged tell.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import select

from trocar.errors import InputError
from trocar.formats.marks_csv import pseudonym_in, study_cell
from trocar.formats.spellings import id_key
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.work import Annotation
from trocar.study.db.session import StudySession
from trocar.study.enums import Role

PLATFORM = "import"

Given = Mapping[str, Mapping[int, Any]]
"""A table's answers, by the name of their worker and the id of their item."""

_People = dict[str, Person]


class _Likeness(NamedTuple):
    """How many of a table's answers are unmistakable copies, equal, or have a stored answer."""

    copies: int
    same: int
    stored: int


def known_workers(
    session: StudySession, tag: str, question: str, given: Given, *, from_export: bool
) -> _People:
    """The person behind each name that the study knows.

    `tag` is the study's, and `from_export` says that the table names images as its exports do.
    """
    people = session.scalars(select(Person).order_by(Person.id)).all()
    own = study_cell(tag)
    by_study: dict[str, _People] = defaultdict(dict)
    by_study[own] = {person.pseudonym: person for person in people}
    by_name: dict[str, list[Person]] = defaultdict(list)
    for person in people:
        if person.platform == PLATFORM and (found := pseudonym_in(person.name or "")):
            by_study[found.study].setdefault(found.pseudonym, person)
        elif person.name and person.role is Role.WORKER:
            by_name[id_key(person.name)].append(person)

    known: _People = {}
    listed: dict[str, dict[str, str]] = defaultdict(dict)
    for name in given:
        if found := pseudonym_in(name):
            listed[found.study][found.pseudonym] = name
        elif namesake := _namesake(name, by_name[id_key(name)]):
            known[name] = namesake
    for study, names in listed.items():
        readings = {
            each: {name: theirs[p] for p, name in names.items() if p in theirs}
            for each, theirs in by_study.items()
            if each in (study, "") or not study
        }
        if study and study in readings:
            known |= readings[study]
            continue
        likeness = {each: _compare(session, question, r, given) for each, r in readings.items()}
        best = max(likeness, key=likeness.__getitem__, default="")
        answers = sum(len(given[name]) for name in names.values())
        if likeness and (likeness[best].copies or likeness[best].same == answers):
            known |= readings[best]
        elif not study and from_export and likeness[own].stored:
            raise InputError(
                f"'{min(readings[own])}' may be this study's worker, whose answers the table "
                f"corrects, or another study's. Add a column 'study' with '{own}' in every row if "
                "they are this study's, and give them other names if not."
            )
        elif not study:
            known |= readings.get("", {})
    return known


def _namesake(name: str, people: list[Person]) -> Person | None:
    """The worker with this name. An imported worker is preferred to an invited one."""
    imported = [person for person in people if person.platform == PLATFORM]
    if len(people) > 1 and not imported:
        pseudonyms = " and ".join(person.pseudonym for person in people)
        raise InputError(f"'{name}' is the name of {pseudonyms}. Give that worker another name.")
    return min(imported or people, key=lambda person: person.name != name, default=None)


def _compare(session: StudySession, question: str, people: _People, given: Given) -> _Likeness:
    kind, pairs = session.kinds[question], []
    for name, person in people.items():
        theirs = select(Annotation.item_id, Annotation.answers).filter_by(worker_id=person.id)
        for item_id, answers in session.execute(theirs):
            if question in answers and item_id in given[name]:
                pairs.append((kind.load(answers[question]), given[name][item_id]))
    copies = sum(kind.is_copy(*pair) for pair in pairs)
    return _Likeness(copies, sum(kind.same(*pair) for pair in pairs), len(pairs))
