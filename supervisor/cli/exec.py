"""`exec`: one command under a hard clock, with nothing left behind."""

import asyncio
import os
import signal

import click

from supervisor.clocks import event_loop
from supervisor.clocks.durations import parse_duration
from supervisor.clocks.limits import DEFAULT_GRACE
from supervisor.errors import StepTimeout
from supervisor.processes.pool.observer import TaskObserver
from supervisor.processes.pool.pool import Pool
from supervisor.processes.protocol.messages import TaskRequest, TaskResult
from supervisor.processes.protocol.task import PROGRAM, Need, Task, request_for, unpack
from supervisor.processes.versions.installed import CodeVersion
from supervisor.text import printable
from supervisor.weight import Weight

# As in coreutils' `timeout`.
TIMED_OUT, CANNOT_RUN, NOT_FOUND, BY_SIGNAL = 124, 126, 127, 128
ALLOWANCE = Need(processes=4096, threads=32768, memory=None)


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.option("--timeout", required=True, type=parse_duration, metavar="TIME", help="Such as 5s.")
@click.option(
    "--grace",
    default=DEFAULT_GRACE,
    type=parse_duration,
    metavar="TIME",
    help="From SIGTERM to SIGKILL: 0.25s.",
)
@click.argument("command", nargs=-1, required=True)
def exec_command(timeout: float, grace: float, command: tuple[str, ...]) -> int:
    """Run COMMAND, and end all that it started when it ends or its time is up.

    Exits as COMMAND does, or with 124 on a timeout, 125 on an error of its own, 126 if COMMAND
    cannot be run and 127 if it is not found.
    """
    args = (list(command), None, dict[str, str]())
    name = os.path.basename(command[0])
    task = Task(
        target=PROGRAM, args=args, name=name, timeout=timeout, need=ALLOWANCE, repeatable=False
    )
    # In our process group, the command can read the terminal.
    request = request_for(task, grace)._replace(capture=False, process_group=os.getpgrp() or None)
    result = event_loop.run(_run(request))
    if isinstance(result, int):
        return BY_SIGNAL + result
    try:
        code: int = unpack(result, execs=True)
    except StepTimeout as error:
        return _complain(str(error), TIMED_OUT)
    except (OSError, ValueError) as error:
        missing = isinstance(error, FileNotFoundError | ValueError)
        why = getattr(error, "strerror", error)
        return _complain(f'cannot run "{command[0]}": {why}', NOT_FOUND if missing else CANNOT_RUN)
    return code if code >= 0 else BY_SIGNAL - code


async def _run(request: TaskRequest) -> TaskResult | int:
    """Returns the command's result, or the number of the signal that interrupted us."""
    limits = Weight(1, 1, request.processes, request.threads)
    # Its one keeper starts at once and loads no task code, so no module needs guarding.
    pool = Pool(limits, version=CodeVersion({}, {}), share_streams=True)
    call = asyncio.create_task(pool.call(request, None, TaskObserver()))
    signals: list[int] = []

    def interrupt(number: int) -> None:
        signals.append(number)
        call.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
    await asyncio.wait([call])
    await pool.close()
    return signals[0] if call.cancelled() else call.result()


def _complain(message: str, status: int) -> int:
    click.echo(f"stepclock: {printable(message)}", err=True)
    return status
