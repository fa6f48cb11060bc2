"""The stored rows of one `label` job."""

import json
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from curation.backlog.answers import (
    Answer,
    Provenance,
    StoredRow,
    answer_of,
    corrections_of,
    is_stale,
)
from curation.backlog.base import Backlog, BacklogRow, Condition
from curation.backlog.tables import GONE, RowState, label_rows
from curation.label.inputs import InputRule
from curation.prompt.spec import PromptSpec
from supervisor import iso

_c = label_rows.c


class LabelBacklog(Backlog):
    """Rows in the order in which they first came. `curation.label.sync` keeps them up to date."""

    table = label_rows
    priority_column = "priority"
    page_size = 50
    defers_failed_rows = True

    def __init__(self, job: str, spec: PromptSpec, key_column: str, rule: InputRule) -> None:
        super().__init__(job, spec)
        self.key_column = key_column
        self.rule = rule

    def record(self, row: StoredRow) -> dict[str, Any]:
        return {
            "key": row.key,
            "state": row.state,
            "answer": answer_of(row),
            "stale": is_stale(row),
            "corrected": list(corrections_of(row)),
            "correction_stale": row.manual and row.corrected_hash != row.input_hash,
            "cut": row.cut,
            "tries": row.tries,
            "reason": row.reason,
            "model": row.model,
            "prompt_version": row.prompt_version,
            "run": row.run_id,
            "answered_at": iso(row.answered_at) if row.answered_at else None,
            "row": json.loads(row.data),
        }

    def name_of(self, row: StoredRow) -> str:
        return str(row.key)

    def input_hash_of(self, row: StoredRow) -> str:
        return str(row.input_hash)

    def to_ask(self, row: StoredRow) -> BacklogRow:
        shown = self.rule.fit(json.loads(row.data)).input
        return BacklogRow(row.id, row.key, shown, row.input_hash, row.priority, row.tries)

    def pick_canary(self, connection: sa.Connection, suspects: Collection[int]) -> BacklogRow:
        """An answered row, or else another open one, or else one that is made up."""
        answered = (_c.state == RowState.CLOSED.value, _c.model.is_not(None), _c.sendable)
        others = (_c.state == RowState.OPEN.value, _c.id.not_in(suspects))
        made_up = dict.fromkeys(self.rule.columns, "An example.")
        return (
            self._random_row(connection, *answered)
            or self._random_row(connection, *others)
            or BacklogRow(0, "an example", made_up, input_hash=None, priority=0, tries=0)
        )

    def correction_columns(
        self, row: StoredRow, corrections: Answer, input_hash: str | None, now: float
    ) -> dict[str, Any]:
        """Close the row only if the corrections give every field, for its present input."""
        if self.lacks_a_field(corrections) or input_hash not in (None, row.input_hash):
            return {}
        provenance = Provenance(None, self.spec.version, None, now)._asdict()
        closed = {"state": RowState.CLOSED.value, "reason": None, "answered_hash": row.input_hash}
        return closed | provenance

    def reopen(self, connection: sa.Connection, which: Condition) -> int:
        """Reopen rows, except those whose input is empty or too long to be sent."""
        return super().reopen(connection, which & _c.sendable)

    def further_counts(self, connection: sa.Connection) -> dict[str, int]:
        present = _c.state != GONE
        conditions = {
            "cut": present & _c.cut,
            "corrections_stale": present & _c.manual & (_c.corrected_hash != _c.input_hash),
            "unsendable": present & ~_c.sendable,
            "gone": ~present,
        }
        query = self.select().with_only_columns(*map(sa.func.count().filter, conditions.values()))
        return dict(zip(conditions, connection.execute(query).one(), strict=True))

    def _listing(self, condition: Condition) -> sa.Select[Any]:
        return self.select(condition).order_by(_c.id)
