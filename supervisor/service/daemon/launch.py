"""Runs a `Daemon` in this process. `serve` is the service."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any

from supervisor.clocks import event_loop
from supervisor.clocks.limits import ANSWER_LIMIT
from supervisor.config.file import Config
from supervisor.errors import HostError, StepclockError
from supervisor.runs.job import Job
from supervisor.runs.kinds import load_jobs
from supervisor.service import state_dir
from supervisor.service.daemon.daemon import Daemon
from supervisor.service.monitoring import logs


def serve(config: Config) -> None:
    jobs = load_jobs(config)  # A bad file is refused before anything is made.
    deadline = time.monotonic() + ANSWER_LIMIT
    while not (lock := state_dir.try_lock(config.state_dir, service=True)):
        if time.monotonic() > deadline:
            raise StepclockError(
                f"{state_dir.describe_holder(config.state_dir)} is running already"
            )
        time.sleep(0.1)
    with contextlib.closing(lock), contextlib.closing(logs.ConsoleSink()) as console:
        run_daemon(config, jobs, lock, console=console)


def run_daemon(
    config: Config,
    jobs: dict[str, Job[Any]],
    lock: state_dir.StateDirLock,
    *,
    console: logs.ConsoleSink | None = None,
    command: Callable[[Daemon], Awaitable[None]] | None = None,
) -> None:
    """Be the service or, with `command`, a supervisor for as long as that takes."""

    async def main() -> None:
        daemon = Daemon(config, jobs, lock, is_service=command is None, console=console)
        await daemon.run((lambda: command(daemon)) if command else None)

    try:
        logs.open_sinks(config, console)
        event_loop.run(main())
    except OSError as error:
        raise HostError(f"cannot start in {lock.folder}: {error}") from error
