"""`ps`: the process tree of each live child, or the worker that it is on."""

import contextlib
import socket

import click
import msgspec
import psutil

from supervisor.cli.common import json_option, pass_lenient_config
from supervisor.cli.output import print_json, table_lines
from supervisor.cli.workers import worker_lines
from supervisor.config.file import Config
from supervisor.processes.linux.tree import descendants
from supervisor.records import ItemProgress, RunProgress
from supervisor.service.monitoring.status import read_status
from supervisor.text import printable


class ProcessInfo(msgspec.Struct, frozen=True):
    pid: int
    depth: int
    name: str  # without its arguments, which may hold secrets
    state: str
    threads: int
    memory: int


class ChildTree(msgspec.Struct, frozen=True):
    run: int
    job: str
    name: str
    step: str
    processes: list[ProcessInfo]  # empty for a child on a worker
    worker: str | None = None


@click.command("ps")
@json_option
@pass_lenient_config
def ps_command(config: Config, as_json: bool) -> None:
    """Show the process tree of each live child on this host, and a cluster's workers."""
    status = read_status(config)
    trees = [
        _child_tree(run, item)
        for run in status.live
        if run.host == socket.gethostname()
        for item in run.items
    ]
    if as_json:
        print_json(trees)
        return
    for tree in trees:
        title = f"run {tree.run} of {tree.job}: {tree.name}, step {tree.step}"
        if tree.worker is not None:
            click.echo(printable(f"{title}, on worker {tree.worker}"))
            continue
        click.echo(printable(title))
        rows = [
            (p.pid, p.state, p.threads, f"{p.memory >> 20} MiB", "  " * p.depth + p.name)
            for p in tree.processes
        ]
        for line in table_lines(("PID", "STATE", "THREADS", "RESIDENT", "PROGRAM"), rows):
            click.echo(f"  {line}")
    if not trees:
        click.echo("No child is running.")
    if status.cluster:
        click.echo("\n".join(["", *worker_lines(status.cluster)]))


def _child_tree(run: RunProgress, item: ItemProgress) -> ChildTree:
    # A worker's keeper has a pid of another host, which here would name a stranger.
    processes = _processes_below(item.keeper) if item.worker is None else []
    return ChildTree(run.id, run.job, item.name, item.step, processes, item.worker)


def _processes_below(keeper: int) -> list[ProcessInfo]:
    """The processes under a keeper, depth first."""
    found, listed = descendants(keeper), []
    stack = [(0, process) for process in reversed(found) if process.parent == keeper]
    while stack:
        depth, process = stack.pop()
        pid = process.identity.pid
        with contextlib.suppress(psutil.Error):
            name = psutil.Process(pid).name()
            listed.append(
                ProcessInfo(pid, depth, name, process.state, process.threads, process.resident)
            )
        stack += [(depth + 1, child) for child in reversed(found) if child.parent == pid]
    return listed
