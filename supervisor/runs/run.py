"""What a job is given for one run."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.clocks.boottime import uptime
from supervisor.errors import InputError
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.task import Task
from supervisor.runs.item import LONGEST_NAME, Item
from supervisor.runs.job import Job
from supervisor.runs.log import Log
from supervisor.runs.recorder import Recorder
from supervisor.store.ownership.run_writes import Record
from supervisor.text import suggest

T = TypeVar("T")


class UnknownItem(InputError):
    """`--only` names an item that the job does not have."""


class Run:
    def __init__(
        self,
        number: int,
        job: Job[Any],
        options: Mapping[str, Any],
        *,
        pool: Pool,
        recorder: Recorder,
        log: Log,
    ) -> None:
        self.id = number
        self.job = job.name
        self.options = options
        self.log = log
        self._job = job
        self._pool = pool
        self._recorder = recorder
        self._secrets = log._secrets
        self._began = uptime()
        self._deadline: float | None = None
        self._stopping: str | None = None  # why, once the run is being stopped
        self._to_redo: set[str] | None = None
        self._planned: dict[str, int] = {}
        self._has_plan = False
        self._positions = 0
        self._open_items: dict[Item, None] = {}
        self._counts: Counter[str] = Counter()
        self._reported: tuple[float, float | None, str] | None = None

    def now(self) -> float:
        """Epoch seconds, on the database's clock."""
        return self._recorder.writer.now()

    def time_left(self) -> float:
        return math.inf if self._deadline is None else max(self._deadline - uptime(), 0.0)

    def selected(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that `--only` or `--failed` asks for, or else all of them."""
        chosen = list(names)
        if only := self.options.get("only"):
            known = {name.casefold() for name in chosen}
            for name in only:
                if name.casefold() not in known:
                    raise UnknownItem(f'--only: no item is named "{name}"; {suggest(name, chosen)}')
            wanted = {name.casefold() for name in only}
            chosen = [name for name in chosen if name.casefold() in wanted]
        if self._to_redo is not None:
            chosen = [name for name in chosen if self._stored_name(name) in self._to_redo]
        return chosen

    def plan(self, names: Iterable[str]) -> None:
        """Declare items, so that progress has a total and those never reached read `skipped`."""
        self._has_plan = True
        for name in names:
            if name not in self._planned:
                self._planned[name] = position = self._next_position()
                self._recorder.post(self._blank_row(position, name))

    def report(self, done: float, total: float | None, note: str = "") -> None:
        """Show progress in the job's own units, instead of items."""
        self._reported = (done, total, note)

    def item(self, name: str, timeout: float | None = None) -> Item:
        """`timeout` is shared by all of the item's calls."""
        position = self._planned.pop(name) if name in self._planned else self._next_position()
        return Item(self, position, name, timeout)

    async def call(self, task: Task) -> Any:
        """Carry out a task that belongs to no item, such as reading the job's own files."""
        return await Item(self, 0, task.name, None).call(task)

    async def write(self, work: Callable[[sa.Connection], T], step: str = "write") -> T:
        """Call `work` in a transaction on the database thread, where it takes effect once.

        It is called again after a rollback, so it must change nothing but the database.
        """
        began = uptime()
        value = await asyncio.shield(self._recorder.submit(work, step, self._job.config.hold))
        self.log.info("step={} ms={}", step, round((uptime() - began) * 1000))
        return value

    async def read(self, work: Callable[[sa.Connection], T], step: str = "read") -> T:
        """Like `write`, and it sees all that this run has written."""
        return await self.write(work, step)

    def _next_position(self) -> int:
        self._positions += 1
        return self._positions

    def _stored_name(self, name: str) -> str:
        return self._secrets.for_row(name, LONGEST_NAME) or ""

    def _blank_row(self, position: int, name: str) -> Record:
        blank = dict.fromkeys(("outcome", "start", "step", "detail", "stack"))
        key = {"run_id": self.id, "position": position}
        return {**blank, **key, "name": self._stored_name(name), "seconds": 0.0}
