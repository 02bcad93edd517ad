"""Finding a procedure by its name."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from trocar.dataset import procedure_key
from trocar.study.db.schema.items import Procedure


def procedure_called(session: Session, name: str) -> Procedure:
    """In any letter case. A stored study may have two such, and then the exact name decides."""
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
