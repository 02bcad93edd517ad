"""Links can be revoked, and an owner can revoke a worker."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("links", sa.Column("revoked_at", sa.DateTime))
    op.add_column(
        "people",
        sa.Column("revoked_by_owner", sa.Boolean, nullable=False, server_default=sa.false()),
    )
