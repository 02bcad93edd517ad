"""Masks that a model derives, and who begins from a proposal."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    proposed = sa.Column("proposed", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("slots", proposed)
    withheld = sa.Column("withheld", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("proposals", withheld)
    op.create_table(
        "derived_masks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id"), nullable=False, index=True),
        sa.Column("prompt", sa.JSON, nullable=False),
        sa.Column("votes", sa.Text),
        sa.Column("counts", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("confidence", sa.Double, nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("reviewer_id", sa.Integer, sa.ForeignKey("people.id")),
        sa.Column("version", sa.Integer, nullable=False),
    )
