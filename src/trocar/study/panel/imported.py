"""A panel's answers that were given elsewhere."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from sqlalchemy import select

from trocar.dataset import Answer
from trocar.formats.marks_csv import study_cell
from trocar.study.db.schema.people import Person
from trocar.study.db.schema.review import Opinion
from trocar.study.db.session import StudySession
from trocar.study.enums import Role
from trocar.study.folder import Study
from trocar.study.media.frames import find_shown
from trocar.study.results import splits
from trocar.study.review import opinions
from trocar.study.work.answers import ruled_out_by


def add_panel_answers(study: Study, given: Iterable[tuple[int, str, Answer[Any]]]) -> int:
    """Store (item id, question, answer) triples, and return how many are new or changed.

    A panelist is known by the name that they are invited under, or by their exported pseudonym.
    """
    sheets: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    for item_id, question, answer in given:
        sheets[answer.worker, item_id][question] = answer.value
    changed = 0

    def store(session: StudySession, place: tuple[str, int]) -> None:
        nonlocal changed
        person_id, item = _panelist(session, study, place[0]), find_shown(session, place[1])
        own = select(Opinion.question, Opinion.value).filter_by(
            item_id=item.id, expert_id=person_id
        )
        earlier = dict(session.execute(own).all())
        fresh = {name: session.kinds[name].dump(value) for name, value in sheets[place].items()}
        changed += sum(earlier.get(name) != value for name, value in fresh.items())
        answers = earlier | fresh
        kept = {name: answers[name] for name in answers.keys() - ruled_out_by(session, answers)}
        opinions.store(session, person_id, item, answers.keys(), kept)
        splits.give_parts(session, [item])

    study.db.write_each(list(sheets), store)
    return changed


def _panelist(session: StudySession, study: Study, name: str) -> int:
    for person in session.scalars(select(Person).filter_by(role=Role.PANELIST)):
        names = person.name or "", f"{person.pseudonym} of {study_cell(study.tag)}"
        if name.casefold() in map(str.casefold, names):
            return person.id
    session.add(person := Person(role=Role.PANELIST, name=name))
    session.flush()
    return person.id
