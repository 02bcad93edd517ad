"""The data sets that have been released from the study."""

from datetime import date
from typing import Any

from sqlalchemy import JSON
from sqlalchemy.orm import Mapped, mapped_column

from trocar.study.db.schema.base import Numbered


class Release(Numbered):
    __tablename__ = "releases"

    version: Mapped[str] = mapped_column(unique=True)
    released_on: Mapped[date]
    items: Mapped[dict[str, Any]] = mapped_column(JSON)
    """By the name of each item, a `results.releases.Held`. It has no answer, only their digest."""
