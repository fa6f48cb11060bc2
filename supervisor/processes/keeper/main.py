"""A keeper: holds one slot's clocks, and empties its tree whatever becomes of the supervisor.

It has one thread and is a subreaper, so all that descends from it belongs to its child, and the
slot is empty exactly when `waitpid` says ECHILD.
"""

import contextlib
import gc
import importlib
import math
import os
import select
import signal
import sys
from collections import deque

from supervisor.blame import is_shortage
from supervisor.clocks.boottime import uptime
from supervisor.processes.keeper.child_handle import KEEPER_SIGNALS, Child
from supervisor.processes.keeper.output import Output
from supervisor.processes.keeper.stacks import Stacks
from supervisor.processes.linux import host_limits, process_tags, tmpdir, tree
from supervisor.processes.linux.identity import Identity
from supervisor.processes.linux.syscalls import Thaw, become_subreaper, start_clean
from supervisor.processes.protocol.channel import Channel, Garbled
from supervisor.processes.protocol.messages import (
    Emptied,
    Hello,
    Imported,
    Lease,
    Line,
    Started,
    StepBegan,
    StepEnded,
    Stop,
    Stopping,
    TaskRequest,
    TaskResult,
    Tidying,
    Usage,
)
from supervisor.processes.protocol.steps import OpenSteps
from supervisor.processes.recovery import pid_records

FIRST_CENSUS = 0.1
CENSUS_INTERVAL = 0.25
WARM_FOR = 5.0
PRELOAD_LIMIT = 30
KILL_INTERVAL = 0.02
# With this much unread by a frozen supervisor, the child has to wait before it says more.
BACKLOG = 8 << 20
# An orphaned keeper gives up on a process that will not die. Its ledger stays for the next sweep.
ABANDON_AFTER = 60.0
LEASE_ENDED = TaskResult("host_error", "stopped: the lease on the database ran out", retry=False)


