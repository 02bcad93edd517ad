"""Instructions from several systems, and what clinicians say of them."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "matchups",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id"), nullable=False, index=True),
        sa.Column("sides", sa.JSON, nullable=False),
    )
    op.create_table(
        "judgements",
        sa.Column("matchup_key", sa.Text, sa.ForeignKey("matchups.key"), primary_key=True),
        sa.Column("judge_id", sa.Integer, sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("verdict", sa.JSON, nullable=False),
    )
