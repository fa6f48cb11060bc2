"""The tables behind `after`, and a run's own stack, for a stall outside any item."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "job_links",
        sa.Column("after_job", sa.Text, primary_key=True),
        sa.Column("job", sa.Text, primary_key=True),
    )
    op.create_table(
        "job_triggers",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column(
            "run_id",
            sa.BigInteger().with_variant(sa.Integer, "sqlite"),
            primary_key=True,
            autoincrement=False,
        ),
        sa.Column("after_job", sa.Text, nullable=False),
    )
    op.create_index("job_triggers_by_run", "job_triggers", ["run_id"])
    op.add_column("runs", sa.Column("stack", sa.Text))
