"""Reads terms and their answers, for the commands and for `resolve`."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from curation.backlog.store import by_frequency, is_outdated
from curation.backlog.tables import TermState, terms
from supervisor import iso

ROWS_AT_ONCE = 1000
_c = terms.c

# An answer's fields are those of the user's schema.
Answer = dict[str, Any]


class TermRecord(NamedTuple):
    """One term. Its fields are those of `terms show --json`."""

    term: str
    state: str
    answer: Answer | None
    language: str | None
    frequency: int
    tries: int
    reason: str | None
    manual: bool
    model: str | None
    prompt_version: str | None
    run: int | None
    answered_at: str | None


class TermCounts(NamedTuple):
    """A job's rows by state. `manual` and `outdated` are among the closed."""

    open: int
    closed: int
    parked: int
    manual: int
    outdated: int


def look_up(connection: sa.Connection, job: str, keys: Collection[str]) -> dict[str, TermRecord]:
    """The terms with these keys, by key. Unknown keys are left out."""
    query = sa.select(terms).where(_c.job == job, _c.key.in_(list(keys)))
    return {row.key: _record(row) for row in connection.execute(query)}


def in_state(
    connection: sa.Connection, job: str, state: TermState, limit: int | None = None
) -> Iterator[TermRecord]:
    """Stream the terms in `state`, most frequent first."""
    query = by_frequency(job, state).limit(limit).execution_options(yield_per=ROWS_AT_ONCE)
    return map(_record, connection.execute(query))


def fields_in_use(connection: sa.Connection, job: str) -> list[str]:
    """The field names in the closed rows, some of which may come from an older schema."""
    closed = (_c.job == job, _c.state == TermState.CLOSED.value)
    samples = sa.select(sa.func.min(_c.answer)).where(*closed).group_by(_c.prompt_version)
    return [name for answer in connection.scalars(samples) for name in json.loads(answer)]


def count(connection: sa.Connection, job: str, prompt_version: str) -> TermCounts:
    conditions = [
        _c.state == TermState.OPEN.value,
        _c.state == TermState.CLOSED.value,
        _c.state == TermState.PARKED.value,
        _c.manual.is_(True),
        is_outdated(prompt_version),
    ]
    query = sa.select(*(sa.func.count().filter(condition) for condition in conditions))
    return TermCounts._make(connection.execute(query.where(_c.job == job)).one())


def _record(row: sa.Row[Any]) -> TermRecord:
    return TermRecord(
        term=row.term,
        state=row.state,
        answer=json.loads(row.answer) if row.answer else None,
        language=row.language,
        frequency=row.frequency,
        tries=row.tries,
        reason=row.reason,
        manual=row.manual,
        model=row.model,
        prompt_version=row.prompt_version,
        run=row.run_id,
        answered_at=iso(row.answered_at) if row.answered_at else None,
    )
