"""Runs in the host program: one thread that feeds the private supervisor and resolves futures."""

import atexit
import contextlib
import itertools
import os
import select
import signal
import subprocess
import threading
from collections import deque
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple

from supervisor.clocks.limits import ANSWER_MARGIN, executor_exit_limit
from supervisor.errors import HostError
from supervisor.processes.linux import process_tags, tmpdir
from supervisor.processes.protocol.channel import Channel, GarbledMessage
from supervisor.processes.protocol.messages import (
    ExecutorCall,
    ExecutorExit,
    ExecutorHello,
    ExecutorKill,
    ExecutorReply,
    TaskRequest,
)
from supervisor.processes.protocol.spawn import spawn
from supervisor.processes.protocol.task import ChildTraceback, unpack
from supervisor.processes.recovery.sweep import sweep
from supervisor.processes.versions import import_guard
from supervisor.processes.versions.installed import running_version
from supervisor.weight import Weight

# While calls take less than QUICK seconds and more than LONG_QUEUE wait, each worker's next call
# is sent ahead. Otherwise none is, because a call that has been sent can't be cancelled.
QUICK, LONG_QUEUE = 0.02, 16


class _Submitted(NamedTuple):
    future: Future[Any]
    request: TaskRequest


class ExecutorClient:
    """Starts a private supervisor when there is work, and another if that one dies.

    Every submitted future is resolved or cancelled, whatever becomes of the private supervisor.
    `submit`, `kill` and `close` may be called from any thread of the process `pid`.
    """

    def __init__(self, limits: Weight) -> None:
        self.pid = os.getpid()
        self._limits = limits
        self._workers = limits.children
        self._version = running_version()
        self._lock = threading.RLock()  # A garbage collection may call `close` at any point.
        self._queue: deque[_Submitted] = deque()
        self._sent: dict[int, _Submitted] = {}
        self._to_kill: deque[int] = deque()
        self._killed: set[int] = set()  # of those in `_sent`
        self._numbers = itertools.count()
        self._closing = self._aborting = self._last_was_quick = False
        self._longest_grace = 0.0
        self._wake = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._thread = threading.Thread(target=self._work, name="stepclock-executor", daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            os.close(self._wake)
            raise HostError(str(error)) from None
        atexit.register(self._at_exit)

    def submit(self, future: Future[Any], request: TaskRequest) -> None:
        with self._lock:
            self._queue.append(_Submitted(future, request))
            self._longest_grace = max(self._longest_grace, request.grace)
            if len(self._sent) < self._workers:
                os.eventfd_write(self._wake, 1)

    def kill(self, future: Future[Any]) -> bool:
        """Have a call that was sent killed. Returns whether there is such a call."""
        if self.pid != os.getpid():
            return False
        with self._lock:
            numbers = {number for number, sent in self._sent.items() if sent.future is future}
            if fresh := numbers - self._killed:
                self._killed |= fresh
                self._to_kill.extend(fresh)
                os.eventfd_write(self._wake, 1)
        return bool(numbers)

    def close(self, *, wait: bool, cancel: bool = False, abort: bool = False) -> None:
        """Finish what is queued, unless `cancel`; and what is running, unless `abort`."""
        if self.pid != os.getpid():
            return  # We are a fork of the process that owns it.
        with self._lock:
            self._closing = True
            self._aborting |= abort
            unwanted = [queued.future for queued in self._queue] if cancel or abort else []
            if self._wake >= 0:
                os.eventfd_write(self._wake, 1)
        for future in unwanted:
            future.cancel()
        if wait and threading.current_thread() is not self._thread:
            self._thread.join()

    def _at_exit(self) -> None:
        self.close(wait=True)  # As the standard executors do, finish what was submitted.

    def _work(self) -> None:
        while not self._finished():
            if self._queue:
                self._use_one_supervisor()
            else:
                self._wait(None)
        with self._lock:
            os.close(self._wake)
            self._wake = -1
        atexit.unregister(self._at_exit)

    def _finished(self) -> bool:
        return self._aborting or (self._closing and not self._queue and not self._sent)

    def _use_one_supervisor(self) -> None:
        """Start a private supervisor, feed it until it or the work ends, and clean up."""
        token = process_tags.new_token()
        try:
            process, channel = self._spawn(token)
        except HostError as error:
            self._take_from_queue()
            self._fail_sent(error)
            return
        self._feed(process, channel)
        channel.send(ExecutorExit())
        channel.close()
        try:
            process.wait(executor_exit_limit(self._longest_grace))
        except subprocess.TimeoutExpired:
            process.kill()
        if process.returncode != 0:
            # Its keepers clean up by themselves, unless they died with it.
            sweep(token, [], tmpdir.bases())
        if self._aborting:
            self._fail_sent(HostError("stopped"))
        elif self._sent:
            self._fail_sent(self._upgrade("") or HostError("the private supervisor was killed"))

    def _spawn(self, token: str) -> tuple[subprocess.Popen[bytes], Channel]:
        if error := self._upgrade(import_guard.CHECKING_PACKAGE):
            raise error
        hello = ExecutorHello(self.pid, token, self._limits, self._version.checksums)
        try:
            return spawn("supervisor.processes.executor.server", hello, env={})
        except OSError as error:
            raise HostError(f"cannot start the private supervisor: {error}") from None

    def _upgrade(self, package: str) -> HostError | None:
        module = self._version.changed_module(package)
        return import_guard.changed_error(module) if module else None

    def _feed(self, process: subprocess.Popen[bytes], channel: Channel) -> None:
        # Counted in our own waits, so that a freeze of this program is not held against it.
        silent_seconds = 0
        while not self._finished() and not channel.at_end and silent_seconds < self._patience():
            for call in self._take_from_queue():
                channel.send(call)
            while self._to_kill:
                channel.send(ExecutorKill(self._to_kill.popleft()))
            if self._finished() or self._wait(channel):
                silent_seconds = 0
            else:
                silent_seconds += 1
                process.send_signal(signal.SIGCONT)  # We are its only watchdog.

    def _patience(self) -> float:
        """The seconds of silence after which the private supervisor is taken for dead."""
        clocks = (sent.request.timeout + sent.request.grace for sent in self._sent.values())
        return next(clocks, 0) + ANSWER_MARGIN

    def _take_from_queue(self) -> list[ExecutorCall]:
        """Mark as many calls as running as the workers have room for."""
        calls = []
        with self._lock:
            send_ahead = self._last_was_quick and len(self._queue) > LONG_QUEUE
            room = 2 * self._workers if send_ahead else self._workers
            while self._queue and len(self._sent) < room:
                queued = self._queue.popleft()
                if queued.future.set_running_or_notify_cancel():
                    number = next(self._numbers)
                    self._sent[number] = queued
                    calls.append(ExecutorCall(number, queued.request))
        return calls

    def _wait(self, channel: Channel | None) -> bool:
        """Wait for a submission or a reply. False if a reply is owed and a second passed."""
        poll = select.poll()
        poll.register(self._wake, select.POLLIN)
        if channel:
            poll.register(channel.fd, channel.poll_events())
        ready = dict(poll.poll(1000 if self._sent else None))
        if self._wake in ready:
            with contextlib.suppress(BlockingIOError):
                os.eventfd_read(self._wake)
        if channel and channel.fd in ready:
            channel.flush()
            try:
                for reply in channel.receive():
                    assert isinstance(reply, ExecutorReply)
                    self._resolve(reply)
            except GarbledMessage:
                channel.at_end = True
        return bool(ready)

    def _resolve(self, reply: ExecutorReply) -> None:
        with self._lock:
            future, request = self._sent.pop(reply.number)
            was_killed = reply.number in self._killed
            self._killed.discard(reply.number)
        self._last_was_quick = reply.result.seconds < QUICK
        try:
            if was_killed and reply.result.kind == "stopped":
                stack = reply.result.stack
                cause = ChildTraceback(stack) if stack else None
                raise CancelledError(f'the call of "{request.name}" was killed') from cause
            value = unpack(reply.result, execs=request.execs, in_supervisor=False)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(value)

    def _fail_sent(self, error: HostError) -> None:
        with self._lock:
            sent, self._sent, self._killed = self._sent, {}, set()
        for future, _ in sent.values():
            future.set_exception(HostError(error.problem, error.retry, error.remedy))
