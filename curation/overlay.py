"""Reading what is known about a job's terms."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa

from curation.backlog import in_turn, outdated
from curation.tables import State, terms
from supervisor import iso

Record = dict[str, Any]
PROVENANCE = ("language", "frequency", "manual", "model", "prompt_version", "run", "answered_at")
ROWS_AT_ONCE = 1000
_c = terms.c


def look_up(connection: sa.Connection, job: str, keys: Collection[str]) -> dict[str, Record]:
    query = sa.select(terms).where(_c.job == job, _c.key.in_(list(keys)))
    return {row.key: _record(row) for row in connection.execute(query)}


def in_state(
    connection: sa.Connection, job: str, state: State, limit: int | None = None
) -> Iterator[Record]:
    query = in_turn(job, state).limit(limit).execution_options(yield_per=ROWS_AT_ONCE)
    return map(_record, connection.execute(query))


def fields_in_use(connection: sa.Connection, job: str) -> list[str]:
    """The fields of the closed rows, of which some may have been answered under an older schema."""
    closed = (_c.job == job, _c.state == State.CLOSED.value)
    samples = sa.select(sa.func.min(_c.answer)).where(*closed).group_by(_c.prompt_version)
    return [name for answer in connection.scalars(samples) for name in json.loads(answer)]


def counts(connection: sa.Connection, job: str, version: str) -> dict[str, int]:
    which = {state.value: _c.state == state.value for state in State}
    which |= {"manual": _c.manual.is_(True), "outdated": outdated(version)}
    query = sa.select(*(sa.func.count().filter(test) for test in which.values()))
    return dict(zip(which, connection.execute(query.where(_c.job == job)).one(), strict=True))


def _record(row: sa.Row[Any]) -> Record:
    return {
        "term": row.term,
        "state": row.state,
        "answer": row.answer and json.loads(row.answer),
        "language": row.language,
        "frequency": row.frequency,
        "tries": row.tries,
        "reason": row.reason,
        "manual": row.manual,
        "model": row.model,
        "prompt_version": row.prompt_version,
        "run": row.run_id,
        "answered_at": row.answered_at and iso(row.answered_at),
    }
