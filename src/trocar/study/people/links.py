"""Links, which are how people get in, and the passes that they give.

A token is a link's number, signed with the study's key. A pass, which the browser keeps as a
cookie, names a person and the link that they came by, so revoking the link ends it too.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from itertools import product

from itsdangerous import BadSignature, URLSafeSerializer
from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from trocar.errors import Action, NotAllowedError, NotFoundError, Remedy
from trocar.study.db.schema.base import now
from trocar.study.db.schema.people import Link, Person
from trocar.study.enums import Role, Standing
from trocar.study.folder import Study


@dataclass(frozen=True)
class Invitation:
    """A link as its owner sees it. The open link has no `person`.

    One that is revoked has no `token`, and nor has one that only the platforms' links stand on.
    """

    number: int
    role: Role
    name: str | None
    person: str | None
    token: str | None
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True)
class Holder:
    """The person whose pass is good."""

    id: int
    role: Role


def personal_token(study: Study, role: Role, name: str | None = None) -> str:
    """A link for one person: the same again for the same name, or a new one if it was revoked.

    With no name, it is for a new person.
    """
    with study.db.writing() as session:
        named = select(Person).filter_by(role=role, name=name, platform=None)
        session.add(person := (name and session.scalar(named)) or Person(role=role, name=name))
        session.flush()
        return _token(study, _link_in_force(session, person.id))


def open_token(study: Study) -> str:
    """The link that anybody may follow to become a worker. A new one if it was revoked."""
    with study.db.writing() as session:
        (link := shared_link(session)).joinable = True
        return _token(study, link)


def token_for(study: Study, person_id: int) -> str:
    """A personal link for somebody who came another way, and has lost their pass."""
    with study.db.writing() as session:
        return _token(study, _link_in_force(session, person_id))


def invitations(study: Study) -> list[Invitation]:
    """Every link that was ever made, oldest first."""
    with study.db.reading() as session:
        found = session.scalars(select(Link).options(joinedload(Link.person)).order_by(Link.id))
        return [_invitation(study, link) for link in found]


def revoke(study: Study, *numbers: int) -> None:
    """End these links, and every pass that they gave. The people's work is kept."""
    with study.db.writing() as session:
        known = {link.id: link for link in session.scalars(select(Link))}
        for number in numbers:
            if (link := known.get(number)) is None:
                raise NotFoundError(
                    f"There is no link {number}.", Remedy("List them", Action.LIST_LINKS)
                )
            link.revoked_at = link.revoked_at or now()


def follow(study: Study, token: str, worker_pass: str) -> tuple[Role, str]:
    """Exchange a token for a pass.

    A browser that has a worker's pass stays that worker when it follows the open link, even if
    that pass came from an earlier open link that has been revoked since.
    """
    with study.db.reading() as session:
        link = _followed(study, session, token)
        if link.person:
            return link.person.role, _pass(study, link, link.person)
        if (held := _held(study, session, worker_pass)) and held[1].role is Role.WORKER:
            came_by, worker = held
            if not came_by.revoked_at:
                return Role.WORKER, worker_pass
            if came_by.person_id is None:
                return Role.WORKER, _pass(study, link, worker)
    with study.db.writing() as session:
        session.add(worker := Person(role=Role.WORKER))
    return Role.WORKER, _pass(study, link, worker)


def pass_for(study: Study, link_id: int, person_id: int) -> str:
    """A pass for a person who came by this link, and was recognised in some other way."""
    with study.db.reading() as session:
        return _pass(study, session.get_one(Link, link_id), session.get_one(Person, person_id))


def holder(study: Study, signed_pass: str) -> Holder | None:
    """Whose pass this is. None if it is no pass, its link is revoked or its holder withdrew."""
    with study.db.reading() as session:
        if (held := _held(study, session, signed_pass)) is None or held[0].revoked_at:
            return None
        return Holder(held[1].id, held[1].role)


def withdrawn_holder(study: Study, signed_pass: str) -> str | None:
    """The pseudonym of this pass's holder, if they have withdrawn."""
    with study.db.reading() as session:
        signed = _read(study, "pass", signed_pass)
        person = session.get(Person, signed[0]) if signed else None
        is_theirs = person and signed[:2] == _stamp_of(person)
        return (
            person.pseudonym
            if person and is_theirs and person.standing is Standing.WITHDRAWN
            else None
        )


def signed_for(study: Study, signed_pass: str) -> int | None:
    """The id of the person that the study signed this pass for. It asks no database."""
    signed = _read(study, "pass", signed_pass)
    return signed[0] if signed else None


