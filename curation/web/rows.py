"""What the routes of labels and of terms share: lists, corrections and reopening."""

import time
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

import pydantic
import sqlalchemy as sa
from fastapi import Path

from curation.backlog import scans
from curation.backlog.answers import Answer, StoredRow
from curation.backlog.base import ROWS_AT_ONCE, Backlog
from curation.backlog.corrections import correct
from curation.backlog.tables import GONE, RowState
from curation.job import DrainJob
from supervisor import load_job
from supervisor.web import Context, NotFound, Page, Paging

REOPEN_LIMIT = 5.0  # seconds, for all parked rows

RowId = Annotated[int, Path(ge=0, lt=2**63)]
RowRecord = dict[str, Any]  # as `Backlog.record` gives it, with the row's id


class Correction(pydantic.BaseModel, extra="forbid"):
    """Fields of an answer, set by hand. The others keep their values."""

    fields: dict[str, Any]


@dataclass(frozen=True)
class JobRows:
    """One job's rows, for one request."""

    context: Context
    backlog: Backlog

    @classmethod
    def of(cls, context: Context, job: str) -> "JobRows":
        drained = load_job(context.config, job)
        assert isinstance(drained, DrainJob)
        return cls(context, drained.backlog())

    def record(self, row: StoredRow) -> RowRecord:
        return {"id": row.id, **self.backlog.record(row)}

    def require(self, connection: sa.Connection, row_id: int) -> StoredRow:
        if (row := self.backlog.by_id(connection, row_id)) is None:
            raise NotFound(f'job "{self.backlog.job}" has no row with the id {row_id}')
        return row

    def page(self, paging: Paging, state: RowState | None, text: str) -> Page[RowRecord]:
        """The rows that have each word of `text` in their name, input, answer or reason."""
        words, after = text.casefold().split(), paging.key(tuple[int, int])

        def if_chosen(row: StoredRow) -> RowRecord | None:
            if row.state == GONE:
                return None
            record = self.record(row)
            parts = [record.get(name) for name in ("key", "term", "row", "answer", "reason")]
            searched = _text_of(parts).casefold() if words else ""
            return record if all(word in searched for word in words) else None

        with self.context.read() as connection:
            rows = scans.scan_rows(connection, self.backlog, state, after)
            return paging.scan((position, if_chosen(row)) for position, row in rows)

    def correct(self, row_id: int, changes: Answer, input_hash: str | None = None) -> RowRecord:
        """Correct a row, as the command `set` does.

        A term with no answer takes only a whole one.
        """
        with self.context.write() as connection:
            row = self.require(connection, row_id)
            may_be_partial = bool(row.answer) or not self.backlog.spec.echoes_term
            record = correct(connection, self.backlog, row_id, changes, input_hash, may_be_partial)
        return {"id": row_id, **record}

    def reopen(self, row_id: int, forget_corrections: bool) -> bool:
        """Reopen one row. Returns whether it is now open."""
        with self.context.write() as connection:
            self.backlog.reopen_ids(connection, [row_id])
            is_open = bool(self.require(connection, row_id).state == RowState.OPEN)
            if is_open and forget_corrections:
                self.backlog.forget_corrections(connection, row_id)
        return is_open

    def reopen_parked(self) -> int:
        """Reopen in short transactions, for `REOPEN_LIMIT` at most. Returns how many."""
        count, after, deadline = 0, None, time.monotonic() + REOPEN_LIMIT
        while time.monotonic() < deadline:
            with self.context.read() as connection:
                parked = scans.scan_rows(connection, self.backlog, RowState.PARKED, after)
                positions = [position for position, _ in islice(parked, ROWS_AT_ONCE)]
            if not positions:
                break
            with self.context.write() as connection:
                count += self.backlog.reopen_ids(connection, [row_id for _, row_id in positions])
            after = positions[-1]
        return count


def _text_of(value: object) -> str:
    """The values in a JSON value, without the names of its fields."""
    if isinstance(value, dict):
        return _text_of(list(value.values()))
    if isinstance(value, list):
        return "\n".join(map(_text_of, value))
    return "" if value is None else str(value)
