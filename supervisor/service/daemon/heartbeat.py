"""A supervisor's standing business with the database: its lease, dead owners and old runs."""

import itertools
import json
import math
from collections.abc import Callable, Container
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.outcomes import RunStatus, Verdict
from supervisor.store.ownership import owners, run_writes
from supervisor.store.ownership.run_writes import Record
from supervisor.store.queries import history, job_state
from supervisor.store.queries.job_state import Standing
from supervisor.store.run_pruner import RunPruner
from supervisor.store.writer import Writer

# Between the end of our children and the end of the lease, for the kill itself.
KILL_MARGIN = 0.5


class News(NamedTuple):
    lease: float  # how long children may live, on `uptime`'s clock
    interrupted: list[Record]
    cancels: dict[int, str]
    forsaken: list[int]  # our own runs that are over, but read `running`


class Watch:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.pruner = RunPruner()
        self.standings: dict[str, Standing] = {}
        self.hosts: list[tuple[Record, float]] = []  # others' snapshots, and when they were made
        self._surveys = itertools.count(1)
        self._newest = 0

    def survey(self, connection: sa.Connection) -> Callable[[], None]:
        """On the database thread. Call what it returns once the transaction has committed."""
        number, found = next(self._surveys), job_state.survey(connection)

        def adopt() -> None:
            if number > self._newest:
                self._newest, self.standings = number, found

        return adopt

    async def change(
        self, work: Callable[[sa.Connection], Any], step: str, patience: float | None = None
    ) -> Any:
        """Write something that bears on the standings."""
        value, adopt = await self.writer.submit(
            lambda connection: (work(connection), self.survey(connection)),
            step=step,
            lane=step,
            patience=patience,
        )
        adopt()
        return value

    async def beat(self, snapshot: Callable[[], Record], live: Container[str]) -> News:
        """`live` holds each job from before its run's row is written until after it is closed."""
        config, sent = self.writer.config, uptime()
        published = json.dumps({**snapshot(), "hosts": []}) if config.shared else None
        work = partial(self._beat, published, live)
        interrupted, cancels, hosts, forsaken = await self.change(work, "heartbeat")
        self.hosts = [(other, uptime() - age) for other, age in hosts]
        # Counted from before the request, so it is over here before it is over in the database.
        lease = sent + config.lease - config.grace - min(KILL_MARGIN, config.heartbeat)
        return News(lease if config.shared else math.inf, interrupted, cancels, forsaken)

    def _beat(
        self, snapshot: str | None, live: Container[str], connection: sa.Connection
    ) -> tuple[list[Record], dict[int, str], list[tuple[Record, float]], list[int]]:
        me, now = self.writer.session.owner, self.writer.now()
        ours = run_writes.open_runs(connection, me)
        forsaken = [run for job, run in ours.items() if job not in live]
        interrupted = run_writes.interrupt_dead(connection, me, now)
        if snapshot is None:
            return interrupted, {}, [], forsaken
        owners.publish(connection, me, snapshot=snapshot)
        others = [other for other in owners.others(connection, me) if other.snapshot]
        hosts = [(json.loads(other.snapshot), now - other.seen_at) for other in others]
        return interrupted, job_state.cancels_asked(connection), hosts, forsaken

    async def close_forsaken(self, run: int) -> Record:
        """Its end was refused. Left open, it would block its job."""
        verdict = Verdict(RunStatus.FAILED, "the database did not keep its end; see the log")

        def close(connection: sa.Connection) -> Record:
            owner = self.writer.session.owner.id
            run_writes.finish_run(connection, owner, run, verdict, self.writer.now())
            return history.summary(connection, run)

        summary: Record = await self.change(close, "finish", self.writer.config.heartbeat)
        return summary

    async def prune(self, retention: float) -> int:
        return await self.pruner.remove_ended_before(self.writer, self.writer.now() - retention)