def ended_passes(study: Study) -> int:
    """A count that rises whenever a pass stops being valid."""
    revoked = select(func.count(Link.revoked_at)).scalar_subquery()
    withdrawn = select(func.count(Person.id)).filter_by(standing=Standing.WITHDRAWN)
    with study.db.reading() as session:
        return sum(session.execute(select(revoked, withdrawn.scalar_subquery())).one())


def expert_called(study: Study, name: str) -> int:
    """The id of an expert who needs no link, such as the author of imported references."""
    with study.db.writing() as session:
        expert = session.scalar(select(Person).filter_by(role=Role.EXPERT, name=name))
        session.add(expert := expert or Person(role=Role.EXPERT, name=name))
    return expert.id


def verifier(purpose: str, secret: str) -> str:
    """A hash by which a secret can be recognised without being stored."""
    return sha256(f"{purpose} {secret}".encode(errors="replace")).hexdigest()


def verifiers(study: Study, session: Session) -> dict[str, tuple[int, ...]]:
    """The content of every token and pass that the study can have given out, by its `verifier`."""
    every = session.scalars(select(Link)).all()
    shared = [link for link in every if link.person_id is None]
    workers = session.scalars(select(Person).filter_by(role=Role.WORKER)).all()
    holders = [(link, link.person) for link in every if link.person]
    return {verifier("link", _token(study, link)): _stamp_of(link) for link in every} | {
        verifier("pass", _pass(study, link, person)): (*_stamp_of(person), *_stamp_of(link))
        for link, person in (*holders, *product(shared, workers))
    }


def shared_link(session: Session) -> Link:
    """The link with no person, from which the open link and the platforms' links are made."""
    link = session.scalar(select(Link).filter_by(person_id=None, revoked_at=None))
    session.add(link := link or Link(joinable=False))
    session.flush()
    return link


def _link_in_force(session: Session, person_id: int) -> Link:
    link = session.scalar(select(Link).filter_by(person_id=person_id, revoked_at=None))
    session.add(link := link or Link(person_id=person_id))
    session.flush()
    return link


def _invitation(study: Study, link: Link) -> Invitation:
    person = link.person
    return Invitation(
        number=link.id,
        role=person.role if person else Role.WORKER,
        name=person.name if person else None,
        person=person.pseudonym if person else None,
        token=None if link.revoked_at or not link.joinable else _token(study, link),
        created_at=link.created_at,
        revoked_at=link.revoked_at,
    )


def _followed(study: Study, session: Session, token: str) -> Link:
    signed = _read(study, "link", token)
    link = session.get(Link, signed[0]) if signed else None
    if link is None or signed != _stamp_of(link) or not link.joinable:
        raise NotAllowedError("This link is not valid. Check that you copied all of it.")
    if link.revoked_at:
        raise NotAllowedError("This link has been revoked. Ask the study's owner for a new one.")
    return link


def _held(study: Study, session: Session, signed_pass: str) -> tuple[Link, Person] | None:
    if not (signed := _read(study, "pass", signed_pass)):
        return None
    person, link = session.get(Person, signed[0]), session.get(Link, signed[2])
    if person is None or link is None or signed != (*_stamp_of(person), *_stamp_of(link)):
        return None
    return None if person.standing is Standing.WITHDRAWN else (link, person)


def _token(study: Study, link: Link) -> str:
    return _signer(study.key, "link").dumps(_stamp_of(link))


def _pass(study: Study, link: Link, person: Person) -> str:
    return _signer(study.key, "pass").dumps((*_stamp_of(person), *_stamp_of(link)))


def _stamp_of(row: Link | Person) -> tuple[int, int]:
    """A row's id, with a stamp that tells it from a row that reuses the id after a restore."""
    return row.id, row.created_at.microsecond


def _signer(key: str, purpose: str) -> URLSafeSerializer:
    return URLSafeSerializer(key, salt=purpose, signer_kwargs={"digest_method": sha256})


def _read(study: Study, purpose: str, signed: str) -> tuple[int, ...]:
    verified = _verified(study.key, purpose, signed)
    return verified or tuple(study.carried_over.get(verifier(purpose, signed), ()))


@lru_cache(maxsize=4096)
def _verified(key: str, purpose: str, signed: str) -> tuple[int, ...]:
    try:
        return tuple(_signer(key, purpose).loads(signed))
    except BadSignature:
        return ()
