"""What `run` shows on standard error while it waits: log lines and, on a terminal, a bar."""

import contextlib
import sys
from collections.abc import Iterator

from supervisor.clocks.durations import roughly
from supervisor.records import RunProgress
from supervisor.service.control.protocol import LineReply, ProgressReply
from supervisor.service.operations import RunListener
from supervisor.text import printable


@contextlib.contextmanager
def display(job: str) -> Iterator[RunListener]:
    if not sys.stderr.isatty():
        yield _print_lines
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
    from rich.table import Column

    label = TextColumn("{task.description}", markup=False)
    note = TextColumn(
        "{task.fields[note]}", markup=False, table_column=Column(no_wrap=True, ratio=1)
    )
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (label, BarColumn(24), TimeElapsedColumn(), note)
    pending: list[str] = []

    def flush() -> None:
        # Each print draws the bar again, so lines are printed together.
        if pending:
            console.print("\n".join(pending))
            pending.clear()

    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, expand=True
    ) as bar:
        task = bar.add_task(job, total=None, note="")

        def listener(reply: LineReply | ProgressReply) -> None:
            if isinstance(reply, LineReply):
                pending.append(_line(*reply.line))
                return
            if run := reply.run:
                bar.update(task, completed=run.ended, total=run.total, note=_note(run))
            flush()
            bar.refresh()

        try:
            yield listener
        finally:
            flush()


def _print_lines(reply: LineReply | ProgressReply) -> None:
    if isinstance(reply, LineReply):
        with contextlib.suppress(OSError):  # A closed pipe is no reason to give the run up.
            print(_line(*reply.line), file=sys.stderr)


def _line(level: str, text: str) -> str:
    return printable(f"{level.lower()}: {text}" if level in ("WARNING", "ERROR") else text)


def describe_progress(run: RunProgress) -> str:
    total = "" if run.total is None else f"/{run.total:.0f}"
    others = [f"{count} {outcome}" for outcome, count in run.counts.items() if outcome != "ok"]
    return ", ".join(filter(None, [f"{run.done:.0f}{total} done", *others, run.note]))


def _note(run: RunProgress) -> str:
    note = describe_progress(run)
    if slowest := max(run.items, key=lambda item: item.seconds, default=None):
        note += f"; {slowest.name}: {slowest.step}, {roughly(slowest.seconds_left)} left"
    return printable(note)
