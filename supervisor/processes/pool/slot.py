"""One keeper, as the supervisor sees it."""

import asyncio
import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from supervisor.clocks.boottime import uptime
from supervisor.processes.linux import process_tags
from supervisor.processes.linux.identity import identify
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.semaphore import Warm, Weight
from supervisor.processes.protocol import messages
from supervisor.processes.protocol.async_channel import LoopedChannel
from supervisor.processes.protocol.messages import TaskRequest, TaskResult, Usage
from supervisor.processes.protocol.spawn import launch
from supervisor.processes.protocol.steps import OpenSteps
from supervisor.processes.recovery import pid_records

# A keeper is given this long to start and to import what an order needs.
START_LIMIT = 45.0
# And this long between two signs that it is removing files: a busy disk can hold up any one.
TIDY_LIMIT = 15.0


@dataclass(eq=False)
class Call:
    order: TaskRequest
    group: Hashable
    watcher: TaskObserver
    done: asyncio.Future[TaskResult]
    steps: OpenSteps | None = None
    stopping: TaskResult | None = None
    since: float = field(default_factory=uptime)


class Slot:
    def __init__(
        self,
        token: str,
        ledger_dir: str | None,
        *,
        share_streams: bool,
        on_change: Callable[[TaskResult | None], None],
        on_death: Callable[["Slot"], None],
    ) -> None:
        self.token = token
        self.ledger = pid_records.path_for(ledger_dir, token) if ledger_dir else None
        hello = messages.Hello(os.getpid(), token, self.ledger)
        self.process, channel = launch(
            "supervisor.processes.keeper.main",
            hello,
            env={process_tags.VARIABLE: token},
            share_streams=share_streams,
        )
        self.identity = identify(self.process.pid)
        if self.ledger:
            pid_records.record(self.ledger, [self.identity])
        self.channel = LoopedChannel(channel, self._hear, lambda: on_death(self))
        self.call: Call | None = None
        self.warm: Warm | None = None
        self.held: Weight | None = None
        self.usage = Usage()
        self.modules: set[str | None] = set()
        self.idle_since = uptime()
        self.stop_sent: float | None = None
        self.tidied_at: float | None = None
        self.silent_rounds = 0
        self.leaving = False
        self._on_change = on_change

    def begin(self, call: Call, weight: Weight) -> None:
        self.call, self.held, self.warm, self.stop_sent = call, weight, None, None
        self.modules.add(call.order.preload)
        call.since = uptime()
        self.channel.send(call.order._replace(processes=weight.processes, threads=weight.threads))

    def stop(self) -> None:
        """End the tree. The slot stays held until the keeper says that it is empty."""
        self.warm = None
        self.stop_sent = self.stop_sent or uptime()
        self.channel.send(messages.Stop())

    def answer_due(self) -> float | None:
        """When a keeper in good health would have reported, if it owes a report."""
        if self.tidied_at:
            return self.tidied_at + TIDY_LIMIT
        due = [self.stop_sent] if self.stop_sent else []
        if call := self.call:
            due.append(call.steps.deadline() if call.steps else call.since + START_LIMIT)
            return min(due) + call.order.grace
        return due[0] if due else None

    def release(self) -> None:
        self.held, self.warm, self.stop_sent, self.usage = None, None, None, Usage()
        self.idle_since = uptime()

    def ending_without_keeper(self, now: float) -> TaskResult:
        """How the call ended, as far as we know without the keeper's report."""
        call = self.call
        if call is None or call.steps is None:
            return TaskResult("host_error", "its keeper died before it could start", started=False)
        if call.stopping:
            ended = call.stopping
        elif now >= call.steps.deadline() and not self.tidied_at:
            ended = call.steps.timed_out()
        else:
            ended = TaskResult(
                "host_error", "its keeper was killed", step=call.steps.innermost.name
            )
        return ended._replace(seconds=now - call.steps.whole.at)

    def finish(self, ended: TaskResult) -> None:
        if call := self.call:
            self.call = None
            call.done.set_result(ended)

    def _hear(self, message: object) -> None:
        self.silent_rounds = 0
        self.tidied_at = uptime() if isinstance(message, messages.Tidying) else None
        if isinstance(message, Usage):
            self.usage = message
        elif self.call:
            self._hear_of_call(self.call, message)
        elif isinstance(message, messages.Emptied):
            self.release()
            self._on_change(None)

    def _hear_of_call(self, call: Call, message: object) -> None:
        if isinstance(message, TaskResult):
            self._end(call, message)
        elif isinstance(message, messages.Started):
            call.steps = OpenSteps(call.order, message.at)
            call.watcher.started(call.steps, self.process.pid)
        elif isinstance(message, messages.Line):
            call.watcher.line(message.level, message.text)
        elif isinstance(message, messages.Stopping):
            call.stopping = message.ended
            self.stop_sent = self.stop_sent or uptime()
        elif isinstance(message, messages.StepBegan) and call.steps:
            call.steps.open[message.id] = message
        elif isinstance(message, messages.StepEnded) and call.steps:
            began = call.steps.open.pop(message.id, None)
            if began:
                call.watcher.step_ended(began, message.at, message.ok)

    def _end(self, call: Call, ended: TaskResult) -> None:
        if not ended.warm:
            self.release()
        elif not self.stop_sent:
            self.warm = Warm(call.group, call.order.preload, call.order.browser, uptime())
        self.finish(ended)
        self._on_change(ended)
