"""Procedures in several files, what is hidden in a frame, and draws that are finished."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("procedures", sa.Column("last_draw", sa.JSON))
    op.add_column("sources", sa.Column("start_s", sa.Double, nullable=False, server_default="0"))
    op.add_column("frames", sa.Column("source_size", sa.JSON))
    op.add_column("frames", sa.Column("privacy", sa.JSON))
