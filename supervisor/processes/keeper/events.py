"""A keeper's one `poll`: on the supervisor, on signals, and on the child's pipes."""

import math
import os
import select
import signal
from collections import deque

from supervisor.clocks.boottime import LONGEST_WAIT, uptime
from supervisor.processes.child.main import KEEPER_SIGNALS
from supervisor.processes.keeper.child_handle import ChildHandle
from supervisor.processes.linux.syscalls import SigcontTimer, pidfd_open
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import Evict, Lease, StopTask, TaskRequest


class KeeperEvents:
    """What a keeper has been told so far. Only `wait` changes it, and nothing else sleeps."""

    def __init__(self, channel: Channel, supervisor: int, early_messages: list[object]) -> None:
        self.channel = channel
        self.requests: deque[TaskRequest] = deque()
        self.stop_requested = self.evict_requested = False
        self.lease = math.inf
        self._supervisor_pidfd = pidfd_open(supervisor)
        # Set when the supervisor has gone, or we got SIGTERM. It may have gone before the pidfd.
        self.exiting = os.getppid() != supervisor
        self._signal_reader, self._signal_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._lease_timer: SigcontTimer | None = None
        self.catch_signals()
        self._handle(early_messages)

    def descriptors(self) -> list[int]:
        """Those that a child must close."""
        return [self.channel.fd, self._supervisor_pidfd, self._signal_reader, self._signal_writer]

    def catch_signals(self) -> None:
        """Have SIGCHLD and SIGTERM wake `wait` through a pipe, and do nothing else."""
        signal.set_wakeup_fd(self._signal_writer, warn_on_full_buffer=False)
        for number in KEEPER_SIGNALS:
            signal.signal(number, lambda *_: None)

    def wait(self, child: ChildHandle | None, until: float | None) -> None:
        """Sleep until something happens or the instant `until`, and handle what happened.

        It may return early, so callers check their own condition in a loop.
        """
        poll = select.poll()
        poll.register(self._signal_reader, select.POLLIN)
        if not self.exiting:
            poll.register(self._supervisor_pidfd, select.POLLIN)
            poll.register(self.channel.fd, self.channel.poll_events())
        if child:
            child.register(poll)
        seconds = None if until is None else min(max(until - uptime(), 0), LONGEST_WAIT)
        ready = dict(poll.poll(None if seconds is None else seconds * 1000))

        if child:
            child.serve_pipes(ready)
        if self.channel.fd in ready:
            self._handle(self.channel.receive())
        if self._signal_reader in ready:
            if signal.SIGTERM in os.read(self._signal_reader, 4096):
                self.exiting = True
            if child:
                child.reap()
        if self._supervisor_pidfd in ready or self.channel.at_end:
            self.exiting = True
        self.channel.flush()

    def _handle(self, messages: list[object]) -> None:
        for message in messages:
            if isinstance(message, TaskRequest):
                self.requests.append(message)
                self.stop_requested = self.evict_requested = False
            elif isinstance(message, StopTask):
                self.stop_requested = True
            elif isinstance(message, Evict):
                self.evict_requested = True
            elif isinstance(message, Lease):
                self._renew(message.until)

    def _renew(self, lease: float) -> None:
        self.lease = lease
        if lease < math.inf:
            # If we are frozen along with the supervisor, the kernel wakes us to end the child.
            self._lease_timer = self._lease_timer or SigcontTimer()
            self._lease_timer.set(lease)
