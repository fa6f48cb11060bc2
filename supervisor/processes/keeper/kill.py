"""Empties a child's tree: SIGTERM, the grace, and SIGKILL until no process is left (G2).

The keeper is a subreaper, so a process whose parent dies becomes the keeper's own child. No
descendant can leave, whatever session or process group it joins, and the tree is empty exactly
when `waitpid` says ECHILD. That is the test in `ChildHandle.reap`, and the only one trusted here.
"""

import os

from supervisor.clocks.boottime import uptime
from supervisor.clocks.limits import ABANDON_AFTER
from supervisor.processes.keeper.child_handle import ChildHandle
from supervisor.processes.keeper.events import KeeperEvents
from supervisor.processes.keeper.stacks import StackReader
from supervisor.processes.linux import tmpdir, tree
from supervisor.processes.protocol.messages import KillBegan, RemovingFiles, TaskResult


def empty_tree(
    child: ChildHandle, events: KeeperEvents, stacks: StackReader, reason: TaskResult | None
) -> int:
    """End every descendant of this keeper, and remove the child's temp folder.

    `reason` is the task's result so far, or None for a warm child. Returns how many processes
    other than the child were signalled. While a process outlives SIGKILL, this does not return:
    the supervisor's watchdog takes over, and reports it.
    """
    grace = child.request.grace
    kill_at = uptime() + grace
    signalled: set[int] = set()
    not_orphans = {child.pid, child.fork}

    # 1. A child that has sent its last result is about to exit. Most trees end here, unwalked.
    while child.is_exiting() and uptime() < kill_at:
        events.wait(child, kill_at)

    # 2. Take a stalled child's stack, and tell the supervisor why the kill begins.
    if reason and child.reap():
        if child.is_running_python():
            reason = reason._replace(stack=stacks.request(child, within=grace / 2))
        events.channel.send(KillBegan(reason))

    # 3. SIGTERM, only once: what a handler starts in order to clean up has the rest of the grace.
    if child.reap():
        signalled |= tree.terminate(tree.descendants(os.getpid()))
    while child.reap() and uptime() < kill_at:
        events.wait(child, kill_at)

    # 4. SIGKILL, again and again: a walk misses what is forked while it goes on.
    while child.reap():
        signalled |= tree.kill(tree.descendants(os.getpid()))
        if events.exiting and uptime() > kill_at + ABANDON_AFTER:
            raise SystemExit(1)  # Our pid record stays, for the next start's sweep.
        events.wait(child, uptime() + tree.KILL_INTERVAL)

    # 5. The temp folder goes last, as only now can nothing fill it again.
    child.close()
    for _ in tmpdir.remove_in_slices(child.tmpdir):
        events.channel.send(RemovingFiles())
    return len(signalled - not_orphans)
