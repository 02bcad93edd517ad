"""Which procedures are held out. Each gets its part when it first gets labels, and keeps it.

Exports and training both read these parts, so no model trains on a test set that was published.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from trocar.dataset import Record, procedure_key
from trocar.study.db.schema.items import Item, Procedure, Source
from trocar.study.folder import Study
from trocar.study.media.procedures import procedure_called

HELD_OUT_SHARE = 0.1
"""The share of procedures for val, and the same again for test."""
PARTS = "train", "val", "test"

_WITHOUT_PART = (
    select(Procedure)
    .where(Procedure.id.in_(bindparam("ids")), Procedure.part.is_(None))
    .order_by(Procedure.id)
)


def in_parts(study: Study, records: Sequence[Record]) -> list[Record]:
    """The records, each with its procedure's part. One of no known procedure is in train.

    A procedure that has no labels but its phases gets its part now, as it is about to be learnt.
    """
    ids = {record.procedure_id for record in records if record.procedure_id}
    if lacking := sorted(ids - _parts(study).keys()):
        study.db.write_each(
            lacking, lambda s, at: give_part(s, s.get_one(Procedure, at)), derived=True
        )
    parts = _parts(study)
    return [replace(r, split=parts.get(r.procedure_id or 0, "train")) for r in records]


def adopt(study: Study, records: Sequence[Record]) -> None:
    """Give procedures that have no part yet the part that an imported file names.

    Nothing is adopted if the file puts any procedure in two parts. If the file lacks val or test,
    its train procedures are left for `give_part`, so that the study still gets all three parts.
    """
    given = defaultdict(set)
    for record in records:
        if record.procedure and record.split:
            given[record.procedure].add(record.split)
    by_key = {(procedure_key(name), part) for name, own in given.items() for part in own}
    if len(by_key) > len(dict(by_key)):
        return
    parts = {name: min(own) for name, own in given.items()}
    has_all = {*parts.values()} == {*PARTS}

    def give(session: Session, name: str) -> None:
        procedure = procedure_called(session, name)
        procedure.part = procedure.part or _parts_in(session).get(procedure.id) or parts[name]

    study.db.write_each([n for n, part in parts.items() if has_all or part != "train"], give)


def give_parts(session: Session, labelled: Iterable[Item]) -> None:
    """Give a part of the split to each of these items' procedures that has none."""
    if ids := [*{item.procedure_id for item in labelled} - {None}]:
        for procedure in session.scalars(_WITHOUT_PART, {"ids": ids}).all():
            give_part(session, procedure)


def give_part(session: Session, procedure: Procedure) -> None:
    if procedure.part is None:
        procedure.part = _parts_in(session).get(procedure.id)
    if procedure.part is None:
        with_frames = Procedure.id.in_(select(Item.procedure_id)) | Procedure.id.in_(
            select(Source.procedure_id)
        )
        so_far = select(Procedure.part).where(Procedure.part.is_not(None), with_frames)
        procedure.part = next_part(Counter(session.scalars(so_far)))


def next_part(so_far: Counter[str | None]) -> str:
    """The first three are train, val and test. From then on val and test keep to their shares.

    >>> dealt = Counter()
    >>> for _ in range(30):
    ...     dealt[next_part(dealt)] += 1
    >>> dealt
    Counter({'train': 24, 'val': 3, 'test': 3})
    """
    held_out = max(1, round(HELD_OUT_SHARE * (so_far.total() + 1)))
    wanted = {"train": 1, "val": held_out, "test": held_out}
    return next((part for part in PARTS if so_far[part] < wanted[part]), "train")


def merge(procedure: Procedure, into: Procedure) -> None:
    """Join the parts of two procedures that turn out to be one. Train wins, and then val."""
    into.part = _earliest({procedure.part, into.part})


def first_namesakes(session: Session) -> dict[int, Procedure]:
    """Map each procedure's id to the first procedure whose name has the same `procedure_key`."""
    first: dict[str, Procedure] = {}
    every = session.scalars(select(Procedure).order_by(Procedure.id))
    return {each.id: first.setdefault(procedure_key(each.name), each) for each in every}


def _earliest(parts: Collection[str | None]) -> str | None:
    return next((part for part in PARTS if part in parts), None)


def _parts(study: Study) -> dict[int, str]:
    with study.db.reading() as session:
        return _parts_in(session)


def _parts_in(session: Session) -> dict[int, str]:
    """Parts by procedure id. Namesakes in different parts get the one that `merge` would give."""
    rows = session.execute(select(Procedure.id, Procedure.name, Procedure.part)).all()
    stored: dict[str, set[str | None]] = defaultdict(set)
    for _, name, part in rows:
        stored[procedure_key(name)].add(part)
    return {at: part for at, name, _ in rows if (part := _earliest(stored[procedure_key(name)]))}
