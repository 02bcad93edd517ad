"""Workers whom a platform sends, and the ids that it knows them by.

An id in an address is unsigned, so it opens an existing worker's work only to that worker's own
browser, or when the platform has confirmed it.
"""

import hmac
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from trocar.errors import NotAllowedError, NotFoundError
from trocar.study.db.schema.money import Identity
from trocar.study.db.schema.people import Link, Person
from trocar.study.enums import Role, Stage, Standing
from trocar.study.folder import Study
from trocar.study.people import links, submissions, tombstones

OTHER = "other"
"""Any platform but Prolific."""


@dataclass(frozen=True)
class Arrival:
    """A worker as the link's address names them. On Prolific it also names a submission."""

    platform: str
    external_id: str
    submission: tuple[str, Stage] | None = None
    confirmed: bool = False


def entry_token(study: Study, platform: str) -> str:
    """The secret in a platform's address, which ends when the open link is revoked.

    It is not that link's own token, with which a worker could come in as a stranger whom no
    platform pays.
    """
    with study.db.writing() as session:
        return _token(study, platform, links.shared_link(session))


def check_entry(study: Study, platform: str, token: str) -> int:
    """Check a platform's token, and return the number of the open link that it belongs to."""
    with study.db.reading() as session:
        link = session.scalar(_OPEN_LINK)
        if link and hmac.compare_digest(token.encode(), _token(study, platform, link).encode()):
            return link.id
        if link and study.carried_over.get(links.verifier(platform, token)) == link.id:
            return link.id
    raise NotAllowedError("This link is not valid, or has expired. Tell the study's owner.")


def verifiers(study: Study, session: Session) -> dict[str, int]:
    """As `links.verifiers`, for the platforms' tokens."""
    return {
        links.verifier(platform, _token(study, platform, link)): link.id
        for link in session.scalars(_OPEN_LINK)
        for platform in (OTHER, submissions.PROLIFIC)
    }


def admit(study: Study, arrival: Arrival, browser_worker_id: int | None) -> int:
    """The id of the worker who has arrived. One whom the study has not met is added."""
    with study.db.writing() as session:
        worker_id = worker_called(session, arrival.platform, arrival.external_id)
        if worker_id is None:
            if tombstones.has(session, f"{arrival.platform} {arrival.external_id}"):
                raise NotAllowedError(tombstones.WITHDRAWN)
            worker_id = add_worker(session, arrival.platform, arrival.external_id)
        elif worker_id != browser_worker_id and not arrival.confirmed:
            raise NotAllowedError(
                "This id has been used in another browser. Go on in that one, "
                "or ask the study's owner to let you back in."
            )
        if arrival.submission:
            submissions.hold(session, worker_id, *arrival.submission)
        return worker_id


def find(study: Study, external_id: str) -> int:
    """The study's id for the worker who has this id on a platform."""
    with study.db.reading() as session:
        if found := session.scalar(select(Identity.worker_id).filter_by(external_id=external_id)):
            return found
    raise NotFoundError(f"No worker has come from a platform with the id '{external_id}'.")


def external_id_of(study: Study, worker_id: int) -> str:
    with study.db.reading() as session:
        return session.get_one(Identity, worker_id).external_id


def qualified_on_prolific(study: Study) -> dict[str, bool]:
    """For the Prolific id of each worker, whether they may work now."""
    known = select(Identity.external_id, Person.standing).join(Person)
    with study.db.reading() as session:
        rows = session.execute(known.where(Identity.platform == submissions.PROLIFIC))
        return {external_id: standing is Standing.QUALIFIED for external_id, standing in rows}


def erase(session: Session, worker_id: int) -> None:
    """Forget every id that a platform knows this worker by. The record of their pay stays."""
    if known := session.get(Identity, worker_id):
        tombstones.add(session, f"{known.platform} {known.external_id}")
    session.execute(delete(Identity).filter_by(worker_id=worker_id))
    submissions.erase(session, worker_id)


def digest(study: Study, *about: object) -> str:
    """Hexadecimal digits that only the holder of the study's key can make."""
    made = hmac.new(study.key.encode(), repr(about).encode(), "sha256").hexdigest()
    return str(study.carried_over.get(repr(about), made))


_OPEN_LINK = select(Link).filter_by(person_id=None, revoked_at=None)


def _token(study: Study, platform: str, link: Link) -> str:
    return digest(study, "entry", platform, link.id, link.created_at.isoformat())[:32]


def worker_called(session: Session, platform: str, external_id: str) -> int | None:
    query = select(Identity.worker_id).filter_by(platform=platform, external_id=external_id)
    return session.scalar(query)


def add_worker(session: Session, platform: str, external_id: str) -> int:
    session.add(worker := Person(role=Role.WORKER, platform=platform))
    session.flush()
    session.add(Identity(worker_id=worker.id, platform=platform, external_id=external_id))
    return worker.id
