"""The supervisor's view of one keeper, as a state machine. `docs/processes.md` draws it."""

import asyncio
import enum
import signal
from collections.abc import Callable, Hashable
from typing import NamedTuple

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import START_LIMIT, TIDY_LIMIT
from supervisor.processes.linux import process_tags
from supervisor.processes.linux.identity import identify
from supervisor.processes.pool.pending import PendingTask
from supervisor.processes.pool.semaphore import WarmChild
from supervisor.processes.protocol import messages
from supervisor.processes.protocol.async_channel import AsyncChannel
from supervisor.processes.protocol.messages import TaskResult, Usage
from supervisor.processes.protocol.spawn import spawn
from supervisor.processes.protocol.steps import OpenSteps
from supervisor.processes.recovery import pid_records
from supervisor.weight import Weight


class SlotState(enum.Enum):
    IDLE = enum.auto()  # a keeper with no child
    STARTING = enum.auto()  # it has a request, and may be starting up or importing
    RUNNING = enum.auto()  # the task's clock runs
    STOPPING = enum.auto()  # the task's tree is being killed
    WARM = enum.auto()  # the child waits for another task of its group
    EVICTING = enum.auto()  # the warm child's tree is being killed
    DEAD = enum.auto()  # the keeper is gone, and the supervisor cleans up after it
    STUCK = enum.auto()  # a process of the dead keeper's tree outlives SIGKILL


class _CleanUp(NamedTuple):
    """What a warm child may still do before it ends."""

    task: PendingTask  # its last, whose log takes the clean-up's lines
    seconds: float


