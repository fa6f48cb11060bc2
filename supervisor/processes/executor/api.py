"""The public `Executor` and `run_task`: hard deadlines for any program, with no database."""

import concurrent.futures
import functools
import math
import os
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from types import TracebackType
from typing import Any, ParamSpec, TypeVar, overload

import cloudpickle

from supervisor.clocks.limits import DEFAULT_GRACE
from supervisor.errors import OverLimit
from supervisor.processes.executor.client import ExecutorClient
from supervisor.processes.protocol.messages import LARGEST_RESULT, TaskRequest
from supervisor.processes.protocol.task import Task, request_for
from supervisor.processes.versions.origins import OWN_PACKAGES, is_trusted
from supervisor.weight import Weight

P = ParamSpec("P")
T = TypeVar("T")


class _KilledOnCancel(Future[Any]):
    """Its `cancel` also kills a call that has started, and still returns False for one."""

    client: ExecutorClient | None = None

    def cancel(self) -> bool:
        cancelled = super().cancel()
        if not cancelled and self.client:
            self.client.kill(self)
        return cancelled


class Executor(concurrent.futures.Executor):
    """Runs each call in a fresh child, and kills its whole tree after `timeout` seconds.

    A future ends with the call's value, its own exception, `StepTimeout`, `ChildCrashed`,
    `OverLimit` or `HostError`. By then, nothing that the call started is left. `processes`,
    `threads` and `memory` (bytes) are each call's allowance. With `kill_on_cancel`, a future's
    `cancel`, which asyncio calls when it gives up on one, also does what `kill` does.
    """

    def __init__(
        self,
        max_workers: int | None = None,
        timeout: float = 300.0,
        *,
        grace: float = DEFAULT_GRACE,
        processes: int = 64,
        threads: int = 512,
        memory: int | None = None,
        kill_on_cancel: bool = False,
    ) -> None:
        workers = (os.cpu_count() or 1) if max_workers is None else max_workers
        numbers = {"max_workers": workers, "timeout": timeout, "grace": grace}
        numbers |= {"processes": processes, "threads": threads, "memory": memory or 1}
        for name, value in numbers.items():
            if not isinstance(value, int | float) or not 0 < value < math.inf:
                raise ValueError(f"{name} must be a positive number, not {value!r}")
        if memory and memory < 1 << 20:
            raise ValueError(f"memory is in bytes, and no child fits in {memory}")
        # Each worker has room for a call's allowance, and for a template.
        self._limits = Weight(workers, workers, workers * (processes + 1), workers * (threads + 1))
        self._request = TaskRequest(
            b"", "", timeout, grace, processes, threads, memory, from_executor=True, capture=False
        )
        self._future_type = _KilledOnCancel if kill_on_cancel else Future
        self._lock = threading.Lock()
        self._client: ExecutorClient | None = None
        self._shut_down = False

    @overload
    def submit(
        self, fn: Callable[P, Coroutine[Any, Any, T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]: ...

    @overload
    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]: ...

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Call `fn` in a child. If that gives a coroutine, the child runs it to its end."""
        future: Future[Any] = self._future_type()
        self._refuse_if_shut_down()
        try:
            call = cloudpickle.dumps((fn, args, kwargs))
            if len(call) > LARGEST_RESULT:
                raise OverLimit(f"a call's arguments may take {LARGEST_RESULT >> 20} MiB at most")
        except Exception as error:
            future.set_exception(error)
            return future
        name, module = getattr(fn, "__name__", "call"), _own_module_of(fn)
        request = self._request._replace(call=call, name=name, preload=module, template=not module)
        with self._lock:
            self._refuse_if_shut_down()
            # Started at first use, and again in a fork: a prefork server makes us before it forks.
            if self._client is None or self._client.pid != os.getpid():
                self._client = ExecutorClient(self._limits)
                weakref.finalize(self, self._client.close, wait=False).atexit = False
            if isinstance(future, _KilledOnCancel):
                future.client = self._client
            self._client.submit(future, request)
        return future

    def kill(self, future: Future[Any]) -> bool:
        """Give up on a call, whether it waits or runs. Returns False if it had ended already.

        This does not wait. Once the call's tree is empty, the future ends with `CancelledError`,
        or with the call's own result if that came first.
        """
        if future.done():
            return False
        return Future.cancel(future) or bool(self._client and self._client.kill(future))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._shut_down = True
        if self._client:
            self._client.close(wait=wait, cancel=cancel_futures)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # Ctrl-C does not reach the children, so it is passed on here.
        if self._client and isinstance(error, KeyboardInterrupt):
            self._client.close(wait=False, abort=True)
        self.shutdown()

    def _refuse_if_shut_down(self) -> None:
        if self._shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")


def _own_module_of(function: object) -> str | None:
    """The function's module, if it is stepclock's. In a keeper, its import outlasts a timeout.

    A template serves all others: it copies fewer pages at each fork than a keeper does.
    """
    while isinstance(function, functools.partial):
        function = function.func
    module = getattr(function, "__module__", None)
    is_own = isinstance(module, str) and module.partition(".")[0] in OWN_PACKAGES
    return module if module and is_own and is_trusted(module) else None


def run_task(task: Task) -> Any:
    """Run one task in a contained child, and wait for its value."""
    future: Future[Any] = Future()
    client = ExecutorClient(Weight(1, 1, task.need.processes, task.need.threads))
    try:
        client.submit(future, request_for(task, DEFAULT_GRACE)._replace(reuse=1, template=False))
        return future.result()
    finally:
        client.close(wait=True, abort=True)
