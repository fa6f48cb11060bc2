"""Which job runs after which, and the successful runs that still await their follower.

A trigger is written in the transaction that closes a successful run, and removed in the one that
opens the follower's run. So each is acted on once, whatever restarts and on whichever host.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from supervisor.store.columns import upsert
from supervisor.store.schema import links, triggers


class Trigger(NamedTuple):
    """A successful run, after which another job is to run."""

    job: str
    run: int


_ADD = triggers.insert().from_select(
    ["job", "run_id", "after_job"],
    sa.select(links.c.job, sa.bindparam("run", type_=sa.BigInteger), links.c.after_job).where(
        links.c.after_job == sa.bindparam("upstream")
    ),
)


def declare_links(
    connection: sa.Connection, after: Mapping[str, Sequence[str]], *, replace: bool
) -> None:
    """Record what each job runs after. With `replace`, forget these jobs' other links."""
    wanted = {(job, upstream) for job, upstreams in after.items() for upstream in upstreams}
    known = {(row.job, row.after_job) for row in connection.execute(sa.select(links))}
    # In one order on every host, so that two of them can't deadlock.
    if rows := [{"job": job, "after_job": upstream} for job, upstream in sorted(wanted - known)]:
        connection.execute(upsert(connection, links).on_conflict_do_nothing(), rows)
    if not replace:
        return
    for job, upstream in sorted(known - wanted):
        # A job that this file lacks may be another host's, unless the file has what it follows.
        if job in after or (upstream in after and connection.dialect.name == "sqlite"):
            for table in (links, triggers):
                link = (table.c.job == job, table.c.after_job == upstream)
                connection.execute(table.delete().where(*link))


def add(connection: sa.Connection, success: Trigger) -> None:
    """Give a trigger to each job that runs after this one."""
    connection.execute(_ADD, {"run": success.run, "upstream": success.job})


def take(connection: sa.Connection, job: str, trigger: Trigger) -> bool:
    """Remove one trigger. False if another start has taken it."""
    one = triggers.delete().where(triggers.c.job == job, triggers.c.run_id == trigger.run)
    return connection.execute(one).rowcount == 1


def take_all(connection: sa.Connection, job: str) -> None:
    connection.execute(triggers.delete().where(triggers.c.job == job))
