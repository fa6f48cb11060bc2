"""For the web process: an index of each run's slowest items, and requests from other hosts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    begun = sa.text("outcome IS NOT NULL OR start IS NOT NULL")
    op.create_index(
        "run_items_slowest",
        "run_items",
        ["run_id", "outcome", "seconds", "position"],
        sqlite_where=begun,
        postgresql_where=begun,
    )
    op.create_table(
        "remote_requests",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("taken", sa.Boolean, nullable=False),
        sa.Column("reply", sa.Text),
    )
