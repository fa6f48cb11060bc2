"""The supervisor's own tables. The triggers that guard them are in the migrations."""

import sqlalchemy as sa

from supervisor.outcomes import RunStatus
from supervisor.store.columns import ID_TYPE, Instant

metadata = sa.MetaData()
IS_LIVE = sa.text("status = 'running'")

owners = sa.Table(
    "run_owners",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("state_dir", sa.Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("ticks", sa.BigInteger, nullable=False),
    sa.Column("pid_space", sa.Text, nullable=False),
    sa.Column("token_hash", sa.Text, nullable=False, unique=True),
    sa.Column("commits", sa.BigInteger, nullable=False),
    sa.Column("started_at", Instant, nullable=False),
    sa.Column("seen_at", Instant, nullable=False),
    sa.Column("lease_until", Instant, nullable=False),
    sa.Column("ended_at", Instant),
    sa.Column("snapshot", sa.Text),  # for `status` on other hosts
    sa.Index("run_owners_ended", "ended_at"),
    sqlite_autoincrement=True,
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("success", sa.Boolean, nullable=False),
    sa.Column("counts", sa.JSON, nullable=False),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("redo", sa.Boolean, nullable=False),  # of some items only: --only or --failed
    sa.Column("slot", sa.Text),  # NULL for a run started by hand, or after another
    sa.Column("owner_id", ID_TYPE, sa.ForeignKey("run_owners.id"), nullable=False),
    sa.Column("started_at", Instant, nullable=False),
    sa.Column("ended_at", Instant),
    sa.Column("stack", sa.Text),  # of a call outside any item, if one ended the run
    # Partial on PostgreSQL too. Saying so here would have every command import that dialect.
    sa.Index("runs_one_live", "job", unique=True, sqlite_where=IS_LIVE),
    sa.Index("runs_one_a_slot", "job", "slot", unique=True),
    sa.Index("runs_by_job", "job", "id"),
    sa.Index("runs_by_success", "job", "success", "id"),
    sa.Index("runs_by_owner", "owner_id"),
    sa.Index("runs_by_end", "ended_at", "id"),
    sa.Index("runs_scheduled", "job", "id", sqlite_where=sa.text("slot IS NOT NULL")),
    sqlite_autoincrement=True,  # The id of a pruned run stays in logs and in other tables.
)

IS_FULL_RUN = runs.c.redo == sa.false()
# The statuses that say nothing of how a job is doing.
NO_VERDICT = (RunStatus.RUNNING.value, RunStatus.CANCELLED.value, RunStatus.INTERRUPTED.value)
# Failed --only and --failed runs don't affect health.
COUNTS_FOR_HEALTH = IS_FULL_RUN | (runs.c.success == sa.true())

# No foreign key leads to `runs`: PostgreSQL would answer a TRUNCATE with that, not with the guard.
items = sa.Table(
    "run_items",
    metadata,
    sa.Column("run_id", ID_TYPE, primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text),  # NULL until it has one
    sa.Column("start", sa.Float),  # seconds into the run
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("step", sa.Text),
    sa.Column("detail", sa.Text),
    sa.Column("stack", sa.Text),
    sa.Column("worker", sa.Text),  # of a cluster, if one had its last task
    sa.Index(
        "run_items_slowest",
        *("run_id", "outcome", "seconds", "position"),
        sqlite_where=sa.text("outcome IS NOT NULL OR start IS NOT NULL"),
    ),
)

steps = sa.Table(
    "run_steps",
    metadata,
    sa.Column("run_id", ID_TYPE, primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("start", sa.Float, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("ok", sa.Boolean, nullable=False),
)

schedules = sa.Table(
    "job_schedules",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("paused", sa.Boolean, nullable=False),
    sa.Column("cron", sa.Text),
    sa.Column("cron_since", Instant),  # Cron slots before this don't count as missed.
)

links = sa.Table(
    "job_links",
    metadata,
    sa.Column("after_job", sa.Text, primary_key=True),
    sa.Column("job", sa.Text, primary_key=True),
)

# `job` is still to run after that successful run of `after_job`.
triggers = sa.Table(
    "job_triggers",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("run_id", ID_TYPE, primary_key=True, autoincrement=False),
    sa.Column("after_job", sa.Text, nullable=False),
    sa.Index("job_triggers_by_run", "run_id"),
)

cancel_requests = sa.Table(
    "run_cancel_requests",
    metadata,
    sa.Column("run_id", ID_TYPE, primary_key=True, autoincrement=False),
    sa.Column("reason", sa.Text, nullable=False),
)

# What a web process on another host asks of a supervisor. Both are JSON, as on the control socket.
remote_requests = sa.Table(
    "remote_requests",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
    sa.Column("request", sa.Text, nullable=False),
    sa.Column("expires_at", Instant, nullable=False),
    sa.Column("taken", sa.Boolean, nullable=False),
    sa.Column("reply", sa.Text),
)

# One row for each item of a `python` job that has ever ended.
results = sa.Table(
    "job_results",
    metadata,
    sa.Column("id", ID_TYPE, primary_key=True),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("item", sa.Text, nullable=False),
    sa.Column("last_outcome", sa.Text, nullable=False),
    sa.Column("tried_at", Instant, nullable=False),
    # These describe its latest value, and are NULL until it has one.
    sa.Column("run_id", ID_TYPE),
    sa.Column("stored_at", Instant),
    sa.Column("size", sa.Integer),  # in characters
    sa.Column("value", sa.Text),  # JSON; last, so that SQLite reads the others without it
    sa.Index("job_results_by_item", "job", "item", unique=True),
    sa.Index("job_results_in_order", "job", "id"),
    sqlite_autoincrement=True,  # An id is a reader's cursor.
)
