"""Each job's state in the database: its schedule row, its notable runs, and operators' requests."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from supervisor.outcomes import RunStatus
from supervisor.records import RunSummary
from supervisor.store.columns import upsert
from supervisor.store.queries import history
from supervisor.store.queries.triggers import Trigger
from supervisor.store.schema import (
    COUNTS_FOR_HEALTH,
    IS_FULL_RUN,
    NO_VERDICT,
    cancel_requests,
    runs,
    schedules,
    triggers,
)


@dataclass(frozen=True)
class JobState:
    """What the scheduler and `status` need to know of one job."""

    paused: bool = False
    cron_since: float | None = None  # cron slots before this were not missed
    last_slot: str | None = None  # the key of a cron job's newest scheduled start
    live_run: int | None = None  # on any host
    last: RunSummary | None = None  # the newest run that has ended
    last_full_run: tuple[int, float] | None = None  # the newest that was no redo: its id and end
    last_success: str | None = None  # when it ended
    judged: RunSummary | None = None  # the newest run that counts for health
    interruptions: int = 0  # since that one
    trigger: Trigger | None = None  # the oldest successful run that it is still to run after
    triggers: int = 0  # how many of those there are


def _newest(*conditions: sa.ColumnElement[bool], column: str = "id") -> sa.ScalarSelect[Any]:
    query = sa.select(runs.c[column]).where(*conditions)
    return history.newest_run(query, schedules.c.job).scalar_subquery()


def _newest_success() -> sa.ScalarSelect[Any]:
    query = sa.select(sa.case((runs.c.success, runs.c.id)))
    return history.newest_run(query, schedules.c.job, runs.c.success).scalar_subquery()


def _of_triggers(column: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(column).where(triggers.c.job == schedules.c.job)


def _oldest_trigger(column: str) -> sa.ScalarSelect[Any]:
    return _of_triggers(triggers.c[column]).order_by(triggers.c.run_id).limit(1).scalar_subquery()


# Each subquery is a short walk of an index, however long the history.
_ALL_STATES = sa.select(
    schedules,
    _newest().label("newest"),
    _newest(runs.c.ended_at.is_not(None)).label("last"),
    _newest(runs.c.ended_at.is_not(None), IS_FULL_RUN).label("full"),
    _newest_success().label("good"),
    _newest(runs.c.status.not_in(NO_VERDICT), COUNTS_FOR_HEALTH).label("judged"),
    sa.case(
        (schedules.c.cron.is_not(None), _newest(runs.c.slot.is_not(None), column="slot"))
    ).label("slot"),
    _oldest_trigger("after_job").label("after_job"),
    _oldest_trigger("run_id").label("after_run"),
    _of_triggers(sa.func.count()).scalar_subquery().label("triggers"),
)
_SOME_STATES = _ALL_STATES.where(schedules.c.job.in_(sa.bindparam("jobs", expanding=True)))
_CANCEL_REQUESTS = sa.select(cancel_requests)


def load_job_states(connection: sa.Connection, jobs: Collection[str] | None) -> dict[str, JobState]:
    """The states of `jobs`, or of all. A job with no schedule row has none."""
    if jobs is None:
        rows = connection.execute(_ALL_STATES).all()
    else:
        rows = connection.execute(_SOME_STATES, {"jobs": list(jobs)}).all()
    ids = {run for row in rows for run in (row.last, row.full, row.good, row.judged) if run}
    found = history.runs_by_id(connection, ids)
    states = {}
    for row in rows:
        # Another host may have pruned a run between the two queries.
        last, full, good, judged = map(found.get, (row.last, row.full, row.good, row.judged))
        states[row.job] = JobState(
            paused=row.paused,
            cron_since=row.cron_since,
            last_slot=row.slot,
            live_run=row.newest if row.newest != row.last else None,
            last=last.summary if last else None,
            last_full_run=(row.full, full.ended_at) if full and full.ended_at else None,
            last_success=good.summary.ended_at if good else None,
            judged=judged.summary if judged else None,
            interruptions=0 if row.judged == row.last else _count_interruptions(connection, row),
            trigger=Trigger(row.after_job, row.after_run) if row.after_run else None,
            triggers=row.triggers,
        )
    return states


def _count_interruptions(connection: sa.Connection, row: sa.Row[Any]) -> int:
    since = sa.select(sa.func.count()).where(runs.c.job == row.job, runs.c.id > (row.judged or 0))
    return connection.execute(
        since.where(runs.c.status == RunStatus.INTERRUPTED.value)
    ).scalar_one()


def sync_schedules(connection: sa.Connection, crons: Mapping[str, str | None], now: float) -> None:
    """Record each job's cron expression. The slots of a new one count as missed from `now` on."""
    insert = upsert(connection, schedules)
    cron, since = insert.excluded.cron, insert.excluded.cron_since
    sync = insert.on_conflict_do_update(
        index_elements=["job"],
        set_={"cron": cron, "cron_since": since},
        where=schedules.c.cron.is_distinct_from(cron) | (schedules.c.cron_since > since),
    )
    # In one order on every host, so that two of them can't deadlock.
    rows = [
        {"job": job, "paused": False, "cron": crons[job], "cron_since": now}
        for job in sorted(crons)
    ]
    if rows:
        connection.execute(sync, rows)


def ensure_rows(connection: sa.Connection, jobs: Iterable[str]) -> None:
    """Give each job a schedule row, and change none that exists."""
    if rows := [{"job": job, "paused": False} for job in sorted(jobs)]:
        connection.execute(upsert(connection, schedules).on_conflict_do_nothing(), rows)


def set_paused(connection: sa.Connection, job: str, paused: bool) -> None:
    insert = upsert(connection, schedules).values(job=job, paused=paused)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["job"], set_={"paused": paused})
    )


def request_cancel(connection: sa.Connection, run: int, reason: str) -> None:
    """Ask the owner of a run, on another host, to cancel it at its next heartbeat."""
    insert = upsert(connection, cancel_requests).values(run_id=run, reason=reason)
    connection.execute(insert.on_conflict_do_nothing())


def cancels_requested(connection: sa.Connection) -> dict[int, str]:
    """The reason for each cancel request, by run."""
    return {row.run_id: row.reason for row in connection.execute(_CANCEL_REQUESTS)}


def has_live_run(connection: sa.Connection, job: str) -> bool:
    return history.live_run(connection, job) is not None
