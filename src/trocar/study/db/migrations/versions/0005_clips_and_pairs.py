"""What it takes to ask about clips and pairs, and to explain a training item."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table, column in (
        ("items", sa.Column("frame_rate", sa.Double)),
        ("items", sa.Column("task", sa.Text)),
        ("items", sa.Column("explanation", sa.Text)),
        ("slots", sa.Column("swapped", sa.Boolean, nullable=False, server_default=sa.false())),
    ):
        op.add_column(table, column)
    with op.batch_alter_table("items") as items:
        items.alter_column("type", type_=sa.String(20), existing_nullable=False)
    for side in ("left_id", "right_id"):
        op.create_index(f"ix_items_{side}", "items", [side])
    op.create_table(
        "viewings",
        sa.Column("person_id", sa.Integer, sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id"), primary_key=True),
        sa.Column("opened_at", sa.DateTime, nullable=False),
    )
