"""Owners: registering one, renewing its lease, and proving that another is dead."""

import hashlib
import os
import socket
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from supervisor.errors import DatabaseError
from supervisor.processes.linux.identity import Identity, identify, is_alive, pid_space
from supervisor.processes.recovery import pid_records
from supervisor.store.backends.base import Backend
from supervisor.store.schema import owners
from supervisor.text import iso, storable

_RENEW = (
    owners.update()
    .where(owners.c.id == sa.bindparam("me"), owners.c.ended_at.is_(None))
    # After a restore from a backup, our number may be another's.
    .where(owners.c.token_hash == sa.bindparam("my_hash"))
    .values(commits=owners.c.commits + 1)
    .returning(owners.c.commits)
)
_OTHERS = sa.select(owners).where(owners.c.ended_at.is_(None), owners.c.id != sa.bindparam("me"))


class Fenced(DatabaseError):
    """Another supervisor has ended us, or the database has forgotten us. We write no more."""


@dataclass(frozen=True)
class Owner:
    id: int
    token: str
    state_dir: str
    pid_space: str
    leased: bool  # On SQLite a lease proves nothing: death can always be seen.


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def register(connection: sa.Connection, dialect: Backend) -> Owner:
    config, token, now = dialect.config, os.urandom(16).hex(), dialect.now(connection)
    state_dir = storable(str(config.state_dir.resolve()))
    dialect.sign(connection, 0, token)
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
    """Open each transaction with this. Returns the transaction's number.

    Its row lock is the fence: whoever ends us does so wholly before a transaction or after it.
    """
    values = {"me": me.id, "my_hash": _hash(me.token), "seen_at": now, "lease_until": now + lease}
    number: int | None = connection.scalar(_RENEW, values)
    if number is None:
        raise Fenced("this supervisor's lease ran out, and another has taken over its runs")
    return number


def publish(connection: sa.Connection, me: Owner, **values: object) -> None:
    connection.execute(owners.update().where(owners.c.id == me.id), values)


def others(connection: sa.Connection, me: Owner) -> list[sa.Row[Any]]:
    return list(connection.execute(_OTHERS, {"me": me.id}))


def proof_of_death(other: sa.Row[Any], me: Owner, now: float) -> str | None:
    """What became of an owner, if it can no longer write. A row's age is no proof."""
    who = f"its supervisor (pid {other.pid} on {other.host})"
    seen = f"last seen {iso(other.seen_at)}"
    if other.pid_space == me.pid_space:
        if not is_alive(Identity(other.pid, other.ticks)) and not _must_outwait(other, me):
            return f"{who} died without finishing it; {seen}"
    elif not me.leased:
        if other.pid_space.partition("/")[0] != me.pid_space.partition("/")[0]:
            return f"the machine was restarted under {who}; {seen}"
        if other.state_dir == me.state_dir:  # We hold the lock that it would be holding.
            return f"{who} died with its container; {seen}"
    if me.leased and other.lease_until < now:
        return f"{who} did not renew its lease, which ended {iso(other.lease_until)}; {seen}"
    return None


def _must_outwait(dead: sa.Row[Any], me: Owner) -> bool:
    """Its job must not start again beside its children. Those of our own folder we have swept."""
    return (
        me.leased and dead.state_dir != me.state_dir and not pid_records.none_left(dead.state_dir)
    )


def end(connection: sa.Connection, other: sa.Row[Any], now: float) -> bool:
    """Fence an owner out, unless it is writing now, or has written since we looked."""
    unchanged = (
        sa.select(owners.c.id)
        .where(owners.c.id == other.id, owners.c.commits == other.commits)
        .where(owners.c.ended_at.is_(None))
        .with_for_update(skip_locked=True)
    )
    if connection.scalar(unchanged) is None:
        return False
    connection.execute(owners.update().where(owners.c.id == other.id), {"ended_at": now})
    return True
