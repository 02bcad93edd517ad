"""Whether each quota says what follows from the assignments and the annotations."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select

from trocar.progress import track
from trocar.study.checks.problem import REPAIR, Problem, problems_with
from trocar.study.db.schema.items import Item
from trocar.study.db.schema.work import Annotation, Quota, Slot
from trocar.study.db.session import StudySession
from trocar.study.folder import Study
from trocar.study.work import quotas


def check_quotas(study: Study) -> list[Problem]:
    frames = [f"frame {item_id}" for item_id in _miscounted(study)]
    what = "Frames whose quota is miscounted, so that they get too many annotations or too few"
    return problems_with(frames, "quotas", what, REPAIR)


def repair_quotas(study: Study) -> None:
    def repair(session: StudySession, item_id: int) -> None:
        items = [session.get_one(Item, item_id)]
        session.add_all(_missing(session, items))
        _recount(session, items)

    study.db.write_each(_miscounted(study), repair)


def _miscounted(study: Study) -> list[int]:
    """The ids of the items whose quota is wrong. This writes nothing, so no worker waits."""
    wrong: set[int] = set()
    with study.db.reading() as session, session.no_autoflush:
        ids, step = session.scalars(select(Item.id)).all(), quotas.REVIEWED_AT_ONCE
        for at in track(range(0, len(ids), step), "Counting the quotas"):
            items = session.scalars(select(Item).where(Item.id.in_(ids[at : at + step]))).all()
            changed = [*_missing(session, items), *_recount(session, items)]
            wrong |= {quota.item_id for quota in changed}
            session.expunge_all()
    return sorted(wrong)


def _missing(session: StudySession, items: Sequence[Item]) -> list[Quota]:
    """The quotas that these items should have, but do not."""
    stored = {(quota.item_id, quota.task) for quota in _quotas_of(session, items)}
    with session.no_autoflush:
        for item in items:
            quotas.open_for(session, item)
    opened = [row for row in session.new if isinstance(row, Quota)]
    for quota in opened:
        session.expunge(quota)
    return [quota for quota in opened if (quota.item_id, quota.task) not in stored]


def _recount(session: StudySession, items: Sequence[Item]) -> list[Quota]:
    """Correct these items' quotas, and return the quotas that changed.

    An imported annotation has no slot, and takes a place in the quota by itself.
    """
    ids = [item.id for item in items]
    places = select(Slot.item_id, Slot.task).where(Slot.item_id.in_(ids), Slot.in_quota)
    imported = select(Annotation.item_id, Annotation.task).filter_by(slot_id=None)
    held = session.execute(places.union_all(imported.where(Annotation.item_id.in_(ids))))
    taken = Counter(map(tuple, held))
    own = [quota for quota in _quotas_of(session, items) if quota.task in session.tasks]
    before = {quota: (quota.taken, quota.wanted) for quota in own}
    for quota in own:
        quota.taken = taken[quota.item_id, quota.task]
    quotas.review(session, *items)
    return [quota for quota in own if (quota.taken, quota.wanted) != before[quota]]


def _quotas_of(session: StudySession, items: Sequence[Item]) -> Sequence[Quota]:
    return session.scalars(select(Quota).where(Quota.item_id.in_([i.id for i in items]))).all()