class Keeper:
    def __init__(self, channel: Channel, hello: Hello, early: list[object]) -> None:
        self.channel = channel
        self.hello = hello
        self.supervisor = os.pidfd_open(hello.supervisor)
        self.signals, self.signals_in = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.stacks = Stacks()
        self.orders: deque[TaskRequest] = deque()
        self.stop_asked = False
        self.leaving = os.getppid() != hello.supervisor
        self.lease = math.inf
        self.thaw: Thaw | None = None
        self.child: Child | None = None
        self.steps: OpenSteps | None = None
        self.output = Output()
        self.result: TaskResult | None = None
        self.to_preload: list[str] = []
        self.recorded: set[Identity] = set()
        self.usage = Usage()
        self.grace = 0.0
        self.catch_signals()
        self.obey(early)

    def catch_signals(self) -> None:
        signal.set_wakeup_fd(self.signals_in, warn_on_full_buffer=False)
        for number in KEEPER_SIGNALS:
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        while order := self.next_order():
            self.channel.send(self.carry_out(order))
        self.empty_tree()
        if self.hello.ledger:
            pid_records.forget(self.hello.ledger)

    def next_order(self) -> TaskRequest | None:
        warm_until = uptime() + WARM_FOR
        while not self.leaving:
            if child := self.child:
                spent = child.exit_code is not None or uptime() >= warm_until
                if spent or self.stop_asked or uptime() >= self.lease:
                    self.empty_tree()
                    self.channel.send(Emptied())
                    continue
            if self.orders:
                return self.orders.popleft()
            self.wait(CENSUS_INTERVAL if self.child else None)
        return None

    def carry_out(self, order: TaskRequest) -> TaskResult:
        self.preload(order)
        self.grace, self.result, self.output = order.grace, None, Output()
        refusals, began = host_limits.refusals(), uptime()
        if uptime() >= self.lease:
            return LEASE_ENDED._replace(started=False)
        # Before the fork: if we die just after it, the work must not pass for never started.
        self.channel.send(Started(began))
        try:
            child = self.start(order)
        except OSError as error:
            detail = f"cannot start a child: {error}"
            return TaskResult("host_error", detail, started=False, retry=is_shortage(error))
        self.steps = steps = OpenSteps(order, began)

        ended = self.watch(order, child, steps)
        ended = ended._replace(step=ended.step or steps.innermost.name)
        failed = ended.kind in ("raised", "timed_out") or ended.exit_code
        if failed and host_limits.ran_short(refusals):
            ended = _blame_host(ended)
        keep = ended.kind == "returned" and child.orders_left > 0 and child.exit_code is None
        orphans = 0 if keep else self.empty_tree(ended, stack=not order.execs)
        self.steps = None
        self.relay(self.output.finish())
        stack = self.stacks.take()
        return ended._replace(
            seconds=uptime() - began,
            stack=ended.stack or stack,
            output=self.output.last,
            orphans=orphans,
            warm=keep,
        )

    def preload(self, order: TaskRequest) -> None:
        wanted = [order.preload] if order.preload else self.to_preload
        if missing := [name for name in wanted if name not in sys.modules]:
            # The alarm's default action ends this keeper, which has no child yet to leave behind.
            signal.alarm(PRELOAD_LIMIT)
            gc.disable()
            for name in missing:
                with contextlib.suppress(Exception):  # The child will meet it, and report it.
                    importlib.import_module(name)
            signal.alarm(0)
            self.catch_signals()
            sys.stdout.flush()
            gc.freeze()  # A collection in a child would otherwise copy every inherited page.
            gc.enable()
        self.to_preload = []

    def start(self, order: TaskRequest) -> Child:
        if self.child and self.child.orders:
            self.child.orders_left -= 1
            self.child.orders.send(order)
        else:
            fds = (self.channel.fd, self.supervisor, self.signals, self.signals_in, self.stacks.fd)
            self.child = Child(order, self.hello.token, fds)
        return self.child

    def watch(self, order: TaskRequest, child: Child, steps: OpenSteps) -> TaskResult:
        """Wait for whatever ends this order first."""
        census_at = steps.whole.at + FIRST_CENSUS
        while True:
            now = uptime()
            deadline = min(steps.deadline(), now + self.lease - uptime())
            self.wait(min(deadline, census_at) - now)
            now = uptime()
            if self.result:
                return self.result
            if child.exit_code is not None:
                self.read_reports(child)
                return self.result or TaskResult("exited", exit_code=child.exit_code)
            if now >= steps.deadline():
                return steps.timed_out()
            if uptime() >= self.lease:
                return LEASE_ENDED
            if self.stop_asked or self.leaving:
                return TaskResult("stopped")
            if now >= census_at:
                if excess := self.take_census(order, child):
                    return TaskResult("over_limit", excess)
                census_at = uptime() + CENSUS_INTERVAL

    def take_census(self, order: TaskRequest, child: Child) -> str | None:
        lone = tree.lone_child(child.pid)
        found = [lone] if lone else tree.descendants(os.getpid())
        identities = {process.identity for process in found}
        # A lone child dies with its keeper, so it leaves nothing to sweep.
        if self.hello.ledger and not lone and not identities <= self.recorded:
            pid_records.record(self.hello.ledger, identities)
            self.recorded = identities
        usage = tree.census(found, order.memory)
        if usage != self.usage and not self.channel.unsent:
            self.channel.send(usage)
        self.usage = usage
        return tree.excess(usage, order.processes, order.threads, order.memory)

    def empty_tree(self, ended: TaskResult | None = None, *, stack: bool = False) -> int:
        """SIGTERM, the grace, then SIGKILL until nothing is left. Returns the orphans ended."""
        child = self.child
        if child is None:
            return 0
        kill_at = uptime() + self.grace
        if self.result and ended and not child.orders:
            self.wait_for_exit(child, kill_at)
        signalled: set[int] = set()
        if self.reap() and ended:
            if stack and not self.result and child.exit_code is None:
                ended = ended._replace(stack=self.stacks.ask(child.pid, self.grace / 2))
            self.channel.send(Stopping(ended))
        # Only once: what a handler starts in order to tidy up has the rest of the grace.
        if self.reap():
            signalled |= tree.signal_tree(tree.descendants(os.getpid()), tree.POLITELY)
        while self.reap() and (left := kill_at - uptime()) > 0:
            self.wait(left)
        while self.reap():
            signalled |= tree.signal_tree(tree.descendants(os.getpid()), tree.FOR_GOOD)
            if self.leaving and uptime() > kill_at + ABANDON_AFTER:
                raise SystemExit(1)
            self.wait(KILL_INTERVAL)
        self.read_output(child)
        child.close()
        # Only now can nothing fill the folder again.
        for _ in tmpdir.removing(child.temp):
            self.channel.send(Tidying())
        self.child, self.usage = None, Usage()
        return len(signalled - {child.pid})

    def wait_for_exit(self, child: Child, deadline: float) -> None:
        """A child that has answered is about to exit, which saves a walk of the tree."""
        while child.exit_code is None and (left := deadline - uptime()) > 0:
            self.wait(left)

    def reap(self) -> bool:
        """Collect whatever has exited. Returns whether anything is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if self.child and pid == self.child.pid and self.child.exit_code is None:
                self.child.exit_code = os.waitstatus_to_exitcode(status)

    def wait(self, timeout: float | None) -> None:
        """Sleep until something happens or `timeout` passes, and take in what did."""
        child, poll = self.child, select.poll()
        poll.register(self.signals, select.POLLIN)
        if not self.leaving:
            poll.register(self.supervisor, select.POLLIN)
            poll.register(self.channel.fd, select.POLLIN | (self.channel.unsent and select.POLLOUT))
        if child and not child.reports.at_end and self.channel.unsent < BACKLOG:
            poll.register(child.reports.fd, select.POLLIN)
        if child and child.output >= 0:
            poll.register(child.output, select.POLLIN)
        if child and child.orders and child.orders.unsent:
            poll.register(child.orders.fd, select.POLLOUT)
        ready = dict(poll.poll(None if timeout is None else max(timeout, 0) * 1000))
        if child:
            if child.reports.fd in ready:
                self.read_reports(child)
            if child.output in ready:
                self.read_output(child)
            if child.orders:
                child.orders.flush()
        if self.channel.fd in ready:
            self.obey(self.channel.receive())
        if self.signals in ready:
            self.leaving |= signal.SIGTERM in os.read(self.signals, 4096)
            self.reap()
        self.leaving |= self.supervisor in ready or self.channel.at_end
        self.channel.flush()

    def obey(self, messages: list[object]) -> None:
        for message in messages:
            if isinstance(message, TaskRequest):
                self.orders.append(message)
                self.stop_asked = False
            elif isinstance(message, Stop):
                self.stop_asked = True
            elif isinstance(message, Lease):
                self.lease = message.until
                if self.lease < math.inf:
                    # Frozen along with the supervisor, we would let the child outlive the lease.
                    self.thaw = self.thaw or Thaw()
                    self.thaw.at(self.lease)

    def read_reports(self, child: Child) -> None:
        try:
            messages = child.reports.receive()
        except Garbled:
            child.reports.at_end = True
            messages = [TaskResult("exited", "the child wrote over its own pipe")]
        for message in messages:
            if isinstance(message, TaskResult):
                self.result = message
            elif isinstance(message, Imported):
                self.to_preload += message.modules
            elif isinstance(message, Line):
                self.relay(self.output.add(message))
            elif isinstance(message, StepBegan) and self.steps:
                self.steps.open[message.id] = message
                self.channel.queue(message)
            elif isinstance(message, StepEnded) and self.steps:
                self.steps.open.pop(message.id, None)
                self.channel.queue(message)

    def read_output(self, child: Child) -> None:
        if child.output >= 0:
            with contextlib.suppress(BlockingIOError):
                if chunk := os.read(child.output, 1 << 16):
                    self.relay(self.output.feed(chunk))
                else:
                    child.close_output()

    def relay(self, lines: list[Line]) -> None:
        for line in lines:
            self.channel.queue(line)


def _blame_host(ended: TaskResult) -> TaskResult:
    """Short of threads, Chromium hangs or crashes just as it does on a bad site."""
    symptom = {"timed_out": f'step "{ended.step}" timed out', "exited": f"exit {ended.exit_code}"}
    detail = f"the host ran out of processes or threads ({symptom.get(ended.kind, ended.detail)})"
    return ended._replace(kind="host_error", detail=detail, retry=ended.kind != "timed_out")


def main(fd: int) -> None:
    start_clean()
    become_subreaper()
    # If we are frozen when the supervisor dies, the kernel sends SIGHUP and then SIGCONT.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    channel = Channel(fd)
    hello, *early = channel.receive()  # It was sent before this process was started.
    assert isinstance(hello, Hello)
    process_tags.mark_descendants(hello.token)
    gc.freeze()
    with contextlib.suppress(ProcessLookupError):  # The supervisor may be gone already.
        Keeper(channel, hello, early).serve()
