"""The operations on jobs and runs: run, start, cancel, pause and resume.

Each is carried out by the supervisor of the `state_dir`, since only an owner may write a run (G4).
Nothing here prints or knows of click, so the commands and any other front end share it.
"""

import contextlib
import dataclasses
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from supervisor.clocks.durations import roughly
from supervisor.clocks.limits import ANSWER_LIMIT, SILENCE_LIMIT
from supervisor.config.file import Config
from supervisor.errors import InputError, NoSupervisor, StepclockError, Unconfirmed
from supervisor.records import RunSummary, RunWithItems, to_json
from supervisor.runs.params import check_params, params_of
from supervisor.service import state_dir
from supervisor.service.control import client
from supervisor.service.control.protocol import (
    LARGEST_REQUEST,
    ControlRequest,
    ErrorReply,
    LineReply,
    ProgressReply,
    Reply,
    ResultReply,
    RunResult,
    Verbosity,
    fingerprint,
)
from supervisor.service.monitoring.health import LOOP_LIMIT, HealthLevel

if TYPE_CHECKING:
    from supervisor.runs.job import Job

T = TypeVar("T")
RunListener = Callable[[LineReply | ProgressReply], None]
Display = Callable[[], AbstractContextManager[RunListener]]


def _no_display() -> AbstractContextManager[RunListener]:
    return contextlib.nullcontext(lambda reply: None)


