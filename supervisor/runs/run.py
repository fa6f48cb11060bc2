"""`Run`: what a job is given for one run."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import sqlalchemy as sa

from supervisor.processes.protocol.task import Task, request_for
from supervisor.runs.item import Item
from supervisor.runs.item_state import ItemState
from supervisor.runs.log import Log
from supervisor.runs.news import Digest
from supervisor.runs.state import RunState
from supervisor.runs.trace import ItemTrace
from supervisor.success import WorkDone

T = TypeVar("T")


class Run:
    """A job's handle on its run: items, children, the database and the log.

    The supervisor makes it, and passes it to `Job.run`. Use it on that event loop only. When the
    run is cancelled or its clock runs out, `Job.run` is cancelled as any asyncio task is.
    """

    def __init__(self, state: RunState) -> None:
        self.id = state.id
        self.job = state.job
        self.options = state.options
        self.log: Log = state.log
        self._state = state

    def now(self) -> float:
        """Epoch seconds, on the database's clock."""
        return self._state.recorder.writer.now()

    def time_left(self) -> float:
        """Seconds left on the run's clock."""
        return self._state.time_left()

    def selected(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that `--only` or `--failed` asks for, or else all of them."""
        return self._state.select(names)

    def plan(self, names: Iterable[str]) -> None:
        """Declare items, so that progress has a total and those never reached read `skipped`."""
        self._state.items.plan(names)

    def report(self, done: float, total: float | None, note: str = "") -> None:
        """Show progress in the job's own units, instead of items."""
        self._state.report(done, total, note)

    def item(self, name: str, timeout: float | None = None) -> Item:
        """The planned item with this name, or a new one. All its calls share `timeout`."""
        return Item(name, ItemState(self._state, self._state.items.take_up(name), timeout))

    async def call(self, task: Task) -> Any:
        """Carry out a task that belongs to no item, such as reading the job's own files."""
        trace = ItemTrace(self.id, 0, task.name, self._state.log, self._state.began)
        self._state.own_calls.append(trace)
        try:
            return await ItemState(self._state, trace, None).call(task)
        except BaseException as error:
            self._state.note_failed_call(error, trace)
            raise
        finally:
            self._state.own_calls.remove(trace)

    async def write(self, work: Callable[[sa.Connection], T], step: str = "write") -> T:
        """Call `work` in a transaction on the database thread, where it takes effect once.

        It is called again after a rollback, so it must change nothing but the database. If the
        database refuses it for anything but a duplicate key, the run fails, even if the job
        catches the error.
        """
        return await self._state.transact(work, step, writes=True)

    async def read(self, work: Callable[[sa.Connection], T], step: str = "read") -> T:
        """Like `write`, and it sees all that this run has written."""
        return await self._state.transact(work, step, writes=False)


def prepare_workers(run: Run, task: Task) -> None:
    """Have each worker carry out `task` once, before the run's first portable task there."""
    run._state.preparation = request_for(task, run._state.config.grace)


def report_work_done(run: Run, worked: int, total: int, unit: str) -> None:
    """Have `min_success` judged on these figures, where a count of items would mislead."""
    run._state.own_count = WorkDone(worked, total, unit)


async def send_digest(run: Run, channel: str, digest: Digest) -> str | None:
    """Send a digest to the job's channel of this name. Returns why it failed, or None."""
    return await run._state.send_news(run.job, run.id, channel, digest)
