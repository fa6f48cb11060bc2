"""Goes through a backlog from any position. Each query is one short range of an index."""

from collections.abc import Iterator

import sqlalchemy as sa

from curation.backlog.answers import StoredRow
from curation.backlog.base import ROWS_AT_ONCE, Backlog
from curation.backlog.tables import RowState

Position = tuple[int, int]  # a row's priority and id


def scan_rows(
    connection: sa.Connection, backlog: Backlog, state: RowState | None, after: Position | None
) -> Iterator[tuple[Position, StoredRow]]:
    """The rows of one state in the order in which they are asked, or else all by id.

    All of them include those that are `GONE`.
    """
    c = backlog.table.c
    while True:
        if state:
            rows = backlog.rows_in_turn(connection, state, after, ROWS_AT_ONCE)
        else:
            query = backlog.select(c.id > (after[1] if after else 0)).order_by(c.id)
            rows = list(connection.execute(query.limit(ROWS_AT_ONCE)))
        for row in rows:
            after = getattr(row, backlog.priority_column), row.id
            yield after, row
        if len(rows) < ROWS_AT_ONCE:
            return


def count_up_to(connection: sa.Connection, backlog: Backlog, state: RowState, most: int) -> int:
    """How many rows are in `state`, or `most` if there are more."""
    c = backlog.table.c
    first = backlog.in_turn(c.state == state.value).with_only_columns(c.id).limit(most)
    return connection.scalar(sa.select(sa.func.count()).select_from(first.subquery())) or 0
