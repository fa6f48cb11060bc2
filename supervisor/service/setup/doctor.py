"""`doctor`'s checks: each tries one thing that the service depends on, and gives a Finding."""

import dataclasses
import importlib.metadata
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.passwords import passwords_in
from supervisor.processes.executor.api import run_task
from supervisor.processes.linux import host_limits
from supervisor.processes.protocol.task import Task
from supervisor.runs.job import Finding
from supervisor.runs.kinds import load_jobs
from supervisor.runs.secrets import Secrets
from supervisor.service.notifications.channels import all_channels
from supervisor.service.notifications.checks import examine_channels
from supervisor.service.setup.cluster_check import check_cluster
from supervisor.service.setup.database_check import check_database

LEAST_FREE = 200 << 20


def examine(config: Config) -> Iterator[Finding]:
    """Run the checks one at a time. Secrets are masked in what they say."""
    jobs, secrets = load_jobs(config), Secrets()
    secrets.add([*passwords_in(config.database), *(s for j in jobs.values() for s in j.secrets())])

    def findings() -> Iterator[Finding]:
        yield _package()
        yield _folder("state_dir", config.state_dir)
        yield _folder("log_dir", config.log_dir)
        yield _folder("TMPDIR", Path(os.environ.get("TMPDIR") or tempfile.gettempdir()))
        if config.metrics.textfile:
            yield _folder("metrics.textfile", config.metrics.textfile.parent, must_exist=True)
        yield from check_database(config)
        yield _limits(config)
        yield _children()
        if config.cluster:
            yield from check_cluster(config.cluster)
        yield from examine_channels(all_channels(config.notify, jobs))
        for name, job in jobs.items():
            try:
                found = job.diagnose()
            except StepclockError as error:
                found = [Finding("job", False, str(error), "see `stepclock check`")]
            yield from (dataclasses.replace(f, subject=f"{name}: {f.subject}") for f in found)

    return (dataclasses.replace(f, detail=secrets.hide(f.detail)) for f in findings())


def _package() -> Finding:
    try:
        version = importlib.metadata.version("supervisor")
    except importlib.metadata.PackageNotFoundError:
        return Finding("package", True, "supervisord is not in this environment")
    detail = f"supervisord {version} is in this environment, and has a package `supervisor` too"
    return Finding(
        "package", False, detail, "install stepclock in a virtual environment of its own"
    )


def _folder(subject: str, path: Path, *, must_exist: bool = False) -> Finding:
    if must_exist and not os.path.exists(path):
        return Finding(subject, False, f"there is no folder {path}", "create it")
    nearest = next(folder for folder in (path, *path.parents) if os.path.exists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        remedy = "run this as the service's user, or give that user the folder"
        return Finding(subject, False, f"cannot write in {nearest}", remedy)
    free = shutil.disk_usage(nearest).free
    return Finding(subject, free > LEAST_FREE, f"{path}, {free >> 20} MiB free", "free some space")


def _limits(config: Config) -> Finding:
    wanted = config.limits.all_threads
    room = host_limits.room(if_below=wanted)
    if room >= wanted:
        return Finding("limits", True, f"the host has room for all {wanted} threads of the caps")
    detail = f"the host has room for {room} processes and threads, and the caps ask for {wanted}"
    return Finding(
        "limits", False, detail, "raise TasksMax or `ulimit -u`, or lower limits.threads"
    )


def _children() -> Finding:
    try:
        run_task(Task(target="os:getpid", name="doctor", timeout=10))
    except StepclockError as error:
        return Finding(
            "children", False, str(error), "stepclock needs Linux 5.3 or later, and /proc"
        )
    return Finding("children", True, "a contained child starts and ends")
