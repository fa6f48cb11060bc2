"""`runs`, `show` and `logs`: what has happened."""

import math
import shutil
import sys
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, takewhile

import click

from supervisor.cli.common import json_option, pass_lenient_config
from supervisor.cli.output import print_json_list, print_json_with_items, print_table
from supervisor.cli.run import NUMBER, result_line
from supervisor.cli.run_reading import Sample, all_with_steps, read_sample
from supervisor.cli.timeline import draw, stack_lines
from supervisor.clocks.durations import roughly
from supervisor.config.file import Config
from supervisor.errors import InputError
from supervisor.outcomes import describe_counts
from supervisor.records import RunSummary, RunWithSteps, extend
from supervisor.service.monitoring import logs
from supervisor.store.connect import connect
from supervisor.store.queries import history, run_items
from supervisor.text import printable

RUNS_SHOWN, LINES_SHOWN = 20, 200
RUNS_IN_A_PAGE = 2000


@click.command("runs")
@click.option("--job", help="Only this job's.")
@click.option("-n", "--limit", type=NUMBER, metavar="N", help="Else 20, or all with --json.")
@json_option
@pass_lenient_config
def runs_command(config: Config, job: str | None, limit: int | None, as_json: bool) -> None:
    """List runs, newest first."""
    runs = _read_runs(config, job, limit or (None if as_json else RUNS_SHOWN))
    first = list(islice(runs, 1))
    if job is not None and not first:
        config.require_job(job)
    if as_json:
        print_json_list(chain(first, runs))
    elif not first:
        click.echo("There are no runs yet.")
    else:
        headers = ("RUN", "JOB", "STATUS", "STARTED", "TOOK", "ITEMS", "REASON")
        print_table(headers, map(_row, chain(first, runs)))


def _read_runs(config: Config, job: str | None, limit: int | None) -> Iterator[RunSummary]:
    """Runs, newest first. Each page is its own transaction, so a slow reader holds none open."""
    left, before = math.inf if limit is None else limit, None
    while left > 0:
        with connect(config) as connection:
            page = history.list_runs(connection, job, int(min(left, RUNS_IN_A_PAGE)), before)
        yield from page
        if len(page) < RUNS_IN_A_PAGE:
            return
        left, before = left - len(page), page[-1].id


def _row(run: RunSummary) -> tuple[object, ...]:
    counts = describe_counts(run.counts, run.status)
    took = None if run.seconds is None else roughly(run.seconds)
    return run.id, run.job, run.status, run.started_at, took, counts, run.reason_beyond_counts()


@click.command("show")
@click.argument("run", type=NUMBER)
@click.option("--all", "everything", is_flag=True, help="Every item, not just the notable ones.")
@json_option
@pass_lenient_config
def show_command(config: Config, run: int, everything: bool, as_json: bool) -> None:
    """Draw the timeline of RUN, with the stack of whatever was killed."""
    with connect(config) as connection:
        found = history.summary(connection, run)
        clock = run_items.run_clock(connection, run, time.time())
        sample = None if as_json or everything else read_sample(connection, clock)
    if as_json:
        whole = extend(found, RunWithSteps, items=[], stack=clock.stack)
        print_json_with_items(whole, all_with_steps(config, clock))
        return
    sample = sample or Sample(list(all_with_steps(config, clock)), Counter())
    click.echo(result_line(found))
    click.echo(printable(f"started {found.started_at} by pid {found.pid} on {found.host}"))
    width = shutil.get_terminal_size((100, 24)).columns
    click.echo("\n".join(draw(sample, width, everything=everything)))
    for line in stack_lines(clock.stack or "", everything=everything):
        click.echo(line)


@click.command("logs")
@click.option("--run", type=NUMBER, metavar="RUN", help="Only this run's lines, and all of them.")
@click.option("--job", help="Only this job's lines.")
@click.option("-n", "--lines", type=click.IntRange(0, 10**9), metavar="N", help="The last N: 200.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing lines as they come.")
@pass_lenient_config
def logs_command(
    config: Config, run: int | None, job: str | None, lines: int | None, follow: bool
) -> None:
    """Print the log, rotated and compressed files included."""
    if not follow and not config.log_dir.exists():
        raise InputError(f"there is no log yet in {config.log_dir}")
    wanted = partial(logs.concerns, job=job, run=run)
    most = LINES_SHOWN if lines is None and not run else lines
    rotated = logs.files_newest_first(config.log_dir)
    current = logs.read_current(config.log_dir, follow=follow)
    so_far = (line for line in takewhile(bool, current) if line and wanted(line))
    found = deque(so_far, maxlen=most)
    for path in rotated:
        room = None if most is None else most - len(found)
        if room == 0:
            break
        found.extendleft(reversed(deque(filter(wanted, logs.read_rotated(path)), maxlen=room)))
    if job is not None and not found:
        config.require_job(job)
    if run and most != 0 and not (found or follow):
        where = "`stepclock runs` lists the runs"
        if config.shared:
            where = f"each host keeps its own, and `stepclock show {run}` names the run's"
        raise InputError(f"the log has no line of run {run}; {where}")
    _print(found)
    for line in current:
        _print([line] if line and wanted(line) else [])


def _print(lines: Iterable[str]) -> None:
    sys.stdout.writelines(printable(line.removesuffix("\n")) + "\n" for line in lines)
    sys.stdout.flush()
