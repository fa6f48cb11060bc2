"""The scrapers' tables. Each change needs a revision in `migrations`.

The view `job_postings` reads `companies` and `postings`. A revision that rebuilds either table, or
alters a column of the view, must drop the view and create it again with the same columns.
"""

from typing import Any

import sqlalchemy as sa

from supervisor import Instant, Tables
from supervisor.shared import ID_TYPE

StoredRow = sa.Row[*tuple[Any, ...]]  # of any of these tables, whole or in part

_CLOSED = sa.text("closed_at IS NOT NULL")
# A literal, or SQLite would not see that a query may use the partial index.
IN_TROUBLE = sa.text("last_outcome <> 'ok'")
_LATEST = sa.text("snapshot IS NULL")
_SUPERSEDED = sa.text("snapshot IS NOT NULL")

metadata = sa.MetaData()

companies = sa.Table(
    "companies",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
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
    sa.Column("left_feed", sa.Boolean),  # true once the feed has said that it left the catalog
    # The rest of its catalog row, by which an edited row is recognised: see `CompanyRow`.
    sa.Column("catalog_id", sa.Text, nullable=False, server_default=""),
    sa.Column("catalog_name", sa.Text, nullable=False, server_default=""),
    sa.Column("board_url", sa.Text, nullable=False, server_default=""),
    sa.Column("selector", sa.Text, nullable=False, server_default=""),
    sa.UniqueConstraint("job", "name", name="companies_job_name"),
    sa.Index("companies_job_id", "job", "id"),
    sa.Index(
        "companies_in_trouble",
        "job",
        sa.desc("failure_streak"),
        "name",
        sqlite_where=IN_TROUBLE,
        postgresql_where=IN_TROUBLE,
    ),
)

catalog_steps = sa.Table(
    "catalog_steps",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("companies", sa.LargeBinary),  # packed rows to write; null in the end mark
)

postings = sa.Table(
    "postings",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
    sa.Column("company_id", ID_TYPE, sa.ForeignKey("companies.id"), nullable=False),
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

# One row for each job. Writers of the job's feed queue for its lock.
feeds = sa.Table(
    "posting_feeds",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("last_cursor", sa.BigInteger, nullable=False),
    # The newest event that was pruned, and the newest of those that the rules then showed.
    sa.Column("pruned_through", sa.BigInteger, nullable=False, default=0),
    sa.Column("wanted_pruned_through", sa.BigInteger, nullable=False, default=0),
    # Runs in a row that have begun and have not got to their digest.
    sa.Column("unreported", sa.Integer, nullable=False, default=0),
    sa.UniqueConstraint("job", name="posting_feeds_job"),
)

# No foreign keys: an event outlives its run, and a posting that `keep_closed` deletes.
changes = sa.Table(
    "posting_changes",
    metadata,
    sa.Column("feed_id", ID_TYPE, primary_key=True, autoincrement=False),
    sa.Column("cursor", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("run_id", ID_TYPE),
    sa.Column("at", Instant, nullable=False),
    sa.Column("company_id", ID_TYPE, nullable=False),
    sa.Column("posting_id", ID_TYPE, nullable=False),
    # For an edit of what `[keep]` looks at: those fields before it.
    sa.Column("judged_before", sa.JSON(none_as_null=True)),
    # The posting as it was until its next event. Null in its latest, which shows the stored row.
    sa.Column("snapshot", sa.JSON(none_as_null=True)),
    sa.Index(
        "posting_changes_latest", "posting_id", sqlite_where=_LATEST, postgresql_where=_LATEST
    ),
    sa.Index(
        "posting_changes_superseded",
        "feed_id",
        "cursor",
        sqlite_where=_SUPERSEDED,
        postgresql_where=_SUPERSEDED,
    ),
)

# The last event that each of a job's `notify` channels has been told of.
digests = sa.Table(
    "posting_digests",
    metadata,
    sa.Column("feed_id", ID_TYPE, primary_key=True, autoincrement=False),
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("cursor", sa.BigInteger, nullable=False),
)

# A row for each posting whose detail has been tried: see detail_rows.py.
details = sa.Table(
    "posting_details",
    metadata,
    sa.Column(
        "posting_id", ID_TYPE, sa.ForeignKey("postings.id"), primary_key=True, autoincrement=False
    ),
    sa.Column("entry", sa.Text, nullable=False),  # JSON: the posting as its list last gave it
    sa.Column("detail", sa.Text),  # JSON: as its page or record gave it
    sa.Column("due_at", Instant),  # null while the detail is up to date
    sa.Column("failures", sa.Integer, nullable=False),  # in a row
    sa.Column("error", sa.Text),
)

TABLES = Tables(metadata, "scrapers.migrations")
