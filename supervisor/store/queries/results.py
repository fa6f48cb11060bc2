"""Stores and reads the latest value of each item of a `python` job."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from supervisor.outcomes import Outcome
from supervisor.store.columns import upsert
from supervisor.store.queries.history import MOST_REDOS
from supervisor.store.schema import items, results, runs
from supervisor.text import iso

PAGE_CHARACTERS = 4 << 20
PRUNED_AT_ONCE = 2000

_UPSERTS: dict[tuple[str, bool], sa.Insert] = {}  # Building one takes longer than running it.
_HISTORIES = sa.select(results.c.item, results.c.last_outcome, results.c.run_id).where(
    results.c.job == sa.bindparam("job"), results.c.item.in_(sa.bindparam("names", expanding=True))
)


class NewResult(NamedTuple):
    job: str
    item: str
    run: int
    at: float
    outcome: Outcome
    value: str | None  # JSON; None if the item failed


class ResultRecord(msgspec.Struct, frozen=True, kw_only=True):
    """An item's latest value. Its fields are the columns of `results export`."""

    item: str
    value: Any
    run: int  # the run that stored the value
    stored_at: str
    last_outcome: str  # If it is not `ok`, a later attempt failed, and the value may be stale.


class ItemHistory(NamedTuple):
    outcome: str  # of its last attempt
    run: int | None  # that stored its value


class EarlierRun(NamedTuple):
    id: int
    status: str
    redo: bool
    options: dict[str, Any]
    has_items: bool


def save(connection: sa.Connection, result: NewResult) -> None:
    """Store how an item ended. A failure leaves the item's last value as it is (G7)."""
    changes: dict[str, object] = {"last_outcome": result.outcome.value, "tried_at": result.at}
    if result.value is not None:
        changes |= {"run_id": result.run, "stored_at": result.at}
        changes |= {"size": len(result.value), "value": result.value}
    key = connection.dialect.name, result.value is None
    if key not in _UPSERTS:
        insert = upsert(connection, results)
        _UPSERTS[key] = insert.on_conflict_do_update(
            index_elements=["job", "item"], set_={name: insert.excluded[name] for name in changes}
        )
    connection.execute(_UPSERTS[key], {"job": result.job, "item": result.item, **changes})


def result_page(
    connection: sa.Connection, job: str, after: int = 0, limit: int = 500
) -> tuple[list[ResultRecord], int | None]:
    """Up to `limit` values, fewer if they are large, and the next page's `after` or None.

    Items come in the order in which they first ended. A page may be empty and not the last.
    """
    in_order = sa.select(results.c.id, results.c.size).where(*_past(job, after)).order_by("id")
    sizes = connection.execute(in_order.limit(limit + 1)).all()
    last, room = after, PAGE_CHARACTERS
    for number, size in sizes[:limit]:
        if room <= 0:
            break
        last, room = number, room - (size or 0)
    query = sa.select(results).where(*_past(job, after), results.c.id <= last).order_by("id")
    page = list(map(_record, connection.execute(query.where(results.c.run_id.is_not(None)))))
    return page, last if sizes and sizes[-1].id > last else None


def result_of(connection: sa.Connection, job: str, item: str) -> ResultRecord | None:
    query = sa.select(results).where(results.c.job == job, results.c.item == item)
    row = connection.execute(query.where(results.c.run_id.is_not(None))).first()
    return _record(row) if row else None


def _record(row: sa.Row[*tuple[Any, ...]]) -> ResultRecord:
    return ResultRecord(
        item=row.item,
        value=json.loads(row.value),
        run=row.run_id,
        stored_at=iso(row.stored_at),
        last_outcome=row.last_outcome,
    )


def has_results(connection: sa.Connection, job: str) -> bool:
    return connection.scalar(sa.select(results.c.id).where(*_past(job, 0)).limit(1)) is not None


def histories(connection: sa.Connection, job: str, names: Sequence[str]) -> dict[str, ItemHistory]:
    rows = connection.execute(_HISTORIES, {"job": job, "names": names})
    return {row.item: ItemHistory(row.last_outcome, row.run_id) for row in rows}


def earlier_runs(
    connection: sa.Connection, job: str, before: int | None = None
) -> list[EarlierRun]:
    """The job's latest runs with an id below `before`, newest first."""
    has_items = sa.exists().where(items.c.run_id == runs.c.id)
    query = sa.select(runs.c.id, runs.c.status, runs.c.redo, runs.c.options, has_items)
    query = query.where(runs.c.job == job, sa.true() if before is None else runs.c.id < before)
    rows = connection.execute(query.order_by(runs.c.id.desc()).limit(MOST_REDOS))
    return list(map(EarlierRun._make, rows))


def prune(connection: sa.Connection, job: str, before: float, after: int) -> int | None:
    """Of one page of items, remove those last tried `before`. Returns the next `after` or None."""
    page = sa.select(results.c.id).where(*_past(job, after)).order_by("id").limit(PRUNED_AT_ONCE)
    if not (ids := connection.scalars(page).all()):
        return None
    old = (results.c.id <= ids[-1], results.c.tried_at < before)
    connection.execute(results.delete().where(*_past(job, after), *old))
    return int(ids[-1]) if len(ids) == PRUNED_AT_ONCE else None


def _past(job: str, after: int) -> tuple[sa.ColumnElement[bool], ...]:
    return results.c.job == job, results.c.id > after
