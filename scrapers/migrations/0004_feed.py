"""The feed of changes, with one event for each posting that is stored, and the view of postings."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
INSTANT = sa.DateTime(timezone=True)
LATEST = sa.text("snapshot IS NULL")
SUPERSEDED = sa.text("snapshot IS NOT NULL")

FIRST_FEEDS = """
    INSERT INTO posting_feeds (job, last_cursor, pruned_through, wanted_pruned_through, unreported)
    SELECT c.job, max(p.id), 0, 0, 0
    FROM postings p JOIN companies c ON c.id = p.company_id GROUP BY c.job
"""
FIRST_EVENTS = """
    INSERT INTO posting_changes (feed_id, cursor, event, cause, at, company_id, posting_id)
    SELECT f.id, p.id, CASE WHEN p.closed_at IS NULL AND c.listed THEN 'new' ELSE 'closed' END,
        'upgrade', :now, c.id, p.id
    FROM postings p JOIN companies c ON c.id = p.company_id JOIN posting_feeds f ON f.job = c.job
"""
VIEW = """
    CREATE VIEW job_postings AS
    SELECT p.id, c.job, c.name AS company, c.country AS company_country, p.title, p.url,
        p.location, p.locations{json} AS locations, p.countries{json} AS countries, p.remote,
        p.department, p.employment_type, p.salary_min, p.salary_max, p.salary_currency,
        p.salary_period, p.date, p.first_seen, p.last_seen, p.closed_at, p.reopened_at,
        (p.closed_at IS NULL AND c.listed) AS is_open, p.description
    FROM postings p JOIN companies c ON c.id = p.company_id
"""


def upgrade() -> None:
    op.add_column("companies", sa.Column("left_feed", sa.Boolean))
    op.create_table(
        "posting_feeds",
        sa.Column("id", ID, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("last_cursor", sa.BigInteger, nullable=False),
        sa.Column("pruned_through", sa.BigInteger, nullable=False),
        sa.Column("wanted_pruned_through", sa.BigInteger, nullable=False),
        sa.Column("unreported", sa.Integer, nullable=False),
        sa.UniqueConstraint("job", name="posting_feeds_job"),
    )
    op.create_table(
        "posting_changes",
        sa.Column("feed_id", ID, primary_key=True, autoincrement=False),
        sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("run_id", ID),
        sa.Column("at", INSTANT, nullable=False),
        sa.Column("company_id", ID, nullable=False),
        sa.Column("posting_id", ID, nullable=False),
        sa.Column("judged_before", sa.JSON),
        sa.Column("snapshot", sa.JSON),
    )
    op.create_table(
        "posting_digests",
        sa.Column("feed_id", ID, primary_key=True, autoincrement=False),
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("cursor", sa.BigInteger, nullable=False),
    )
    op.execute("UPDATE companies SET left_feed = TRUE WHERE NOT listed AND open_postings > 0")
    op.execute(FIRST_FEEDS)
    op.execute(sa.text(FIRST_EVENTS).bindparams(sa.bindparam("now", datetime.now(UTC), INSTANT)))
    for name, columns, where in (
        ("posting_changes_latest", ["posting_id"], LATEST),
        ("posting_changes_superseded", ["feed_id", "cursor"], SUPERSEDED),
    ):
        op.create_index(
            name, "posting_changes", columns, sqlite_where=where, postgresql_where=where
        )
    op.execute(VIEW.format(json="::jsonb" if op.get_bind().dialect.name == "postgresql" else ""))
