"""Looking frames up. Each comes with its procedure and its references."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload, selectinload

from trocar.errors import NotFoundError
from trocar.study.folder import Study
from trocar.study.schema.frames import Frame

_WHOLE = select(Frame).options(joinedload(Frame.procedure), selectinload(Frame.references))


def list_frames(study: Study, skip: int = 0, most: int | None = None) -> Sequence[Frame]:
    """Frames in the order that they were added."""
    with study.db.reading() as session:
        return session.scalars(_WHOLE.order_by(Frame.id).offset(skip).limit(most)).all()


def count_frames(study: Study) -> int:
    with study.db.reading() as session:
        return session.execute(select(func.count(Frame.id))).scalar_one()


def get_frame(study: Study, frame_id: int) -> Frame:
    with study.db.reading() as session:
        return find_frame(session, frame_id)


def find_frame(session: Session, frame_id: int) -> Frame:
    if (frame := session.scalar(_WHOLE.where(Frame.id == frame_id))) is None:
        raise NotFoundError("There is no such frame.")
    return frame


def neighbours(study: Study, frame_id: int) -> tuple[int | None, int | None]:
    """The ids of the frames before and after this one."""
    with study.db.reading() as session:
        return (
            session.scalar(select(func.max(Frame.id)).where(Frame.id < frame_id)),
            session.scalar(select(func.min(Frame.id)).where(Frame.id > frame_id)),
        )
