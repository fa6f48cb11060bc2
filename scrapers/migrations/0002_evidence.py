"""The evidence of each company's last read, and indexes for reading and pruning in small steps."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

CLOSED = sa.text("closed_at IS NOT NULL")


def upgrade() -> None:
    op.add_column("companies", sa.Column("evidence", sa.Text))
    op.create_index("companies_job_id", "companies", ["job", "id"])
    op.create_index("postings_company_id", "postings", ["company_id", "id"])
    op.create_index(
        "postings_closed",
        "postings",
        ["company_id", "closed_at"],
        sqlite_where=CLOSED,
        postgresql_where=CLOSED,
    )
