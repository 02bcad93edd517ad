"""Finding a procedure by its name."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.dataset import procedure_key
from trocar.study.db.schema.items import Procedure


def procedure_called(session: Session, name: str) -> Procedure:
    """Find the procedure with this name, or add it.

    Case, spacing and leading zeros are ignored. An older study may have two procedures whose names
    differ only in those, and then an exact match wins.
    """
    if exact := session.scalar(select(Procedure).filter_by(name=name)):
        return exact
    key = procedure_key(name)
    for known_id, known in session.execute(
        select(Procedure.id, Procedure.name).order_by("id")
    ).all():
        if procedure_key(known) == key:
            return session.get_one(Procedure, known_id)
    session.add(procedure := Procedure(name=name))
    session.flush()
    return procedure
