"""Reading back the proposals that a study has stored."""

from sqlalchemy import select

from trocar.study.db.schema.items import Item
from trocar.study.db.schema.review import Proposal
from trocar.study.folder import Study
from trocar.study.media.visibility import Audience, shown_to
from trocar.study.review.proposals import Proposed


def list_proposals(study: Study, question: str) -> list[Proposed]:
    """The proposals whose items are neither barred nor withheld, oldest first."""
    with study.db.reading() as session:
        own = select(Proposal).filter_by(question=question).join(Item).order_by(Proposal.id)
        rows = session.scalars(own.where(shown_to(Audience.QUEUES, session.protocol)))
        load = session.kinds[question].load
        return [
            Proposed(r.item_id, question, load(r.value), r.source, r.confidence, r.withheld)
            for r in rows
        ]
