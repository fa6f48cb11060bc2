"""The last task of a warm child that has asked for one with `at_warm_end`."""

import pickle

from supervisor.clocks.durations import format_duration
from supervisor.processes.keeper.child_handle import ChildHandle
from supervisor.processes.protocol.channel import Channel
from supervisor.processes.protocol.messages import LogLine, TaskRequest, TaskResult

_CALL = pickle.dumps(("supervisor.processes.child.reporting:clean_up", (), {}))


def request_for(child: ChildHandle) -> TaskRequest | None:
    """None if the child has no clean-up, or is in no state to run it."""
    timeout = child.result.clean_up if child.result else 0
    if not timeout or child.request.template or not child.waits_for_a_task():
        return None
    return child.request._replace(call=_CALL, name="clean-up", timeout=timeout, run_deadline=None)


def log(result: TaskResult, child: ChildHandle, stack: str, supervisor: Channel) -> None:
    """No item is left to take its result, so a failure goes to the run's log."""
    child.output.finish()
    if result.kind == "returned":
        return
    why = {
        "timed_out": f'step "{result.step}" timed out after {format_duration(result.limit)}',
        "exited": f"the child ended with status {result.exit_code}",
        "stopped": "it was stopped",
    }.get(result.kind, result.detail)
    for line in [f"a child's clean-up failed: {why}", *(result.stack or stack).splitlines()]:
        supervisor.queue(LogLine("WARNING", line))
