"""A transaction, which knows the protocol in force.

Code inside a transaction takes the protocol from it and from nowhere else. Applying a new version
needs the write lock, so no writer can act on one that has been replaced.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Engine, Select, func, select
from sqlalchemy.orm import Session

from trocar.errors import Action, InputError, Remedy
from trocar.protocol import Protocol
from trocar.protocol.tasks import Task
from trocar.questions import kinds_of
from trocar.questions.graded import GradedKind
from trocar.questions.kind import Kind
from trocar.study.db.schema.base import ProtocolVersion


@dataclass(frozen=True)
class Version:
    """One version of the protocol, with what follows from it."""

    number: int
    protocol: Protocol

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return self.protocol.all_tasks

    @cached_property
    def kinds(self) -> dict[str, Kind[Any, Any]]:
        """Each question's kind, by the question's id."""
        return kinds_of(self.protocol)

    @cached_property
    def graded(self) -> dict[str, GradedKind[Any, Any]]:
        return {name: kind for name, kind in self.kinds.items() if isinstance(kind, GradedKind)}


class StudySession(Session):
    """`known` caches the protocol versions that this process has read. They never change."""

    def __init__(self, engine: Engine, known: dict[int, Version]) -> None:
        super().__init__(engine, expire_on_commit=False)
        self._known = known

    @cached_property
    def latest_number(self) -> int | None:
        """The number of the version in force, or None if no protocol has been applied yet."""
        latest = self.connection().exec_driver_sql("SELECT max(number) FROM protocol_versions")
        number: int | None = latest.scalar()
        return number

    @cached_property
    def in_force(self) -> Version:
        if self.latest_number is None:
            remedy = Remedy("Put study.toml in force", Action.APPLY_PROTOCOL)
            raise InputError("The study has no protocol yet.", remedy)
        return self.version(self.latest_number)

    @property
    def protocol(self) -> Protocol:
        return self.in_force.protocol

    @property
    def tasks(self) -> dict[str, Task]:
        return self.in_force.tasks

    @property
    def kinds(self) -> dict[str, Kind[Any, Any]]:
        return self.in_force.kinds

    @property
    def graded(self) -> dict[str, GradedKind[Any, Any]]:
        return self.in_force.graded

    def count(self, rows: Select[Any]) -> int:
        return self.execute(select(func.count()).select_from(rows.subquery())).scalar_one()

    def version(self, number: int | None) -> Version:
        """The version with this number. Rows from before versions have None, and get the first."""
        number = number or 1
        if number not in self._known:
            settings = self.get_one(ProtocolVersion, number).settings
            self._known[number] = Version(number, Protocol.model_validate(settings))
        return self._known[number]

    def add_version(self, protocol: Protocol) -> None:
        """Put it in force, from this point of the transaction on."""
        self.latest_number = number = (self.latest_number or 0) + 1
        self.add(ProtocolVersion(number=number, settings=protocol.model_dump(mode="json")))
        self.flush()
        self.in_force = Version(number, protocol)
