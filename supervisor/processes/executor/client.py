"""The host program's end of a private supervisor: one thread that feeds it and settles futures."""

import atexit
import contextlib
import itertools
import os
import select
import signal
import subprocess
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any

from supervisor.errors import HostError
from supervisor.processes.linux import process_tags, tmpdir
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import Opening, TaskRequest
from supervisor.processes.protocol.spawn import launch
from supervisor.processes.protocol.task import unpack
from supervisor.processes.recovery.sweep import sweep

EXIT_LIMIT = 15.0
QUICK, LONG_QUEUE = 0.02, 16
# For a keeper to start, and for the back-off after host errors.
ANSWER_MARGIN = 120


class Link:
    def __init__(self, limits: tuple[int, int, int, int]) -> None:
        self.pid = os.getpid()
        self._limits = limits
        self._lock = threading.RLock()  # A garbage collection may call `close` at any point.
        self._queue: deque[tuple[Future[Any], TaskRequest]] = deque()
        self._sent: dict[int, tuple[Future[Any], TaskRequest]] = {}
        self._numbers = itertools.count()
        self._closing = self._aborting = self._quick = False
        self._wake = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._thread = threading.Thread(target=self._work, name="stepclock-executor", daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            os.close(self._wake)
            raise HostError(str(error)) from None
        atexit.register(self._at_exit)

    def submit(self, future: Future[Any], order: TaskRequest) -> None:
        with self._lock:
            self._queue.append((future, order))
            if len(self._sent) < self._limits[0]:
                os.eventfd_write(self._wake, 1)

    def close(self, *, wait: bool, cancel: bool = False, abort: bool = False) -> None:
        """Finish what is queued, unless `cancel`; and what is running, unless `abort`."""
        if self.pid != os.getpid():
            return  # We are a fork of the process that owns it.
        with self._lock:
            self._closing = True
            self._aborting |= abort
            unwanted = [future for future, _ in self._queue] if cancel or abort else []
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
        token = process_tags.new_token()
        try:
            opening = Opening(self.pid, token, self._limits)
            process, channel = launch("supervisor.processes.executor.server", opening, env={})
        except OSError as error:
            self._take_from_queue()
            self._fail_sent(f"cannot start the private supervisor: {error}")
            return
        silence = 0
        while not self._finished() and not channel.at_end and silence < self._patience():
            for number in self._take_from_queue():
                channel.send((number, self._sent[number][1]))
            if self._finished() or self._wait(channel):
                silence = 0
            else:
                silence += 1
                process.send_signal(signal.SIGCONT)  # No watchdog stands behind it but us.
        channel.send(None)
        channel.close()
        try:
            process.wait(EXIT_LIMIT)
        except subprocess.TimeoutExpired:
            process.kill()
        if process.returncode != 0:
            # Its keepers clean up by themselves, unless they died with it.
            sweep(token, [], tmpdir.bases())
        self._fail_sent("stopped" if self._aborting else "the private supervisor was killed")

    def _patience(self) -> float:
        """Counted in our own waits, so that a freeze of this program is not held against it."""
        clocks = (order.timeout + order.grace for _, order in self._sent.values())
        return next(clocks, 0) + ANSWER_MARGIN

    def _take_from_queue(self) -> list[int]:
        taken = []
        with self._lock:
            # What has been sent can't be cancelled, so only a stream of quick calls is sent ahead.
            ahead = 2 if self._quick and len(self._queue) > LONG_QUEUE else 1
            while self._queue and len(self._sent) < ahead * self._limits[0]:
                future, order = self._queue.popleft()
                if future.set_running_or_notify_cancel():
                    taken.append(next(self._numbers))
                    self._sent[taken[-1]] = future, order
        return taken

    def _wait(self, channel: Channel | None) -> bool:
        """False if a second passed in which an answer was owed, and none came."""
        poll = select.poll()
        poll.register(self._wake, select.POLLIN)
        if channel:
            poll.register(channel.fd, select.POLLIN | (channel.unsent and select.POLLOUT))
        ready = dict(poll.poll(1000 if self._sent else None))
        if self._wake in ready:
            with contextlib.suppress(BlockingIOError):
                os.eventfd_read(self._wake)
        if channel and channel.fd in ready:
            channel.flush()
            for message in channel.receive():
                assert isinstance(message, tuple)
                with self._lock:
                    future, order = self._sent.pop(message[0])
                self._quick = message[1].seconds < QUICK
                try:
                    value = unpack(message[1], execs=order.execs)
                except Exception as error:
                    future.set_exception(error)
                else:
                    future.set_result(value)
        return bool(ready)

    def _fail_sent(self, reason: str) -> None:
        with self._lock:
            sent, self._sent = self._sent, {}
        for future, _ in sent.values():
            future.set_exception(HostError(reason))
