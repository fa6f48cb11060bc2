"""Every write to the table of terms, and the reads that a drain makes.

Each write is idempotent, so one that is repeated after a crash changes nothing.
"""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from curation.backlog.normalize import NewTerm
from curation.backlog.tables import TermState, terms
from supervisor import upsert

_c = terms.c
_CANARY_CANDIDATES = 20


class BacklogRow(NamedTuple):
    """The columns of a term that a drain needs."""

    id: int
    key: str
    term: str
    language: str | None
    frequency: int
    tries: int

    @property
    def input(self) -> dict[str, str]:
        return NewTerm(self.key, self.term, self.language).input


class Provenance(NamedTuple):
    """Where an answer came from. `model` is None for a manual correction."""

    model: str | None
    prompt_version: str
    run_id: int | None
    answered_at: float


class RowFailure(NamedTuple):
    """A row that was sent alone and got no usable answer. `tries` is its new total."""

    key: str
    tries: int
    reason: str
    parked: bool


_BACKLOG_COLUMNS = [_c[name] for name in BacklogRow._fields]
_ONE_ROW = (_c.job == sa.bindparam("of_job"), _c.key == sa.bindparam("of_key"))
# Only an open row is updated, so a duplicate answer, or one that arrives after a manual correction,
# is ignored. "Open" is written as two exclusions to keep the planner on the key's index.
_UPDATE_OPEN = terms.update().where(*_ONE_ROW, _c.state != "closed", _c.state != "parked")
_UPDATE_COUNT = terms.update().where(*_ONE_ROW, _c.frequency != sa.bindparam("count"))


def add(connection: sa.Connection, job: str, new_terms: Sequence[NewTerm]) -> int:
    """Insert an open row for each term that has no row. Returns how many were inserted."""
    if not new_terms:
        return 0
    insert = upsert(connection, terms).on_conflict_do_nothing().returning(_c.id)
    rows = [{"job": job, **term._asdict()} for term in new_terms]
    return len(connection.execute(insert, rows).all())


def add_counted(connection: sa.Connection, job: str, new_terms: Sequence[NewTerm]) -> int:
    """Like `add`, but also replace the frequency of known terms, so mining twice adds nothing."""
    added = add(connection, job, new_terms)
    if added < len(new_terms):
        connection.execute(
            _UPDATE_COUNT.values(frequency=sa.bindparam("count")),
            [{"of_job": job, "of_key": term.key, "count": term.frequency} for term in new_terms],
        )
    return added


def count_open(connection: sa.Connection, job: str) -> int:
    query = sa.select(sa.func.count()).where(_c.job == job, _c.state == TermState.OPEN.value)
    return connection.scalar(query) or 0


def by_frequency(job: str, state: TermState) -> sa.Select[Any]:
    """Select the rows in `state`, most frequent first. That is the order of the index."""
    query = sa.select(terms).where(_c.job == job, _c.state == state.value)
    return query.order_by(_c.frequency.desc(), _c.id)


def open_rows(
    connection: sa.Connection, job: str, after: BacklogRow | None, limit: int
) -> list[BacklogRow]:
    """The next page of open rows, by keyset pagination. Each query is one range of the index."""
    query = by_frequency(job, TermState.OPEN).with_only_columns(*_BACKLOG_COLUMNS)
    ranges = [query]
    if after:
        ranges = [
            query.where(_c.frequency == after.frequency, _c.id > after.id),
            query.where(_c.frequency < after.frequency),
        ]
    rows: list[BacklogRow] = []
    for part in ranges:
        if len(rows) < limit:
            rows += map(BacklogRow._make, connection.execute(part.limit(limit - len(rows))))
    return rows


def pick_canary(connection: sa.Connection, job: str) -> BacklogRow | None:
    """A row that a model has answered. It is picked at random, as one may fail when sent alone."""
    query = by_frequency(job, TermState.CLOSED).with_only_columns(*_BACKLOG_COLUMNS)
    rows = connection.execute(query.where(~_c.manual).limit(_CANARY_CANDIDATES)).all()
    return BacklogRow._make(random.choice(rows)) if rows else None


def close(
    connection: sa.Connection, job: str, answers: Mapping[str, str], provenance: Provenance
) -> None:
    """Store answers, which are JSON by key, and close their rows. Rows not open are skipped."""
    same = {"of_job": job, "state": TermState.CLOSED.value, "reason": None, **provenance._asdict()}
    if answers:
        rows = [{**same, "of_key": key, "answer": answer} for key, answer in answers.items()]
        connection.execute(_UPDATE_OPEN, rows)


def record_failures(connection: sa.Connection, job: str, failures: Iterable[RowFailure]) -> None:
    """Store each open row's tries and reason, and park those that have used up their tries."""
    for key, tries, reason, parked in failures:
        state = TermState.PARKED if parked else TermState.OPEN
        values = {"tries": tries, "reason": reason, "state": state.value}
        connection.execute(_UPDATE_OPEN, {"of_job": job, "of_key": key, **values})


def correct(
    connection: sa.Connection, job: str, term: NewTerm, answer: str, provenance: Provenance
) -> None:
    """Store a manual correction and close the row, whatever its state."""
    add(connection, job, [term])
    values = {"state": TermState.CLOSED.value, "answer": answer, "manual": True, "reason": None}
    update = terms.update().where(_c.job == job, _c.key == term.key)
    connection.execute(update, {**values, **provenance._asdict()})


def is_outdated(version: str) -> sa.ColumnElement[bool]:
    """True of rows that a model closed under a prompt version other than `version`."""
    return sa.and_(_c.state == TermState.CLOSED.value, ~_c.manual, _c.prompt_version != version)


def reopen(
    connection: sa.Connection,
    job: str,
    *,
    keys: Collection[str],
    parked: bool,
    outdated_by: str | None,
) -> int:
    """Reopen the rows with these keys, the parked ones, and those outdated by a prompt version.

    Returns how many were reopened. Each keeps its old answer until it gets a new one.
    """
    selected: list[sa.ColumnElement[bool]] = [_c.key.in_(list(keys))]
    if parked:
        selected.append(_c.state == TermState.PARKED.value)
    if outdated_by:
        selected.append(is_outdated(outdated_by))
    update = terms.update().where(
        _c.job == job, _c.state != TermState.OPEN.value, sa.or_(*selected)
    )
    values = {"state": TermState.OPEN.value, "tries": 0, "reason": None, "manual": False}
    return connection.execute(update, values).rowcount
