"""The table through which a web process on another host asks a supervisor to act.

A request is taken at most once, and only before it expires on the database's clock. So one that
its sender has withdrawn is never carried out.
"""

from typing import NamedTuple

import sqlalchemy as sa

from supervisor.store.schema import remote_requests as table

TAKEN_AT_ONCE = 50
KEPT_FOR = 60.0  # seconds after it expires, for the reply to be read


class TakenRequest(NamedTuple):
    id: int
    request: str


def add(connection: sa.Connection, request: str, expires_at: float) -> int:
    insert = table.insert().values(request=request, expires_at=expires_at, taken=False)
    number: int = connection.execute(insert.returning(table.c.id)).scalar_one()
    return number


def take(connection: sa.Connection, now: float) -> list[TakenRequest]:
    """Mark the oldest waiting requests as taken, and remove those that are long over."""
    is_waiting = ~table.c.taken & (table.c.expires_at > now)
    query = sa.select(table).where(is_waiting | (table.c.expires_at < now - KEPT_FOR))
    query = query.order_by(table.c.id).limit(TAKEN_AT_ONCE).with_for_update(skip_locked=True)
    rows = connection.execute(query).all()
    if old := [row.id for row in rows if row.expires_at <= now]:
        connection.execute(table.delete().where(table.c.id.in_(old)))
    taken = [TakenRequest(row.id, row.request) for row in rows if row.id not in old]
    if taken:
        connection.execute(
            table.update().where(table.c.id.in_(t.id for t in taken)), {"taken": True}
        )
    return taken


def store_reply(connection: sa.Connection, number: int, reply: str) -> None:
    connection.execute(table.update().where(table.c.id == number), {"reply": reply})


def read_reply(connection: sa.Connection, number: int) -> str | None:
    reply: str | None = connection.scalar(sa.select(table.c.reply).where(table.c.id == number))
    return reply


def withdraw(connection: sa.Connection, number: int) -> bool:
    """Remove a request. Returns False if it is too late, since a supervisor has taken it."""
    waiting = table.delete().where(table.c.id == number, ~table.c.taken)
    return connection.execute(waiting).rowcount == 1
