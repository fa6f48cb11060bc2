"""The keeper process: runs one slot's tasks, each in a child, and enforces their deadlines (G1).

Read `Keeper.run_task` and `Keeper.watch` first, and then `kill.py`.
"""

import contextlib
import gc
import math
import signal

from supervisor.blame import is_shortage
from supervisor.clocks.boottime import uptime
from supervisor.processes.child.rehearsal import rehearse
from supervisor.processes.keeper import clean_up, kill
from supervisor.processes.keeper.census import CENSUS_INTERVAL, FIRST_CENSUS, Census
from supervisor.processes.keeper.child_handle import ChildHandle
from supervisor.processes.keeper.events import KeeperEvents
from supervisor.processes.keeper.preload import preload
from supervisor.processes.keeper.stacks import StackReader
from supervisor.processes.linux import host_limits, process_tags
from supervisor.processes.linux.syscalls import become_subreaper, start_clean
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import (
    LEASE_ENDED,
    KeeperHello,
    TaskRequest,
    TaskResult,
    TaskStarted,
    WarmChildEnded,
)
from supervisor.processes.recovery import pid_records
from supervisor.processes.versions import import_guard, stale_bytecode

# How long a warm child waits for its next task, and how long a template does.
WARM_FOR, TEMPLATE_FOR = 5.0, 60.0


