"""What each release held, and indexes that let a large study be counted without reading it."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "releases",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("version", sa.Text, nullable=False, unique=True),
        sa.Column("released_on", sa.Date, nullable=False),
        sa.Column("items", sa.JSON, nullable=False),
    )
    op.create_index("ix_annotations_counted", "annotations", ["task", "item_id", "counted_at"])
    for name, table, condition in (
        ("ix_slots_graded", "slots", "passed IS NOT NULL"),
        ("ix_quotas_in_dispute", "quotas", "disputed IS NOT NULL OR reopened IS NOT NULL"),
    ):
        where = sa.text(condition)
        op.create_index(name, table, ["item_id"], sqlite_where=where, postgresql_where=where)
