"""Every write to the table of terms, and the reads that a drain makes."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from curation.spelling import Entry
from curation.tables import State, terms
from supervisor import upsert

_c = terms.c
_ANSWERED_ROWS_TO_PICK_FROM = 20


class Row(NamedTuple):
    """A row, as a drain holds it."""

    id: int
    key: str
    term: str
    language: str | None
    frequency: int
    tries: int


class Source(NamedTuple):
    """Where an answer came from."""

    model: str | None
    prompt_version: str
    run_id: int | None
    answered_at: float


class Strike(NamedTuple):
    """A row that was asked alone and got no usable answer."""

    key: str
    tries: int
    reason: str
    parked: bool


_ROW = [_c[name] for name in Row._fields]
_ONE_ROW = (_c.job == sa.bindparam("of_job"), _c.key == sa.bindparam("of_key"))
# The state is all the protection that a row needs: a second answer, or one that comes after a
# manual correction, finds it closed. It is tested by exclusion, so that no planner looks for
# the row among all the open ones.
_UPDATE_OPEN = terms.update().where(*_ONE_ROW, _c.state != "closed", _c.state != "parked")
_RECOUNT = terms.update().where(*_ONE_ROW, _c.frequency != sa.bindparam("count"))


def add(connection: sa.Connection, job: str, entries: Sequence[Entry]) -> int:
    """Open a row for each term that has none. Returns how many that was."""
    if not entries:
        return 0
    insert = upsert(connection, terms).on_conflict_do_nothing().returning(_c.id)
    return len(connection.execute(insert, [{"job": job, **e._asdict()} for e in entries]).all())


def add_counted(connection: sa.Connection, job: str, entries: Sequence[Entry]) -> int:
    """Like `add`, and known terms take the new count too, so that a second pass doubles nothing."""
    added = add(connection, job, entries)
    if added < len(entries):
        connection.execute(
            _RECOUNT.values(frequency=sa.bindparam("count")),
            [{"of_job": job, "of_key": e.key, "count": e.frequency} for e in entries],
        )
    return added


def count_open(connection: sa.Connection, job: str) -> int:
    query = sa.select(sa.func.count()).where(_c.job == job, _c.state == State.OPEN.value)
    return connection.scalar(query) or 0


def in_turn(job: str, state: State) -> sa.Select[Any]:
    """The most frequent first. That is the order of the index, so nothing is sorted."""
    query = sa.select(terms).where(_c.job == job, _c.state == state.value)
    return query.order_by(_c.frequency.desc(), _c.id)


def open_rows(connection: sa.Connection, job: str, after: Row | None, limit: int) -> list[Row]:
    """The next open rows. Each query is one range of the index."""
    query = in_turn(job, State.OPEN).with_only_columns(*_ROW)
    ranges = [query]
    if after:
        ranges = [
            query.where(_c.frequency == after.frequency, _c.id > after.id),
            query.where(_c.frequency < after.frequency),
        ]
    rows: list[Row] = []
    for part in ranges:
        if len(rows) < limit:
            rows += map(Row._make, connection.execute(part.limit(limit - len(rows))))
    return rows


def an_answered_row(connection: sa.Connection, job: str) -> Row | None:
    """One that a model has closed. Not always the same one, which might fail when asked alone."""
    query = in_turn(job, State.CLOSED).with_only_columns(*_ROW).where(~_c.manual)
    rows = connection.execute(query.limit(_ANSWERED_ROWS_TO_PICK_FROM)).all()
    return Row._make(random.choice(rows)) if rows else None


def close(connection: sa.Connection, job: str, answers: Mapping[str, str], source: Source) -> None:
    """Give open rows their answers, which are JSON by key."""
    same = {"of_job": job, "state": State.CLOSED.value, "reason": None, **source._asdict()}
    if answers:
        rows = [{**same, "of_key": key, "answer": answer} for key, answer in answers.items()]
        connection.execute(_UPDATE_OPEN, rows)


def strike(connection: sa.Connection, job: str, strikes: Iterable[Strike]) -> None:
    for key, tries, reason, parked in strikes:
        state = State.PARKED if parked else State.OPEN
        values = {"tries": tries, "reason": reason, "state": state.value}
        connection.execute(_UPDATE_OPEN, {"of_job": job, "of_key": key, **values})


def correct(connection: sa.Connection, job: str, entry: Entry, answer: str, source: Source) -> None:
    """Close a row by hand, whatever its state."""
    add(connection, job, [entry])
    values = {"state": State.CLOSED.value, "answer": answer, "manual": True, "reason": None}
    update = terms.update().where(_c.job == job, _c.key == entry.key)
    connection.execute(update, {**values, **source._asdict()})


def outdated(version: str) -> sa.ColumnElement[bool]:
    """Rows that a model closed under another prompt or schema."""
    return sa.and_(_c.state == State.CLOSED.value, ~_c.manual, _c.prompt_version != version)


def reopen(connection: sa.Connection, job: str, which: sa.ColumnElement[bool]) -> int:
    update = terms.update().where(_c.job == job, _c.state != State.OPEN.value, which)
    values = {"state": State.OPEN.value, "tries": 0, "reason": None, "manual": False}
    return connection.execute(update, values).rowcount
