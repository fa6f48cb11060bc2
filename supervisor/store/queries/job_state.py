"""Where each job stands, and what operators have asked of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from supervisor.outcomes import RunStatus
from supervisor.store.columns import upsert
from supervisor.store.queries import history
from supervisor.store.schema import SPEAKS_FOR_THE_JOB, WHOLE, cancel_requests, runs, schedules


@dataclass(frozen=True)
class Standing:
    paused: bool = False
    cron_since: float | None = None
    live: dict[str, Any] | None = None
    last: dict[str, Any] | None = None  # the newest run that has ended
    last_whole: tuple[int, float] = (0, 0.0)  # the newest of those that was no redo, and its end
    last_success: str | None = None
    last_slot: str | None = None
    judged: dict[str, Any] | None = None  # the newest that says how the job is doing
    interruptions: int = 0  # since that one


def _newest(*conditions: sa.ColumnElement[bool], column: str = "id") -> sa.ScalarSelect[Any]:
    query = sa.select(runs.c[column]).where(runs.c.job == schedules.c.job, *conditions)
    return query.order_by(runs.c.id.desc()).limit(1).scalar_subquery()


_NOT_JUDGED = (RunStatus.RUNNING.value, RunStatus.CANCELLED.value, RunStatus.INTERRUPTED.value)
# Each of these is a short walk of an index, however long the history.
_SURVEY = sa.select(
    schedules,
    _newest().label("newest"),
    _newest(runs.c.ended_at.is_not(None)).label("last"),
    _newest(runs.c.ended_at.is_not(None), WHOLE).label("whole"),
    _newest(runs.c.success == sa.true()).label("good"),
    _newest(runs.c.status.not_in(_NOT_JUDGED), SPEAKS_FOR_THE_JOB).label("judged"),
    _newest(runs.c.slot.is_not(None), column="slot").label("slot"),
)
_REQUESTS = sa.select(cancel_requests)


def survey(connection: sa.Connection) -> dict[str, Standing]:
    rows = connection.execute(_SURVEY).all()
    ids = {run for row in rows for run in (row.newest, row.last, row.whole, row.good, row.judged)}
    found = history.summaries_of(connection, ids - {None})
    standings = {}
    for row in rows:
        standings[row.job] = Standing(
            paused=row.paused,
            cron_since=row.cron_since,
            live=found[row.newest][0] if row.newest != row.last and row.newest in found else None,
            last=found[row.last][0] if row.last in found else None,
            last_whole=(row.whole, found[row.whole][1]) if row.whole in found else (0, 0.0),
            last_success=found[row.good][0]["ended_at"] if row.good in found else None,
            last_slot=row.slot,
            judged=found[row.judged][0] if row.judged in found else None,
            interruptions=0 if row.judged == row.last else _interruptions(connection, row),
        )
    return standings


def _interruptions(connection: sa.Connection, row: sa.Row[Any]) -> int:
    since = sa.select(sa.func.count()).where(runs.c.job == row.job, runs.c.id > (row.judged or 0))
    return connection.execute(
        since.where(runs.c.status == RunStatus.INTERRUPTED.value)
    ).scalar_one()


def declare(connection: sa.Connection, jobs: Mapping[str, str | None], now: float) -> None:
    """Record each job's cron expression, so that slots count as missed from now on."""
    for job, cron in sorted(jobs.items()):
        insert = upsert(connection, schedules).values(
            job=job, paused=False, cron=cron, cron_since=now
        )
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["job"],
                set_={"cron": cron, "cron_since": now},
                where=schedules.c.cron.is_distinct_from(cron) | (schedules.c.cron_since > now),
            )
        )


def introduce(connection: sa.Connection, jobs: list[str]) -> None:
    """Have the jobs surveyed, and leave their schedules alone."""
    if rows := [{"job": job, "paused": False} for job in sorted(jobs)]:
        connection.execute(upsert(connection, schedules).on_conflict_do_nothing(), rows)


def set_paused(connection: sa.Connection, job: str, paused: bool) -> None:
    insert = upsert(connection, schedules).values(job=job, paused=paused)
    connection.execute(
        insert.on_conflict_do_update(index_elements=["job"], set_={"paused": paused})
    )


def ask_to_cancel(connection: sa.Connection, run: int, reason: str) -> None:
    insert = upsert(connection, cancel_requests).values(run_id=run, reason=reason)
    connection.execute(insert.on_conflict_do_nothing())


def cancels_asked(connection: sa.Connection) -> dict[int, str]:
    return {row.run_id: row.reason for row in connection.execute(_REQUESTS)}
