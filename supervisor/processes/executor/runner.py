"""`TaskRunner`: `run_task` for a caller that has several tasks, or may give up on one."""

from concurrent.futures import Future
from typing import Any

from supervisor.clocks.limits import DEFAULT_GRACE
from supervisor.processes.executor.client import ExecutorClient
from supervisor.processes.protocol.task import Need, Task, request_for
from supervisor.weight import Weight


class TaskRunner:
    """Runs up to `at_once` tasks of the given `need`, each in a fresh child, with no database."""

    def __init__(self, at_once: int, need: Need) -> None:
        processes, threads = need.processes + 1, need.threads + 1  # with a template
        self._client = ExecutorClient(
            Weight(at_once, at_once, at_once * processes, at_once * threads)
        )

    def submit(self, task: Task) -> Future[Any]:
        future: Future[Any] = Future()
        self._client.submit(future, request_for(task, DEFAULT_GRACE)._replace(reuse=1))
        return future

    def close(self) -> None:
        """Kill the tasks that have not ended, and wait until nothing of them is left."""
        self._client.close(wait=True, abort=True)
