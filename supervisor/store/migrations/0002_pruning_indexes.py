"""Indexes by which pruning finds old runs, and each job's scheduled runs, without a scan."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_index("runs_by_end", "runs", ["ended_at", "id"])
    scheduled = sa.text("slot IS NOT NULL")
    op.create_index(
        "runs_scheduled", "runs", ["job", "id"], sqlite_where=scheduled, postgresql_where=scheduled
    )
