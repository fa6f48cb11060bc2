"""The scrapers' tables. Each change needs a revision in `migrations`."""

import sqlalchemy as sa

from supervisor import Instant, Tables

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_CLOSED = sa.text("closed_at IS NOT NULL")

metadata = sa.MetaData()

companies = sa.Table(
    "companies",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("country", sa.Text, nullable=False),
    sa.Column("listed", sa.Boolean, nullable=False),  # false once it has left the catalog
    sa.Column("source", sa.Text),
    sa.Column("open_postings", sa.Integer, nullable=False),
    sa.Column("failure_streak", sa.Integer, nullable=False),
    sa.Column("last_outcome", sa.Text),
    sa.Column("last_detail", sa.Text),
    sa.Column("last_attempt", Instant),
    sa.Column("last_success", Instant),
    sa.Column("memory", sa.Text),  # JSON, private to the scraper: see memory.py
    sa.Column("evidence", sa.Text),  # JSON: what the last read rests on; null if it failed
    sa.UniqueConstraint("job", "name", name="companies_job_name"),
    sa.Index("companies_job_id", "job", "id"),
)

postings = sa.Table(
    "postings",
    metadata,
    sa.Column("id", _ID, primary_key=True),
    sa.Column("company_id", _ID, sa.ForeignKey("companies.id"), nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("location", sa.Text),
    sa.Column("remote", sa.Boolean),
    sa.Column("department", sa.Text),
    sa.Column("date", sa.Text),
    sa.Column("first_seen", Instant, nullable=False),
    sa.Column("last_seen", Instant, nullable=False),
    sa.Column("closed_at", Instant),
    sa.Column("reopened_at", Instant),
    sa.Column("description", sa.Text),
    # Two lists of texts. They are null until a release that knows them has read the posting.
    sa.Column("locations", sa.JSON(none_as_null=True)),
    sa.Column("countries", sa.JSON(none_as_null=True)),
    sa.Column("employment_type", sa.Text),
    sa.Column("salary_min", sa.Double),
    sa.Column("salary_max", sa.Double),
    sa.Column("salary_currency", sa.Text),
    sa.Column("salary_period", sa.Text),
    sa.UniqueConstraint("company_id", "key", name="postings_company_key"),
    sa.Index("postings_company_id", "company_id", "id"),
    sa.Index(
        "postings_closed", "company_id", "closed_at", sqlite_where=_CLOSED, postgresql_where=_CLOSED
    ),
)

TABLES = Tables(metadata, "scrapers.migrations")
