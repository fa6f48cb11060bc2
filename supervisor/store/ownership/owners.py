"""Owners: registering one, renewing its lease, and fencing one out."""

import hashlib
import os
import socket
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from supervisor.errors import DatabaseError
from supervisor.processes.linux.identity import identify, pid_space
from supervisor.store.backends.base import Backend
from supervisor.store.schema import owners
from supervisor.text import storable


class Fenced(DatabaseError):
    """This owner may write no more: another has ended it, or the database has forgotten it."""


@dataclass(frozen=True)
class Owner:
    """This supervisor's registration."""

    id: int
    token: str
    state_dir: str
    pid_space: str
    leased: bool  # False on SQLite, where an owner's death can always be seen


class OtherOwner(NamedTuple):
    """The row of another owner that has not been ended."""

    id: int
    host: str
    state_dir: str
    pid: int
    ticks: int
    pid_space: str
    commits: int
    seen_at: float
    lease_until: float
    snapshot: str | None


_RENEW = (
    owners.update()
    .where(owners.c.id == sa.bindparam("me"), owners.c.ended_at.is_(None))
    # After a restore from a backup, our id may belong to another owner.
    .where(owners.c.token_hash == sa.bindparam("my_hash"))
    .values(commits=owners.c.commits + 1)
    .returning(owners.c.commits)
)
_OTHERS = sa.select(*(owners.c[name] for name in OtherOwner._fields)).where(
    owners.c.ended_at.is_(None), owners.c.id != sa.bindparam("me")
)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def register(connection: sa.Connection, backend: Backend) -> Owner:
    config, token, now = backend.config, os.urandom(16).hex(), backend.now(connection)
    state_dir = storable(str(config.state_dir.resolve()))
    backend.sign(connection, 0, token)
    row = {
        "host": socket.gethostname(),
        "state_dir": state_dir,
        **identify(os.getpid())._asdict(),
        "pid_space": pid_space(),
        "token_hash": _hash(token),
        "commits": 0,
        "started_at": now,
        "seen_at": now,
        "lease_until": now + config.lease,
    }
    number = connection.execute(owners.insert().returning(owners.c.id), row).scalar_one()
    return Owner(number, token, state_dir, pid_space(), config.shared)


def renew(connection: sa.Connection, me: Owner, now: float, lease: float) -> int:
    """Renew the lease, as the first statement of every transaction. Returns that one's number.

    The row lock is the fence: whoever ends this owner does so before a transaction or after it,
    never during one.
    """
    values = {"me": me.id, "my_hash": _hash(me.token), "seen_at": now, "lease_until": now + lease}
    number: int | None = connection.scalar(_RENEW, values)
    if number is None and me.leased:
        raise Fenced("this supervisor's lease ran out, and another has taken over its runs")
    if number is None:
        raise Fenced("the database no longer knows this supervisor, as after a restore")
    return number


def store_snapshot(connection: sa.Connection, me: Owner, snapshot: str) -> None:
    """Keep this supervisor's snapshot where `status` on other hosts can read it."""
    connection.execute(owners.update().where(owners.c.id == me.id), {"snapshot": snapshot})


def others(connection: sa.Connection, me: Owner) -> list[OtherOwner]:
    return [OtherOwner(*row) for row in connection.execute(_OTHERS, {"me": me.id})]


def end(connection: sa.Connection, owner: int, now: float) -> None:
    connection.execute(owners.update().where(owners.c.id == owner), {"ended_at": now})


def fence(connection: sa.Connection, other: OtherOwner, now: float) -> bool:
    """End another owner, unless it is writing now or has written since its row was read."""
    unchanged = (
        sa.select(owners.c.id)
        .where(owners.c.id == other.id, owners.c.commits == other.commits)
        .where(owners.c.ended_at.is_(None))
        .with_for_update(skip_locked=True)
    )
    if connection.scalar(unchanged) is None:
        return False
    end(connection, other.id, now)
    return True
