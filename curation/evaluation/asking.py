"""Sends known rows to the model as a drain would, with no run and no database."""

import asyncio
import json
import random
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from curation.backlog.base import BacklogRow
from curation.backlog.overlay import Answer
from curation.drain.bisection import CANARY, BatchBisector
from curation.drain.concurrency import ConcurrencyLimit
from curation.drain.gateway import ModelGateway
from curation.drain.settings import DrainSettings
from curation.drain.tally import DrainAborted, DrainTally
from curation.evaluation.known import KnownRow
from curation.model.tasks import NEED, ModelTaskFactory
from supervisor import Outcome, StepclockError, Task
from supervisor.shared import TaskRunner, batched


@dataclass
class Replies:
    """What the model made of the rows, by line."""

    answers: dict[int, Answer] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)  # why a row that was sent has no answer
    stopped: str | None = None  # why the rest were not sent
    tokens: int = 0
    cost: float | None = None


class _Children:
    """Stands in for a run and its items at the gateway."""

    def __init__(self, runner: TaskRunner, tell: Callable[[str], None]) -> None:
        self._runner = runner
        self._tell = tell
        self.log = self

    def info(self, message: str, /, *args: Any) -> None:
        self._tell(message.format(*args))

    async def call(self, task: Task) -> Any:
        return await asyncio.wrap_future(self._runner.submit(task))


def ask_model(
    rows: Sequence[KnownRow],
    settings: DrainSettings,
    tasks: ModelTaskFactory,
    at_once: int,
    tell: Callable[[str], None],
) -> Replies:
    """Ask about each row once, under the job's failure policy, rate limits and budgets."""
    with closing(TaskRunner(at_once, NEED)) as runner:
        children = _Children(runner, tell)
        gateway = ModelGateway(children, settings, tasks, ConcurrencyLimit(at_once, tasks.timeout))
        return asyncio.run(_Trial(rows, settings.batch_size, gateway, children).run(at_once))


class _Trial:
    """Sends the rows in batches, from several tasks at once, and gathers the replies."""

    def __init__(
        self, rows: Sequence[KnownRow], size: int, gateway: ModelGateway, children: _Children
    ) -> None:
        self._replies = Replies(reasons={row.line: row.refusal for row in rows if row.refusal})
        self._rows = [
            BacklogRow(row.line, str(row.line), row.input, None, 0, 0)
            for row in rows
            if not row.refusal
        ]
        self._batches = batched(self._rows, size)
        self._gateway = gateway
        self._children = children
        self._tally = DrainTally()
        self._canary: BacklogRow | None = None  # the latest row to get an answer
        self._in_flight = 0
        self._batch_ended = asyncio.Event()

    async def run(self, at_once: int) -> Replies:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(at_once):
                    group.create_task(self._work())
        except* DrainAborted as reasons:
            self._replies.stopped = str(reasons.exceptions[0])
        self._replies.tokens = self._gateway.usage.tokens
        self._replies.cost = self._gateway.usage.cost
        return self._replies

    async def _work(self) -> None:
        for batch in self._batches:
            while spent := self._gateway.usage.exceeded_budget(len(batch), self._in_flight):
                if not self._in_flight:
                    raise DrainAborted(spent)
                self._batch_ended.clear()
                await self._batch_ended.wait()
            self._in_flight += len(batch)
            bisector = BatchBisector(batch)
            while group := bisector.next_group():
                await self._ask(bisector, group)
            self._in_flight -= len(batch)
            self._batch_ended.set()
            failures = {failure.key: failure.reason for failure in bisector.failures()}
            for row in batch:
                if row.id not in self._replies.answers:
                    self._replies.reasons[row.id] = failures.get(row.key, bisector.last_error)
            self._tally.batch_ended(bisector.answered, bisector.last_error, len(failures))

    async def _ask(self, bisector: BatchBisector, group: list[BacklogRow]) -> None:
        if bisector.requests and (spent := self._gateway.usage.exceeded_budget(0)):
            raise DrainAborted(spent)
        if group == [CANARY]:
            group = [self._canary or random.choice(self._rows)]
        try:
            reply = await self._gateway.ask(self._children, group)
        except StepclockError as error:
            bisector.abandon(Outcome.FAILED, str(error))
            return
        if reply.answers:
            self._canary = group[min(reply.answers)]
        for key, answer in bisector.record(reply).items():
            self._replies.answers[int(key)] = json.loads(answer)
