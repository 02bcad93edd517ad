"""Links, which are how people get in. A token is a link's number, signed with the study's key."""

from hashlib import sha256

from itsdangerous import BadSignature, URLSafeSerializer
from sqlalchemy import select

from trocar.errors import NotAllowedError
from trocar.study.folder import Study
from trocar.study.schema.people import Link, Person, Role


def personal_token(study: Study, role: Role, name: str | None = None) -> str:
    """A link for one person. The same name gets the same link again; no name, a new person."""
    with study.db.writing() as session:
        query = select(Link).join(Person).where(Person.role == role, Person.name == name)
        link = (name and session.scalar(query)) or Link(person=Person(role=role, name=name))
        session.add(link)
    return _signer(study, "link").dumps(link.id)


def open_token(study: Study) -> str:
    """The link that anybody may follow to become a worker."""
    with study.db.writing() as session:
        session.add(link := session.scalar(select(Link).filter_by(person_id=None)) or Link())
    return _signer(study, "link").dumps(link.id)


def follow(study: Study, token: str, worker_pass: str | None) -> tuple[Role, str]:
    """Exchange a token for a pass, which the browser keeps as a cookie.

    A browser that has a worker's pass stays that worker when it follows the open link again.
    """
    with study.db.writing() as session:
        link = session.get(Link, _read(study, "link", token) or 0)
        if link is None:
            raise NotAllowedError("This link is not valid. Check that you copied all of it.")
        if link.person is None and worker_pass and _read(study, "pass", worker_pass):
            return Role.WORKER, worker_pass
        session.add(person := link.person or Person(role=Role.WORKER))
    return person.role, _signer(study, "pass").dumps(person.id)


def holder(study: Study, signed_pass: str, role: Role) -> int:
    """The id of the person whose pass this is, who must have this role."""
    with study.db.reading() as session:
        person = session.get(Person, _read(study, "pass", signed_pass) or 0)
        if person is None or person.role is not role:
            raise NotAllowedError(f"This page is for {role}s. Open the link that you were given.")
        return person.id


def expert_called(study: Study, name: str) -> int:
    """The id of an expert who needs no link, such as the author of imported references."""
    with study.db.writing() as session:
        expert = session.scalar(select(Person).filter_by(role=Role.EXPERT, name=name))
        session.add(expert := expert or Person(role=Role.EXPERT, name=name))
    return expert.id


def _signer(study: Study, purpose: str) -> URLSafeSerializer:
    return URLSafeSerializer(study.key, salt=purpose, signer_kwargs={"digest_method": sha256})


def _read(study: Study, purpose: str, signed: str) -> int | None:
    try:
        return int(_signer(study, purpose).loads(signed))
    except BadSignature:
        return None
