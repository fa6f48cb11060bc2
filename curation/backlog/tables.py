"""The `terms` table, which holds the backlog and the overlay of every curate job."""

from enum import StrEnum

import sqlalchemy as sa

from supervisor import Instant, Tables


class TermState(StrEnum):
    OPEN = "open"  # in the backlog, waiting for an answer
    CLOSED = "closed"  # in the overlay, answered by a model or by hand
    PARKED = "parked"  # failed on its own too often, and not sent again until it is reopened


metadata = sa.MetaData()

terms = sa.Table(
    "terms",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("term", sa.Text, nullable=False),
    sa.Column("language", sa.Text),
    sa.Column("frequency", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("state", sa.Text, nullable=False, server_default="open"),
    sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
    sa.Column("reason", sa.Text),
    # A reopened row keeps its answer, so the overlay has no gap until the new one comes.
    sa.Column("answer", sa.Text),
    sa.Column("manual", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("model", sa.Text),
    sa.Column("prompt_version", sa.Text),
    # No foreign key: answers outlive the pruning of their runs.
    sa.Column("run_id", sa.BigInteger),
    sa.Column("answered_at", Instant),
    sa.UniqueConstraint("job", "key", name="terms_by_key"),
    sa.Index("terms_in_turn", "job", "state", sa.desc("frequency"), "id"),
)

TABLES = Tables(metadata, "curation.migrations")
