"""`status`: health, live work, and each job's last and next run."""

import contextlib
import time
from collections.abc import Iterator
from datetime import datetime

import click

from supervisor.cli.common import json_option, pass_lenient_config
from supervisor.cli.output import coloured, print_json, table_lines
from supervisor.cli.progress import describe_progress
from supervisor.cli.workers import describe_caps, worker_lines
from supervisor.clocks.durations import roughly
from supervisor.config.file import Config
from supervisor.outcomes import describe_counts
from supervisor.service.monitoring.snapshot import JobOverview
from supervisor.service.monitoring.status import LiveRunStatus, Status, read_status
from supervisor.text import printable

MOST_ITEMS = 12


@click.command("status")
@click.option("--watch", is_flag=True, help="Show it afresh every second.")
@json_option
@pass_lenient_config
def status_command(config: Config, watch: bool, as_json: bool) -> int:
    """Show health, live work, and last and next runs.

    Exits with 0 if healthy, 1 if degraded, 2 if stalled or down, and 3 if that cannot be told.
    """
    if watch and as_json:
        raise click.UsageError("--json prints one value, so it does not go with --watch")
    status = read_status(config)
    if as_json:
        print_json(status)
    elif watch:
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                click.clear()
                click.echo("\n".join(screen(status, time.time())))
                time.sleep(1)
                status = read_status(config)
    else:
        click.echo("\n".join(screen(status, time.time())))
    return status.verdict.exit_status


def screen(status: Status, now: float) -> Iterator[str]:
    pid = f" (pid {status.pid})" if status.pid else ""
    yield f"stepclock is {coloured(status.verdict)}{pid}"
    yield from (f"  - {printable(reason)}" for reason in status.reasons)
    yield from (f"  note: {printable(note)}" for note in status.notes)
    yield ""
    if status.jobs:
        headers = ("JOB", "SCHEDULE", "LAST RUN", "RESULT", "ITEMS", "LAST SUCCESS", "NEXT RUN")
        yield from table_lines(headers, (_job_row(job, now) for job in status.jobs))
    else:
        yield "There are no jobs."
    for run in status.live:
        yield from _live_lines(run, name_host=len(status.hosts) > 1)
    if len(status.hosts) > 1 or (status.hosts and not status.pid):
        yield ""
        rows = [(h.host, h.pid, h.verdict, describe_caps(h.caps)) for h in status.hosts]
        yield from table_lines(("HOST", "PID", "HEALTH", "IN USE"), rows)
    if status.cluster:
        yield ""
        yield from worker_lines(status.cluster)
    if status.caps:
        yield ""
        whose = "on the supervisor's host: " if status.cluster else ""
        yield f"{whose}{describe_caps(status.caps)}; {status.orphans} orphans reaped"


def _job_row(job: JobOverview, now: float) -> tuple[object, ...]:
    last = job.last
    result = ("-", "-", "-")
    if last and last.ended_at:
        when = f"#{last.id}, {_when(last.ended_at, now)}"
        result = (when, last.status, describe_counts(last.counts))
    success = _when(job.last_success, now) if job.last_success else "never"
    return job.name, job.schedule or "-", *result, success, _coming(job, now)


def _coming(job: JobOverview, now: float) -> str:
    words = [f"running #{job.running}"] if job.running else []
    if job.paused:
        words.append("paused")
    if not words and job.next_run:
        words.append(_when(job.next_run, now))
    if job.runs_owed:
        words.append(f"{job.runs_owed} owed")
    elif job.after and not (job.running or job.paused):
        words.append(f"when {' or '.join(job.after)} succeeds")
    return ", ".join(words) or "-"


def _when(instant: str, now: float) -> str:
    ahead = datetime.fromisoformat(instant).timestamp() - now
    return f"in {roughly(ahead)}" if ahead > 0 else f"{roughly(-ahead)} ago"


def _left(seconds: float | None) -> str:
    if seconds is None:
        return "no clock"
    return f"{roughly(seconds)} left" if seconds >= 0 else f"{roughly(-seconds)} past its clock"


def _live_lines(run: LiveRunStatus, *, name_host: bool) -> Iterator[str]:
    where = f" on {run.host}" if name_host else ""
    waiting = f", {run.waiting} waiting for a slot" if run.waiting else ""
    yield ""
    yield printable(
        f"run {run.id} of {run.job}{where}: {describe_progress(run)}{waiting}; "
        f"{roughly(run.seconds)} in, {_left(run.seconds_left)}"
    )
    items = sorted(run.items, key=lambda item: -item.seconds)
    rows = [(i.name, i.step, roughly(i.seconds), _left(i.seconds_left), i.worker) for i in items]
    if rows:
        worker = "WORKER" if any(item.worker for item in items) else ""
        lines = table_lines(("ITEM", "STEP", "FOR", "CLOCK", worker), rows[:MOST_ITEMS])
        yield from (f"  {line}" for line in lines)
    if len(rows) > MOST_ITEMS:
        yield f"  and {len(rows) - MOST_ITEMS} more"
