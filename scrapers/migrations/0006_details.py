"""The state of each posting's detail."""

import sqlalchemy as sa
from alembic import op

from supervisor import Instant

revision = "0006"
down_revision = "0005"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "posting_details",
        sa.Column(
            "posting_id", ID, sa.ForeignKey("postings.id"), primary_key=True, autoincrement=False
        ),
        sa.Column("entry", sa.Text, nullable=False),
        sa.Column("detail", sa.Text),
        sa.Column("due_at", Instant),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
    )
