"""`Backlog`: the reads and writes that terms and labelled rows share.

Each write is idempotent, so one that is repeated after a crash changes nothing.
"""

import json
import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import sqlalchemy as sa

from curation.backlog.answers import (
    Answer,
    NewAnswer,
    Provenance,
    StoredRow,
    close_rows,
    corrections_of,
)
from curation.backlog.tables import GONE, RowState
from curation.prompt.spec import PromptSpec
from supervisor.shared import batched

ROWS_AT_ONCE = 200
REOPENED_AT_ONCE = 1000
CANARY_CANDIDATES = 20

Condition = sa.ColumnElement[bool]


class BacklogRow(NamedTuple):
    """What a drain needs of a row. Those of the highest `priority` go first."""

    id: int
    key: str
    input: Mapping[str, Any]  # what the model is shown
    input_hash: str | None
    priority: int
    tries: int

    @property
    def is_deferred(self) -> bool:
        """Whether an earlier run's request for the row failed. See `Backlog.defer`."""
        return self.priority < 0


class RowFailure(NamedTuple):
    """A row that was sent alone and got no usable answer. `tries` is its new total."""

    key: str
    tries: int
    reason: str
    parked: bool


class RowCounts(NamedTuple):
    """A job's rows by state. `manual` and `outdated` are among the closed, and `stale` are not."""

    open: int
    closed: int
    parked: int
    manual: int
    outdated: int
    stale: int


