"""The record of each procedure's draws (rounds of sampling), so that none is repeated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from trocar.study.db.schema.base import Setting
from trocar.study.db.schema.items import Item, Procedure
from trocar.study.folder import Study


@dataclass(frozen=True)
class DrawnPhases:
    """The phases that a procedure's draws have covered, and the last draw's frames per phase."""

    per_phase: int
    phases: frozenset[str | None]


def finish_draw(study: Study, procedure_id: int, key: str, frame_ids: Sequence[int]) -> None:
    """Note that the draw with this key gave these frames, so that it need not be made again."""
    with study.db.writing() as session:
        session.get_one(Procedure, procedure_id).last_draw = {key: list(frame_ids)}


def finished_draw(study: Study, procedure_id: int, key: str) -> set[int]:
    """The frame ids of the procedure's last draw if it had this key, and otherwise none."""
    with study.db.reading() as session:
        return set((session.get_one(Procedure, procedure_id).last_draw or {}).get(key, ()))


def drawn_phases(study: Study, procedure_id: int) -> DrawnPhases | None:
    """What has been drawn from a procedure, or None if no draw has given it frames.

    An older study has no record of this, so it is worked out from the frames.
    """
    with study.db.reading() as session:
        if noted := session.get(Setting, _setting(procedure_id)):
            return DrawnPhases(noted.value["per_phase"], frozenset(noted.value["phases"]))
        last_draw = session.get_one(Procedure, procedure_id).last_draw or {}
        ids = {frame_id for frame_ids in last_draw.values() for frame_id in frame_ids}
        frames = session.execute(select(Item.id, Item.phase).filter_by(procedure_id=procedure_id))
        phases = dict(frames.all())
    counts = Counter(phases[frame_id] for frame_id in ids if frame_id in phases)
    return DrawnPhases(max(counts.values()), frozenset(phases.values())) if counts else None


def note_drawn_phases(study: Study, procedure_id: int, drawn: DrawnPhases) -> None:
    before = drawn_phases(study, procedure_id)
    phases = sorted(drawn.phases.union(before.phases if before else ()), key=str)
    value = {"per_phase": drawn.per_phase, "phases": phases}
    with study.db.writing() as session:
        session.merge(Setting(name=_setting(procedure_id), value=value))


def _setting(procedure_id: int) -> str:
    return f"drawn_phases.{procedure_id}"