class Slot:
    """Starts a keeper, sends it one task at a time, and follows its reports.

    Only its own methods change its attributes. It holds a weight against the caps from `begin`
    until the tree is known to be empty, and it resolves each task exactly once.
    `on_free` is called when it can take a task again, and `on_eof` when the keeper has gone.
    """

    def __init__(
        self,
        hello: messages.KeeperHello,
        *,
        share_streams: bool,
        on_free: Callable[[], None],
        on_eof: Callable[["Slot"], None],
    ) -> None:
        self.token, self.record_path = hello.token, hello.record_path
        self._process, channel = spawn(
            "supervisor.processes.keeper.main",
            hello,
            env={process_tags.VARIABLE: hello.token},
            share_streams=share_streams,
        )
        self.keeper = identify(self._process.pid)
        if self.record_path:
            pid_records.record(self.record_path, [self.keeper])
        self._channel = AsyncChannel(channel, self._handle, lambda: on_eof(self))
        self._on_free = on_free
        self.state = SlotState.IDLE
        self.state_since = self.last_heard = uptime()
        self.task: PendingTask | None = None
        self.held: Weight | None = None
        self.usage = Usage()
        self.preloaded: set[str | None] = set()
        self._last_task: PendingTask | None = None
        self._clean_up: _CleanUp | None = None
        self._first_warm: float | None = None  # when the present child first became warm
        self._removing_files = False

    def _enter(self, state: SlotState) -> None:
        self.state, self.state_since = state, uptime()

    @property
    def is_dead(self) -> bool:
        return self.state in (SlotState.DEAD, SlotState.STUCK)

    @property
    def is_reaped(self) -> bool:
        """Whether the keeper's pid may now be another process's."""
        return self._process.returncode is not None

    def warm_child(self) -> WarmChild:
        """What the child of a WARM slot could be used for."""
        assert self._last_task
        group, request = self._last_task.group, self._last_task.request
        return WarmChild(
            group, request.child_key, request.browser, self.state_since, self._first_warm or 0.0
        )

    def serves(self, group: Hashable) -> bool:
        """Whether it may have a child of this group, working or warm."""
        return bool(self._last_task and self._last_task.group == group)

    def owes_clean_up(self, group: Hashable) -> bool:
        """Whether a child of this group has a clean-up that is not over yet."""
        return not self.is_dead and bool(self._clean_up and self._clean_up.task.group == group)

    def report_due(self) -> float | None:
        """When a healthy keeper would have reported, or None if it owes no report."""
        if self._removing_files:
            return self.last_heard + TIDY_LIMIT
        if self._last_task is None:
            return None
        grace, steps = self._last_task.request.grace, self._last_task.steps
        if self._clean_up:
            grace += self._clean_up.seconds
        if self.state is SlotState.STARTING:
            return self.state_since + START_LIMIT + grace
        if self.state is SlotState.RUNNING and steps:
            return steps.deadline() + grace
        if self.state in (SlotState.STOPPING, SlotState.EVICTING):
            return self.state_since + grace
        return None

    # Commands from the pool.

    def begin(self, task: PendingTask, weight: Weight) -> None:
        """IDLE or WARM to STARTING. The tree may use `weight`."""
        self._enter(SlotState.STARTING)
        self.task = self._last_task = task
        self.held, task.admitted_at = weight, self.state_since
        self.preloaded.add(task.request.preload)
        self._channel.send(task.request.within(weight))

    def stop(self) -> None:
        """Have the keeper kill the tree, if there is one."""
        if self.state in (SlotState.STARTING, SlotState.RUNNING):
            self._enter(SlotState.STOPPING)
        elif self.state is SlotState.WARM:
            self._enter(SlotState.EVICTING)
        self._channel.send(messages.StopTask())

    def evict(self) -> None:
        """WARM to EVICTING. Unlike `stop`, it lets the child run its clean-up."""
        self._enter(SlotState.EVICTING)
        self._channel.send(messages.Evict())

    def renew(self, lease: float) -> None:
        self._channel.send(messages.Lease(lease))

    def wake_keeper(self) -> None:
        self._process.send_signal(signal.SIGCONT)

    def kill_keeper(self) -> TaskResult:
        """Any state to DEAD. Returns the task's result as far as we know it, for `finish`."""
        result = self._result_without_keeper()
        self._enter(SlotState.DEAD)
        self._channel.close()
        self._process.kill()
        return result

    async def reap_keeper(self) -> None:
        while self._process.poll() is None:
            await asyncio.sleep(0.005)

    def mark_stuck(self) -> None:
        self._enter(SlotState.STUCK)

    def finish(self, result: TaskResult) -> None:
        """Give the task its result, if there is a task and it has none yet."""
        if task := self.task:
            self.task = None
            task.resolve(result)

    def _result_without_keeper(self) -> TaskResult:
        task, now = self.task, uptime()
        if task is None or task.steps is None:
            return TaskResult("host_error", "its keeper died before it could start", started=False)
        if task.kill_reason:
            result = task.kill_reason
        elif now >= task.steps.deadline() and not self._removing_files:
            result = task.steps.timed_out()
        else:
            step = task.steps.innermost.name
            result = TaskResult("host_error", "its keeper was killed", step=step)
        return result._replace(seconds=now - task.steps.whole.at)

    # Reports from the keeper.

    def _handle(self, message: object) -> None:
        self.last_heard = uptime()
        self._removing_files = isinstance(message, messages.RemovingFiles)
        if isinstance(message, Usage):
            self.usage = message
        elif isinstance(message, TaskResult):
            self._handle_result(message)
        elif isinstance(message, messages.WarmChildEnded):
            self._clean_up = self._first_warm = None
            if not self.task:  # Otherwise it crossed a request, which gets a new child.
                self._release()
                self._on_free()
        elif self._clean_up and not isinstance(message, messages.TaskStarted):
            if isinstance(message, messages.LogLine):
                self._clean_up.task.observer.line(message.level, message.text)
        elif self.task:
            self._clean_up = None
            self._handle_progress(self.task, message)

    def _handle_progress(self, task: PendingTask, message: object) -> None:
        if isinstance(message, messages.TaskStarted):
            if self.state is SlotState.STARTING:
                self._enter(SlotState.RUNNING)
            task.steps = OpenSteps(task.request, message.at)
            task.observer.started(task.steps, self.keeper.pid)
        elif isinstance(message, messages.LogLine):
            task.observer.line(message.level, message.text)
        elif isinstance(message, messages.KillBegan):
            task.kill_reason = message.result
            if self.state is SlotState.RUNNING:
                self._enter(SlotState.STOPPING)
        elif isinstance(message, messages.StepBegan | messages.StepEnded):
            task.follow_step(message)

    def _handle_result(self, result: TaskResult) -> None:
        has_clean_up = result.warm and result.clean_up
        self._clean_up = (
            _CleanUp(self.task, result.clean_up) if self.task and has_clean_up else None
        )
        if not result.warm:
            self._release()
        elif self.state is SlotState.STOPPING:  # The result crossed our `StopTask`.
            self._enter(SlotState.EVICTING)
        else:
            self._enter(SlotState.WARM)
            self._first_warm = self._first_warm or self.state_since
        self.finish(result)
        self._on_free()

    def _release(self) -> None:
        self._enter(SlotState.IDLE)
        self.held, self.usage, self._last_task = None, Usage(), None
        self._first_warm = None
