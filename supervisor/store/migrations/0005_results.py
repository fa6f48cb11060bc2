"""The latest value of each item of a `python` job."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "job_results",
        sa.Column("id", ID, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("last_outcome", sa.Text, nullable=False),
        sa.Column("tried_at", INSTANT, nullable=False),
        sa.Column("run_id", ID),
        sa.Column("stored_at", INSTANT),
        sa.Column("size", sa.Integer),
        sa.Column("value", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("job_results_by_item", "job_results", ["job", "item"], unique=True)
    op.create_index("job_results_in_order", "job_results", ["job", "id"])