@dataclasses.dataclass(frozen=True)
class Operations:
    """Asks the supervisor of `config` to act, in the name of the user `by`.

    Each operation raises InputError if the request is at fault, and StepclockError if it could not
    be carried out. With `foreground`, for a command on its main thread, Ctrl-C cancels a run, and
    if no supervisor is up, this process becomes one. It may then have to stay for other commands'
    runs, so each operation passes its result to `then` as soon as it is known. Without
    `foreground`, a host that has no supervisor asks another host's, through PostgreSQL.
    """

    config: Config
    by: str = ""
    foreground: bool = False
    silence_limit: float = SILENCE_LIMIT  # for a supervisor that has taken the request
    patience: float | None = None  # for each of its writes; by default, the user's clocks

    def run(
        self,
        job: str,
        options: Mapping[str, Any],
        then: Callable[[RunWithItems], T],
        *,
        with_items: bool = False,
        verbosity: Verbosity = Verbosity.LINES,
        display: Display = _no_display,
    ) -> T:
        """Run `job` to its end. The listener that `display` gives gets its lines and progress."""
        self._check(job, options)

        def finish(value: object) -> T:
            result = msgspec.convert(value, RunResult)
            if result.unknown_item:
                raise InputError(result.run.reason)
            return then(result.run)

        request = ControlRequest(
            "run",
            job,
            options=dict(options),
            fingerprint=fingerprint(self.config, job),
            with_items=with_items,
            verbosity=verbosity,
        )
        return self._ask(request, finish, display)

    def start(self, job: str, options: Mapping[str, Any], *, display: Display = _no_display) -> int:
        """Have the running supervisor start `job`. Returns the run's id, once its row exists."""
        self._check(job, options)
        if self.foreground and state_dir.silent_for(self.config.state_dir) is None:
            raise StepclockError(
                "no supervisor is running that could see the run to its end; "
                "start `stepclock serve`, or leave out --no-wait"
            )
        request = ControlRequest(
            "start", job, options=dict(options), fingerprint=fingerprint(self.config, job)
        )
        in_background = dataclasses.replace(self, foreground=False)
        return in_background._ask(request, lambda value: msgspec.convert(value, int), display)

    def dry_run(self, job: str, options: Mapping[str, Any]) -> str:
        """What a run would do. No supervisor is asked."""
        self._check(job, options)
        return self._load_job(job).dry_run(options)

    def cancel(self, run: int, then: Callable[[RunSummary], T]) -> T:
        """Stop a run. One on another host is still `running` when `then` gets it."""
        request = ControlRequest("cancel", run=run, by=self.by)
        return self._ask(request, lambda value: then(msgspec.convert(value, RunSummary)))

    def set_paused(self, job: str, paused: bool, then: Callable[[], T]) -> T:
        """Pause a job's schedule, or resume it. A live run goes on."""
        self.config.require_job(job)
        request = ControlRequest("pause" if paused else "resume", job, by=self.by)
        return self._ask(request, lambda _: then())

    def _check(self, name: str, options: Mapping[str, Any]) -> None:
        """Raise InputError unless there is such a job, and its kind takes all of `options`."""
        self.config.require_job(name)
        check_params(params_of(options))
        if not (flags := options.keys() - {"params"}):
            return
        job = self._load_job(name)
        accepted = {option.name for option in job.options}
        accepted |= {"only", "failed"} if job.selectable else set()
        if unknown := flags - accepted:
            raise InputError(f"a {job.settings.kind} job has no --{min(unknown).replace('_', '-')}")

    def _load_job(self, name: str) -> "Job[Any]":
        from supervisor.runs.kinds import load_job  # Importing a kind is slow.

        return load_job(self.config, name)

    def _ask(
        self, request: ControlRequest, then: Callable[[object], T], display: Display = _no_display
    ) -> T:
        folder = self.config.state_dir
        request = msgspec.structs.replace(request, patience=self.patience)

        def follow(replies: Iterator[Reply]) -> T:
            with display() as listener:
                value = self._result_of(replies, listener)
            return then(value)

        if len(to_json(request)) > LARGEST_REQUEST - 100:
            raise InputError(f"the arguments may take {LARGEST_REQUEST >> 10} KiB at most")
        if not self.foreground:
            if (silence := state_dir.silent_for(folder)) is None:
                return follow(iter([self._ask_another_host(request)]))
            if silence > LOOP_LIMIT:
                raise self._no_answer(roughly(silence))
        deadline = time.monotonic() + ANSWER_LIMIT
        while time.monotonic() < deadline:
            if self.foreground and (lock := state_dir.try_lock(folder, service=False)):
                from supervisor.service.daemon.foreground import supervise_one_request

                return supervise_one_request(self.config, lock, request, follow)
            with contextlib.suppress(client.NoAnswer), socket.socket(socket.AF_UNIX) as connection:
                if self.foreground:
                    client.cancel_on_interrupt(connection)
                return follow(
                    client.send_request(connection, folder, request, deadline, self.silence_limit)
                )
            time.sleep(0.05)
        raise self._no_answer(f"{ANSWER_LIMIT:g} s")

    def _no_answer(self, length: str) -> NoSupervisor:
        return NoSupervisor(
            f"{state_dir.describe_holder(self.config.state_dir)} gave no answer in {length}, "
            "so nothing was done; see `stepclock status`"
        )

    def _ask_another_host(self, request: ControlRequest) -> Reply:
        from supervisor.service.control.remote import send_through_database
        from supervisor.service.monitoring.status import read_status

        status = read_status(self.config)
        # If the database was too slow for `status`, the request itself may still get through.
        if status.verdict is not HealthLevel.UNKNOWN and not any(
            host.service for host in status.hosts
        ):
            raise NoSupervisor(
                "no supervisor is running, so nothing was done; start `stepclock serve`"
            )
        return send_through_database(self.config, request)

    def _result_of(self, replies: Iterator[Reply], listener: RunListener) -> object:
        for reply in replies:
            if isinstance(reply, ResultReply):
                return reply.value
            if isinstance(reply, ErrorReply):
                raise reply.as_error()
            if isinstance(reply, LineReply | ProgressReply):
                listener(reply)
        raise Unconfirmed(
            f"{state_dir.describe_holder(self.config.state_dir)} has died or stopped answering "
            "since it took the request; see `stepclock status`"
        )
