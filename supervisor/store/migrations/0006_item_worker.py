"""The cluster's worker that ran each item."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("run_items", sa.Column("worker", sa.Text))
