"""The tables of a study. A change to one needs a migration beside it."""

from trocar.study.schema import base, frames, money, people, timeline, work

__all__ = ["base", "frames", "money", "people", "timeline", "work"]