class Backlog(ABC):
    """One job's rows in one table. Every method works in its caller's transaction."""

    table: ClassVar[sa.Table]
    priority_column: ClassVar[str]
    page_size: ClassVar[int]  # the open rows that a drain reads ahead
    defers_failed_rows: ClassVar[bool] = False

    def __init__(self, job: str, spec: PromptSpec) -> None:
        self.job = job
        self.spec = spec
        self._c = self.table.c

    @abstractmethod
    def record(self, row: StoredRow) -> dict[str, Any]:
        """The row as the commands' `--json` shows it."""

    @abstractmethod
    def name_of(self, row: StoredRow) -> str:
        """What the user calls the row: its key, or its term."""

    @abstractmethod
    def to_ask(self, row: StoredRow) -> BacklogRow:
        """The row as a drain needs it."""

    @abstractmethod
    def pick_canary(self, connection: sa.Connection, suspects: Collection[int]) -> BacklogRow:
        """A row that the model should be able to answer, and whose id is not in `suspects`."""

    @abstractmethod
    def correction_columns(
        self, row: StoredRow, corrections: Answer, input_hash: str | None, now: float
    ) -> dict[str, Any]:
        """The state and provenance of a row whose corrections have completed its answer."""

    def input_hash_of(self, row: StoredRow) -> str | None:
        return None

    def select(self, *conditions: Condition) -> sa.Select[Any]:
        return sa.select(self.table).where(self._c.job == self.job, *conditions)

    def in_turn(self, *conditions: Condition) -> sa.Select[Any]:
        """Select rows in the order in which they are asked. In one state, that is the index's."""
        return self.select(*conditions).order_by(self._c[self.priority_column].desc(), self._c.id)

    def by_id(self, connection: sa.Connection, row_id: int, lock: bool = False) -> StoredRow | None:
        query = self.select(self._c.id == row_id, self._c.state != GONE)
        return connection.execute(query.with_for_update() if lock else query).first()

    def by_key(self, connection: sa.Connection, key: str) -> StoredRow | None:
        return connection.execute(self.select(self._c.key == key, self._c.state != GONE)).first()

    def count_open(self, connection: sa.Connection) -> int:
        return self._count(connection, self._c.state == RowState.OPEN.value)

    def open_rows(
        self, connection: sa.Connection, after: BacklogRow | None, limit: int
    ) -> list[BacklogRow]:
        """The next page of open rows."""
        position = (after.priority, after.id) if after else None
        return list(map(self.to_ask, self.rows_in_turn(connection, RowState.OPEN, position, limit)))

    def rows_in_turn(
        self, connection: sa.Connection, state: RowState, after: tuple[int, int] | None, limit: int
    ) -> list[StoredRow]:
        """The rows that follow a priority and an id. Each query is one range of an index."""
        query = self.in_turn(self._c.state == state.value)
        ranges, priority = [query], self._c[self.priority_column]
        if after:
            ranges = [
                query.where(priority == after[0], self._c.id > after[1]),
                query.where(priority < after[0]),
            ]
        rows: list[StoredRow] = []
        for part in ranges:
            if len(rows) < limit:
                rows += connection.execute(part.limit(limit - len(rows)))
        return rows

    def close(
        self, connection: sa.Connection, answers: Sequence[NewAnswer], provenance: Provenance
    ) -> None:
        close_rows(connection, self.table, self.job, answers, provenance, self.spec.fields)

    def record_failures(self, connection: sa.Connection, failures: Iterable[RowFailure]) -> None:
        """Store each open row's tries and reason, and park those that have used up their tries."""
        # "Open" is written as exclusions, to keep the planner on the key's index.
        is_open = [self._c.state != other for other in ("closed", "parked", GONE)]
        for key, tries, reason, parked in failures:
            state = RowState.PARKED if parked else RowState.OPEN
            update = self._update(self._c.key == key, *is_open)
            connection.execute(update, {"tries": tries, "reason": reason, "state": state.value})

    def defer(self, connection: sa.Connection, ids: Collection[int]) -> None:
        """Put rows behind the others, so that a few that break the server can't end every run."""
        lower = {self.priority_column: self._c[self.priority_column] - 1}
        connection.execute(self._update(self._c.id.in_(ids)).values(lower))

    def reopen(self, connection: sa.Connection, which: Condition) -> int:
        """Reopen rows, and return how many. Each keeps its answer and its corrections."""
        settled = self._c.state.in_([RowState.CLOSED.value, RowState.PARKED.value])
        values = {"state": RowState.OPEN.value, "tries": 0, "reason": None}
        return connection.execute(self._update(which, settled), values).rowcount

    def reopen_ids(self, connection: sa.Connection, ids: Sequence[int]) -> int:
        pages = batched(ids, ROWS_AT_ONCE)
        return sum(self.reopen(connection, self._c.id.in_(page)) for page in pages)

    def reopen_page(
        self, connection: sa.Connection, after: int, *, parked: bool, outdated: bool
    ) -> tuple[int, int | None]:
        """Reopen the next parked rows, and those answered under another prompt or schema.

        Returns how many, and the `after` of the next page if there may be one.
        """
        kinds = [self._c.state == RowState.PARKED.value] if parked else []
        kinds += [self._has_older_prompt()] if outdated else []
        query = self.select(sa.or_(sa.false(), *kinds), self._c.id > after).order_by(self._c.id)
        rows = connection.execute(query.limit(REOPENED_AT_ONCE)).all()
        ids = [
            row.id
            for row in rows
            if row.state == RowState.PARKED or not (row.manual and self.is_settled_by_hand(row))
        ]
        following = rows[-1].id if len(rows) == REOPENED_AT_ONCE else None
        return self.reopen_ids(connection, ids), following

    def forget_corrections(self, connection: sa.Connection, row_id: int) -> None:
        """Let the next answer replace the row's corrected fields too."""
        update = self._update(self._c.id == row_id)
        connection.execute(update, {"manual": False, "corrections": None})

    def lacks_a_field(self, answer: Answer) -> bool:
        return any(name not in answer for name in self.spec.fields)

    def is_settled_by_hand(self, row: StoredRow) -> bool:
        """Whether a corrected row has no need of a new prompt's answer."""
        return not self.lacks_a_field(corrections_of(row))

    def counts(self, connection: sa.Connection) -> RowCounts:
        closed = self._c.state == RowState.CLOSED.value
        waiting = self._c.state.in_([RowState.OPEN.value, RowState.PARKED.value])
        conditions = [
            self._c.state == RowState.OPEN.value,
            closed,
            self._c.state == RowState.PARKED.value,
            closed & self._c.manual,
            self._has_older_prompt() & ~self._c.manual,
            waiting & self._c.answer.is_not(None),
        ]
        query = self.select().with_only_columns(*map(sa.func.count().filter, conditions))
        counts = RowCounts._make(connection.execute(query).one())
        corrected = self._corrected_and_outdated(connection) if counts.manual else 0
        return counts._replace(outdated=counts.outdated + corrected)

    def page(
        self,
        connection: sa.Connection,
        state: RowState | None = None,
        after: int = 0,
        limit: int = 100,
    ) -> tuple[list[dict[str, Any]], int | None]:
        """Records with their `id`, oldest first, and the `after` of the next page if it has one."""
        wanted = self._c.state == RowState(state).value if state else self._c.state != GONE
        query = self.select(wanted, self._c.id > after).order_by(self._c.id).limit(limit + 1)
        rows = connection.execute(query).all()
        records = [{"id": row.id, **self.record(row)} for row in rows[:limit]]
        return records, rows[limit - 1].id if len(rows) > limit else None

    def stream(
        self, connection: sa.Connection, state: RowState, limit: int | None = None
    ) -> Iterator[StoredRow]:
        """The rows in `state`, in flat memory. "Closed" takes in all that have an answer."""
        query = self._listing(self._in_export(state)).limit(limit)
        return iter(connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE)))

    def fields_in_use(self, connection: sa.Connection) -> list[str]:
        """The schema's fields, and then those that only answers to an older schema have."""
        samples = self.select(self._in_export(RowState.CLOSED)).group_by(self._c.prompt_version)
        answers = connection.scalars(samples.with_only_columns(sa.func.min(self._c.answer)))
        older = [name for answer in answers for name in json.loads(answer)]
        return list(dict.fromkeys([*self.spec.fields, *older]))

    def _listing(self, condition: Condition) -> sa.Select[Any]:
        return self.in_turn(condition)

    def _in_export(self, state: RowState) -> Condition:
        if state is RowState.CLOSED:
            return self._c.answer.is_not(None) & (self._c.state != GONE)
        return self._c.state == state.value

    def _random_row(self, connection: sa.Connection, *conditions: Condition) -> BacklogRow | None:
        """One of the first rows. It is picked at random, as any one may fail when sent alone."""
        rows = connection.execute(self.in_turn(*conditions).limit(CANARY_CANDIDATES)).all()
        return self.to_ask(random.choice(rows)) if rows else None

    def _has_older_prompt(self) -> Condition:
        closed = self._c.state == RowState.CLOSED.value
        return closed & (self._c.prompt_version != self.spec.version)

    def _corrected_and_outdated(self, connection: sa.Connection) -> int:
        query = self.select(self._has_older_prompt(), self._c.manual)
        rows = connection.execute(query.execution_options(yield_per=ROWS_AT_ONCE))
        return sum(not self.is_settled_by_hand(row) for row in rows)

    def _count(self, connection: sa.Connection, *conditions: Condition) -> int:
        return connection.scalar(self.select(*conditions).with_only_columns(sa.func.count())) or 0

    def _update(self, *conditions: Condition) -> sa.Update:
        return self.table.update().where(self._c.job == self.job, *conditions)
