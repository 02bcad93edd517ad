"""The tables of a study. A change to one needs a migration beside it."""

from trocar.study.db.schema import (
    base,
    items,
    jobs,
    judging,
    money,
    people,
    releases,
    review,
    timeline,
    work,
)

__all__ = [
    "base",
    "items",
    "jobs",
    "judging",
    "money",
    "people",
    "releases",
    "review",
    "timeline",
    "work",
]
