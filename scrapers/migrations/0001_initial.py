"""Companies and their postings."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "companies",
        sa.Column("id", ID, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("country", sa.Text, nullable=False),
        sa.Column("listed", sa.Boolean, nullable=False),
        sa.Column("source", sa.Text),
        sa.Column("open_postings", sa.Integer, nullable=False),
        sa.Column("failure_streak", sa.Integer, nullable=False),
        sa.Column("last_outcome", sa.Text),
        sa.Column("last_detail", sa.Text),
        sa.Column("last_attempt", INSTANT),
        sa.Column("last_success", INSTANT),
        sa.Column("memory", sa.Text),
        sa.UniqueConstraint("job", "name", name="companies_job_name"),
    )
    op.create_table(
        "postings",
        sa.Column("id", ID, primary_key=True),
        sa.Column("company_id", ID, sa.ForeignKey("companies.id"), nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("location", sa.Text),
        sa.Column("remote", sa.Boolean),
        sa.Column("department", sa.Text),
        sa.Column("date", sa.Text),
        sa.Column("first_seen", INSTANT, nullable=False),
        sa.Column("last_seen", INSTANT, nullable=False),
        sa.Column("closed_at", INSTANT),
        sa.Column("reopened_at", INSTANT),
        sa.Column("description", sa.Text),
        sa.UniqueConstraint("company_id", "key", name="postings_company_key"),
    )