class Keeper:
    """Runs the supervisor's requests one at a time, and answers each with one `TaskResult`.

    It has one thread and never blocks on the supervisor or the child, so a deadline holds while
    either is frozen. It sends a result only once the tree is empty and the temp folder has gone,
    unless the result says that the child stays warm. If the supervisor dies, it empties the tree
    and exits.
    """

    def __init__(self, events: KeeperEvents, hello: KeeperHello) -> None:
        self.events = events
        self.token = hello.token
        self.census = Census(events.channel, hello.record_path)
        self.stacks = StackReader()
        self.child: ChildHandle | None = None

    def serve(self) -> None:
        while request := self.next_request():
            if preload(request.preload):
                self.events.catch_signals()  # An import may have replaced our handlers.
            if import_guard.refusal():
                break  # The supervisor finds the upgrade, and gives the task that as its result.
            self.events.channel.send(self.run_task(request))
        self.empty_tree()

    def next_request(self) -> TaskRequest | None:
        """Wait for a request, and end a warm child whose time is up. None means exit."""
        events, is_template = self.events, self.child and self.child.request.template
        warm_until = uptime() + (TEMPLATE_FOR if is_template else WARM_FOR)
        while not events.exiting:
            if self.child and (
                not self.child.takes_more_tasks()
                or events.stop_requested
                or events.evict_requested
                or uptime() >= min(warm_until, events.lease)
            ):
                self.end_warm_child(self.child)
            elif events.requests:
                return events.requests.popleft()
            else:
                events.wait(self.child, min(warm_until, events.lease) if self.child else None)
        return None

    def end_warm_child(self, child: ChildHandle) -> None:
        """Run its clean-up, if it has one, as a last task. Then empty its tree."""
        result, may_work = None, not self.events.stop_requested and uptime() < self.events.lease
        if may_work and (request := clean_up.request_for(child)):
            child.reuse_for(request, uptime())
            result = self.watch(child)
        self.empty_tree(result)
        if result:
            clean_up.log(result, child, self.stacks.take(), self.events.channel)
        self.events.channel.send(WarmChildEnded())

    def run_task(self, request: TaskRequest) -> TaskResult:
        refused_forks, began = host_limits.refused_forks(), uptime()
        if began >= self.events.lease:
            return LEASE_ENDED._replace(started=False)
        # Sent before the fork: if we die just after it, the task must not pass for never started.
        self.events.channel.send(TaskStarted(began))
        try:
            child = self.start_child(request, began)
        except OSError as error:
            detail = f"cannot start a child: {error}"
            return TaskResult("host_error", detail, started=False, retry=is_shortage(error))

        result = self.watch(child)
        result = result._replace(step=result.step or child.steps.innermost.name)
        failed = result.kind in ("raised", "timed_out") or result.exit_code
        if failed and host_limits.ran_short(refused_forks):
            result = _as_host_error(result)
        warm = request.keeps_child and self.stays_warm(child, result)
        if warm:
            child.read_output()
        orphans = 0 if warm else self.empty_tree(result)

        child.output.finish()
        stack = self.stacks.take()
        return result._replace(
            seconds=uptime() - began,
            stack=result.stack or stack,
            orphans=orphans,
            warm=warm,
        )

    def stays_warm(self, child: ChildHandle, result: TaskResult) -> bool:
        """Whether the child lives on, for another task or for its clean-up."""
        if result.kind not in ("returned", "raised") or not child.waits_for_a_task():
            return False
        has_more_to_do = child.takes_more_tasks() or result.clean_up > 0
        return has_more_to_do and (child.request.template or self.census.may_stay_warm(child))

    def start_child(self, request: TaskRequest, began: float) -> ChildHandle:
        """Give the request to the warm child, or else fork a new one."""
        if self.child:
            self.child.wake()
            self.child.reuse_for(request, began)
        else:
            fds = [*self.events.descriptors(), self.stacks.fd]
            self.child = ChildHandle(request, began, self.events.channel, self.token, fds)
        return self.child

    def watch(self, child: ChildHandle) -> TaskResult:
        """Wait for whatever ends the task first. This is where every deadline is enforced."""
        events, census_at = self.events, child.steps.whole.at + FIRST_CENSUS
        tidy_by = math.inf  # for a template, once its fork has sent the result
        while True:
            events.wait(child, min(child.steps.deadline(), events.lease, census_at, tidy_by))
            now = uptime()
            if child.result:
                # The result stands even if the template is frozen. That one then does not stay.
                if child.has_finished() or now >= min(tidy_by, child.steps.deadline()):
                    return child.result
                tidy_by = min(tidy_by, now + child.request.grace)
            if child.exit_code is not None:
                child.read_reports()  # Its result may still be in the pipe.
                return child.result or TaskResult("exited", exit_code=child.exit_code)
            if now >= child.steps.deadline():
                return child.steps.timed_out()
            if now >= events.lease:
                return child.result or LEASE_ENDED
            if events.stop_requested or events.exiting:
                return child.result or TaskResult("stopped")
            if now >= census_at:
                if excess := self.census.take(child):
                    return excess
                census_at = uptime() + CENSUS_INTERVAL

    def empty_tree(self, reason: TaskResult | None = None) -> int:
        """Kill the child and all its descendants, if there is a child. Returns the orphans."""
        if self.child is None:
            return 0
        orphans = kill.empty_tree(self.child, self.events, self.stacks, reason)
        self.child = None
        self.census.reset()
        return orphans


def _as_host_error(result: TaskResult) -> TaskResult:
    """Blame a failure on the host, which refused a fork or a thread while the task ran.

    Short of threads, Chromium hangs or crashes just as it does on a bad site.
    """
    symptoms = {
        "timed_out": f'step "{result.step}" timed out',
        "exited": f"exit {result.exit_code}",
    }
    symptom = symptoms.get(result.kind, result.detail)
    detail = f"the host ran out of processes or threads ({symptom})"
    return result._replace(kind="host_error", detail=detail, retry=result.kind != "timed_out")


def main(fd: int) -> None:
    start_clean()
    become_subreaper()
    # If we are frozen when the supervisor dies, the kernel sends SIGHUP and then SIGCONT.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    channel = Channel(fd)
    hello, early_messages = channel.receive_hello()
    if not isinstance(hello, KeeperHello):
        return
    import_guard.install(hello.checksums)
    if not import_guard.loaded_modules_match():
        return
    stale_bytecode.install()
    process_tags.tag_descendants(hello.token)
    rehearse()
    gc.freeze()
    with contextlib.suppress(ProcessLookupError):  # The supervisor may be gone already.
        Keeper(KeeperEvents(channel, hello.supervisor, early_messages), hello).serve()
        if hello.record_path:
            pid_records.forget(hello.record_path)
