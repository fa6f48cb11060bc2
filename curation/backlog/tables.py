"""The tables `terms`, of every curate job, and `label_rows`, of every label job."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from supervisor import Instant, Tables
from supervisor.shared import ID_TYPE


class RowState(StrEnum):
    OPEN = "open"  # in the backlog, waiting for an answer
    CLOSED = "closed"  # answered by a model or by hand
    PARKED = "parked"  # not sent again until it is reopened, or its input changes


# The state of a labelled row that has left its source. No command shows such a row.
GONE = "gone"

metadata = sa.MetaData()


def _shared_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", ID_TYPE, primary_key=True),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False, server_default="open"),
        sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("reason", sa.Text),
        # JSON, with the corrections in it. A reopened row keeps it until the new one comes.
        sa.Column("answer", sa.Text),
        sa.Column("manual", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("model", sa.Text),
        sa.Column("prompt_version", sa.Text),
        # No foreign key: answers outlive the pruning of their runs.
        sa.Column("run_id", sa.BigInteger),
        sa.Column("answered_at", Instant),
        # JSON of the fields that were set by hand. NULL in a `manual` row means all of them.
        sa.Column("corrections", sa.Text),
        # A JSON list of the last few values of `answer`, to which a review is compared.
        sa.Column("earlier_answers", sa.Text),
    ]


terms = sa.Table(
    "terms",
    metadata,
    *_shared_columns(),
    sa.Column("term", sa.Text, nullable=False),
    sa.Column("language", sa.Text),
    sa.Column("frequency", sa.BigInteger, nullable=False, server_default="0"),
    sa.UniqueConstraint("job", "key", name="terms_by_key"),
    sa.Index("terms_in_turn", "job", "state", sa.desc("frequency"), "id"),
    sa.Index("terms_by_id", "job", "id"),
)

label_rows = sa.Table(
    "label_rows",
    metadata,
    *_shared_columns(),
    # Lowered when a run leaves the row open, so that it does not hold up the next run.
    sa.Column("priority", sa.BigInteger, nullable=False, server_default="0"),
    # Hashes of the row's present input, and of those that were answered and corrected.
    sa.Column("input_hash", sa.Text, nullable=False),
    sa.Column("answered_hash", sa.Text),
    sa.Column("corrected_hash", sa.Text),
    sa.Column("cut", sa.Boolean, nullable=False),
    sa.Column("sendable", sa.Boolean, nullable=False),
    # Names the last reading of the source that had the row.
    sa.Column("seen_in", sa.Text, nullable=False),
    sa.Column("gone_at", Instant),
    sa.Column("data_hash", sa.Text, nullable=False),
    # JSON of the row's own columns. It is last, so that SQLite reads the others without it.
    sa.Column("data", sa.Text, nullable=False),
    sa.UniqueConstraint("job", "key", name="label_rows_by_key"),
    sa.Index("label_rows_in_turn", "job", "state", sa.desc("priority"), "id"),
    sa.Index("label_rows_by_id", "job", "id"),
)

TABLES = Tables(metadata, "curation.migrations")
