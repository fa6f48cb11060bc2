"""Brings a `label` job's stored rows into line with one reading of its source."""

import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from curation.backlog.answers import StoredRow
from curation.backlog.tables import GONE, RowState, label_rows
from curation.label.inputs import short_hash
from curation.label.rows import SkippedRow, SourcePage, SourceRow

ROWS_SWEPT_AT_ONCE = 1000
# A row that returns to its source within this time is not paid for again.
GONE_ROWS_KEPT = 90 * 86400

_c = label_rows.c
_COMPARED = (
    *(_c.id, _c.key, _c.state, _c.reason, _c.sendable, _c.seen_in),
    *(_c.input_hash, _c.answered_hash, _c.data_hash),
)


@dataclass
class PageOutcome:
    """What one page of the source changed."""

    new: int = 0
    edited: int = 0  # stored rows whose input has changed
    repeats: int = 0  # rows with the key and the input of an earlier one
    still_parked: int = 0  # rows that an earlier run parked
    cut: list[str] = field(default_factory=list)  # the keys of new and edited rows that are cut
    parked: list[SourceRow] = field(default_factory=list)
    skipped: list[SkippedRow] = field(default_factory=list)


class SweepStep(NamedTuple):
    gone: int
    after: int | None


def next_state(stored: StoredRow | None, row: SourceRow) -> RowState:
    """The state of a row that the source has. It is asked again only if its input has changed."""
    waiting = RowState.PARKED if row.refusal else RowState.OPEN
    if stored is None:
        return waiting
    if stored.state == GONE or stored.input_hash != row.input_hash:
        return RowState.CLOSED if stored.answered_hash == row.input_hash else waiting
    parked_by_model = stored.state == RowState.PARKED and stored.sendable
    return RowState(stored.state) if stored.state == RowState.CLOSED or parked_by_model else waiting


def stored_rows(
    connection: sa.Connection, job: str, page: SourcePage, lock: bool = False
) -> dict[str, StoredRow]:
    keys = [row.key for row in page if isinstance(row, SourceRow)]
    query = sa.select(*_COMPARED).where(_c.job == job, _c.key.in_(keys))
    return {row.key: row for row in connection.execute(query.with_for_update() if lock else query)}


class SourceSync:
    """Stores one reading of a source. Each call is one transaction, with no other effect.

    Rows are marked with the reading's name. That shows a repeated key, and at the end the rows
    that have left, with no list of keys in memory.
    """

    def __init__(self, job: str) -> None:
        self._job = job
        self._name = secrets.token_hex(8)

    def store_page(self, connection: sa.Connection, page: SourcePage) -> PageOutcome:
        outcome, stored = PageOutcome(), stored_rows(connection, self._job, page, lock=True)
        seen = {key: old.input_hash for key, old in stored.items() if old.seen_in == self._name}
        inserts, unchanged = [], []
        for row in page:
            if isinstance(row, SkippedRow):
                outcome.skipped.append(row)
            elif row.key not in seen:
                seen[row.key], old = row.input_hash, stored.get(row.key)
                values = self._changes(old, row, outcome)
                if old is None:
                    inserts.append({"job": self._job, "key": row.key, **values})
                elif values:
                    connection.execute(label_rows.update().where(_c.id == old.id), values)
                else:
                    unchanged.append(old.id)
            elif seen[row.key] != row.input_hash:
                reason = f'an earlier row has the key "{row.key}" too, with another input'
                outcome.skipped.append(SkippedRow(row.place, reason))
            else:
                outcome.repeats += 1
        if inserts:
            connection.execute(label_rows.insert(), inserts)
        connection.execute(label_rows.update().where(_c.id.in_(unchanged)), {"seen_in": self._name})
        return outcome

    def sweep(self, connection: sa.Connection, after: int, now: float) -> SweepStep:
        """Mark the next rows that this reading lacked as gone, and delete those long gone."""
        query = sa.select(_c.id, _c.state, _c.seen_in, _c.gone_at, _c.manual)
        query = query.where(_c.job == self._job, _c.id > after).order_by(_c.id)
        rows = connection.execute(query.limit(ROWS_SWEPT_AT_ONCE)).all()
        absent = [row for row in rows if row.seen_in != self._name]
        if left := [row.id for row in absent if row.state != GONE]:
            update = label_rows.update().where(_c.id.in_(left))
            connection.execute(update, {"state": GONE, "gone_at": now})
        if expired := [row.id for row in absent if _has_expired(row, now)]:
            connection.execute(label_rows.delete().where(_c.id.in_(expired)))
        return SweepStep(len(left), rows[-1].id if len(rows) == ROWS_SWEPT_AT_ONCE else None)

    def _changes(
        self, old: StoredRow | None, row: SourceRow, outcome: PageOutcome
    ) -> dict[str, Any]:
        """The columns to write for `row`, or none if it is as it was stored. Counts the change."""
        state, data_hash = next_state(old, row), short_hash(row.data)
        values: dict[str, Any] = {}
        reason = row.refusal if state is RowState.PARKED else None
        is_same = old is not None and (old.state, old.input_hash) == (state, row.input_hash)
        if old is None or not is_same or reason not in (None, old.reason):
            values = {"state": state.value, "tries": 0, "reason": reason, "priority": 0}
            outcome.new += old is None
            outcome.edited += old is not None and old.input_hash != row.input_hash
            if state is RowState.PARKED:
                outcome.parked.append(row)
            elif row.cut and state is RowState.OPEN:
                outcome.cut.append(row.key)
        else:
            outcome.still_parked += state is RowState.PARKED
            if (old.data_hash, old.sendable) == (data_hash, not row.refusal):
                return {}
        return values | {
            "input_hash": row.input_hash,
            "cut": row.cut,
            "sendable": not row.refusal,
            "seen_in": self._name,
            "gone_at": None,
            "data_hash": data_hash,
            "data": row.data,
        }


def _has_expired(row: StoredRow, now: float) -> bool:
    """Whether a gone row may be deleted. A corrected row is kept for good."""
    return row.state == GONE and not row.manual and now - row.gone_at > GONE_ROWS_KEPT
