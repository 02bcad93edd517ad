"""What each release of the study held, so that a later one can say what has changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import select

from trocar.errors import Action, InputError, Remedy
from trocar.study.db.schema.base import ProtocolVersion
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.people import Person, pseudonym
from trocar.study.db.schema.releases import Release
from trocar.study.db.schema.work import Annotation
from trocar.study.db.session import StudySession
from trocar.study.enums import Standing
from trocar.study.folder import Study
from trocar.study.media.visibility import Audience, shown_to


class Held(NamedTuple):
    """One item of a release: a digest of its labels' sources, and the workers who answered."""

    digest: str
    workers: list[str]


Contents = Mapping[str, Held]
"""What a release holds, by the names of its items."""


@dataclass(frozen=True)
class Changes:
    """How many items have changed since the release named `since`."""

    since: str
    added: int
    removed: int
    relabelled: int


@dataclass(frozen=True)
class EarlierRelease:
    """A past release, with counts of its annotations now `withdrawn` and its items now `hidden`."""

    version: str
    released_on: date
    items: int
    withdrawn: int
    hidden: int


def release_date(study: Study) -> date:
    """The release's date, which is the day on which the protocol last changed before it.

    It does not come from the clock, so making a release again gives the same bytes.
    """
    with study.db.reading() as session:
        version = session.protocol.release.version
        if released_on := session.scalar(select(Release.released_on).filter_by(version=version)):
            return released_on
        return session.get_one(ProtocolVersion, session.in_force.number).applied_at.date()


def changes_in(study: Study, version: str, contents: Contents) -> Changes | None:
    """The changes since the release before, or None for the first release.

    It is an error if this version has been released with other contents.
    """
    with study.db.reading() as session:
        _is_recorded(session, version, contents)
        if not (earlier := _before(session, version)):
            return None
        return _changes(earlier[-1], contents)


def record(study: Study, version: str, released_on: date, contents: Contents) -> None:
    with study.db.reading() as session:
        if _is_recorded(session, version, contents):
            return
    with study.db.writing() as session:
        if not _is_recorded(session, version, contents):
            session.add(Release(version=version, released_on=released_on, items=dict(contents)))


def earlier_releases(study: Study, before: str | None = None) -> list[EarlierRelease]:
    """The past releases, oldest first: all of them, or those `before` a version."""
    with study.db.reading() as session:
        if not (releases := _before(session, before)):
            return []
        shown = {
            *session.scalars(
                select(Item.digest).where(shown_to(Audience.RESULTS, session.protocol))
            )
        }
        stored = {*session.scalars(select(Item.digest))}
        gone = {
            p.pseudonym
            for p in session.scalars(select(Person).filter_by(standing=Standing.WITHDRAWN))
        }
        rows = (
            select(Item.digest, Person.role, Person.id)
            .join_from(Annotation, Item)
            .join_from(Annotation, Person)
        )
        answered = {(name, pseudonym(role, at)) for name, role, at in session.execute(rows)}
    return [
        EarlierRelease(
            each.version,
            each.released_on,
            len(each.items),
            withdrawn=sum(
                worker in gone or (name in stored and (name, worker) not in answered)
                for name, (_, workers) in each.items.items()
                for worker in workers
            ),
            hidden=len(each.items.keys() - shown),
        )
        for each in releases
    ]


def _before(session: StudySession, version: str | None) -> list[Release]:
    every = session.scalars(select(Release).order_by(Release.id))
    return [*takewhile(lambda each: each.version != version, every)]


def _changes(earlier: Release, contents: Contents) -> Changes:
    old, new = earlier.items.keys(), contents.keys()
    relabelled = sum(earlier.items[name][0] != contents[name].digest for name in old & new)
    return Changes(earlier.version, len(new - old), len(old - new), relabelled)


def _is_recorded(session: StudySession, version: str, contents: Contents) -> bool:
    if (same := session.scalar(select(Release).filter_by(version=version))) is None:
        return False
    if (found := _changes(same, contents)) != Changes(version, 0, 0, 0):
        raise InputError(
            f"Version {version} has been released already, and the study has changed since (items "
            f"added: {found.added:,}, removed: {found.removed:,}, with other answers: "
            f"{found.relabelled:,}). One version must mean one data set.",
            Remedy(
                "Raise release.version in study.toml, and put that in force", Action.EDIT_RELEASE
            ),
        )
    return True
