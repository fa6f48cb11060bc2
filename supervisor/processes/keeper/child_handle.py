"""Forks a child, reads its pipes and reaps it."""

import contextlib
import os
import select
import signal
from collections.abc import Collection, Iterable

from supervisor.processes.child.main import Pipes, child_main, close_all
from supervisor.processes.keeper.output import OutputRelay
from supervisor.processes.linux import tmpdir
from supervisor.processes.protocol.channel import Channel, GarbledMessage
from supervisor.processes.protocol.messages import (
    Forked,
    ForkEnded,
    LogLine,
    StepBegan,
    StepEnded,
    TaskRequest,
    TaskResult,
)
from supervisor.processes.protocol.steps import OpenSteps

# With this many bytes unread by a frozen supervisor, the child's reports wait in its pipe.
LARGEST_BACKLOG = 8 << 20


class ChildHandle:
    """A keeper's view of its child: the pid, the pipes, the temp folder and the current task.

    Making one forks the child, or raises OSError and leaves nothing behind. No method blocks.
    Steps and log lines are queued on `supervisor` as they are read.
    """

    def __init__(
        self,
        request: TaskRequest,
        began: float,
        supervisor: Channel,
        token: str,
        keeper_fds: Iterable[int],
    ) -> None:
        self.exit_code: int | None = None
        self.forked_at = began
        self._tree_is_empty = False
        self._supervisor = supervisor
        self._tasks_left = request.reuse
        self._begin_task(request, began)
        self.tmpdir = tmpdir.create(token, browser=request.browser)
        try:
            self.pid, pipes = _fork(request, self.tmpdir, keeper_fds)
        except OSError:
            tmpdir.remove(self.tmpdir)
            raise
        self._reports = Channel(pipes.reports)
        self._requests = None if pipes.requests is None else Channel(pipes.requests)
        self._output_fd = pipes.output
        if pipes.output is not None:
            os.set_blocking(pipes.output, False)

    def _begin_task(self, request: TaskRequest, began: float) -> None:
        self.request = request
        self.steps = OpenSteps(request, began)
        self.output = OutputRelay(self._supervisor.queue)
        self.result: TaskResult | None = None
        self.fork: int | None = None  # the pid of a template's fork, until that has ended
        self._template_stays = False
        self._tasks_left -= 1

    def reuse_for(self, request: TaskRequest, began: float) -> None:
        """Send a warm child its next task."""
        assert self._requests
        self._begin_task(request, began)
        self._requests.send(request)

    def wake(self) -> None:
        """Undo a SIGSTOP that came while it was idle, which is no fault of its next task's."""
        if self.exit_code is None:  # It is unreaped, so the pid is still its own.
            os.kill(self.pid, signal.SIGCONT)

    def has_finished(self) -> bool:
        """Whether the task has a result, and a template's fork, if there was one, has gone."""
        return self.result is not None and self.fork is None

    def waits_for_a_task(self) -> bool:
        if self.result is None or self._requests is None or self.exit_code is not None:
            return False
        return self._template_stays if self.request.template else self.result.kind == "returned"

    def takes_more_tasks(self) -> bool:
        return self.waits_for_a_task() and (self.request.template or self._tasks_left > 0)

    def is_exiting(self) -> bool:
        """Whether it has sent its result, and will now exit by itself."""
        return self.has_finished() and self.exit_code is None and not self.waits_for_a_task()

    def is_running_python(self) -> bool:
        """Whether it is still inside the task's function, and so has a stack to give."""
        return self.result is None and self.exit_code is None and not self.request.execs

    def reap(self) -> bool:
        """Collect every process that has exited. Returns whether any descendant is left."""
        while not self._tree_is_empty:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                self._tree_is_empty = True  # for good, as nothing is left that could fork
                break
            if pid == 0:
                return True
            if pid == self.pid and self.exit_code is None:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return False

    def register(self, poll: "select.poll") -> None:
        may_report = not (self._reports.at_end or self.is_exiting())
        if may_report and self._supervisor.unsent < LARGEST_BACKLOG:
            poll.register(self._reports.fd, select.POLLIN)
        if self._output_fd is not None:
            poll.register(self._output_fd, select.POLLIN)
        if self._requests and self._requests.unsent:
            poll.register(self._requests.fd, select.POLLOUT)

    def serve_pipes(self, ready: Collection[int]) -> None:
        if self._reports.fd in ready:
            self.read_reports()
        if self._output_fd in ready:
            self.read_output()
        if self._requests:
            self._requests.flush()

    def read_reports(self) -> None:
        try:
            messages = self._reports.receive()
        except GarbledMessage:
            self._reports.at_end = True
            self.fork = None
            messages = [TaskResult("exited", "the child wrote over its own pipe")]
        for message in messages:
            if isinstance(message, TaskResult):
                self.result = message
            elif isinstance(message, Forked):
                self.fork = message.pid
            elif isinstance(message, ForkEnded):
                self.fork, self._template_stays = None, message.template_stays
                self.result = self.result or TaskResult("exited", exit_code=message.exit_code)
            elif isinstance(message, LogLine):
                self.output.add(message)
            elif isinstance(message, StepBegan):
                self.steps.open[message.id] = message
                self._supervisor.queue(message)
            elif isinstance(message, StepEnded):
                self.steps.open.pop(message.id, None)
                self._supervisor.queue(message)

    def read_output(self) -> None:
        if self._output_fd is None:
            return
        with contextlib.suppress(BlockingIOError):
            if chunk := os.read(self._output_fd, 1 << 16):
                self.output.feed(chunk)
            else:
                os.close(self._output_fd)
                self._output_fd = None

    def close(self) -> None:
        """Read the last of its output, and close the pipes."""
        self.read_output()
        close_all([self._output_fd])
        self._reports.close()
        if self._requests:
            self._requests.close()


def _fork(request: TaskRequest, folder: str, keeper_fds: Iterable[int]) -> tuple[int, Pipes]:
    """Start the child. Returns its pid and our ends of the pipes, and only in the keeper."""
    opened: list[int] = []

    def pipe(wanted: bool) -> tuple[int, int] | tuple[None, None]:
        if not wanted:
            return None, None
        opened.extend(ends := os.pipe())
        return ends

    try:
        opened.extend(reports := os.pipe())
        output, requests = pipe(request.capture), pipe(request.keeps_child)
        ours = Pipes(reports[0], output[0], requests[1])
        theirs = Pipes(reports[1], output[1], requests[0])
        keeper, to_close = os.getpid(), [*keeper_fds, *ours]
        pid = os.fork()
    except OSError:
        close_all(opened)
        raise
    if pid == 0:
        child_main(request, theirs, keeper=keeper, folder=folder, to_close=to_close)
    close_all(theirs)
    return pid, ours
