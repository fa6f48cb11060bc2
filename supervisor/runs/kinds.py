"""Finds the job kinds by entry point, and builds each job of the file."""

import contextlib
import functools
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar, overload

from supervisor.clocks.durations import format_duration
from supervisor.clocks.ladder import require_above
from supervisor.config.cluster import require_cluster_extra
from supervisor.config.file import OWN_CLOCKS, Config, normalize_kind
from supervisor.config.order import check_order
from supervisor.config.sections import uses_cluster
from supervisor.config.settings import convert, unknown_key
from supervisor.errors import ConfigError, InputError
from supervisor.plugins import load_entry_point
from supervisor.runs.job import Job
from supervisor.text import suggest

J = TypeVar("J", bound=Job[Any])


@functools.cache
def _points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="stepclock.jobs")}


def kind_named(name: str) -> type[Job[Any]]:
    if name not in _points():
        raise ConfigError(f'unknown kind "{name}"; {suggest(name, _points())}')
    kind: type[Job[Any]] = load_entry_point(_points()[name], "the job kind")
    return kind


def all_kinds() -> list[type[Job[Any]]]:
    """Every kind that can be imported. A broken one is an error only for jobs of that kind."""
    kinds = []
    for name in sorted(_points(), reverse=True):
        with contextlib.suppress(ConfigError):
            kinds.append(kind_named(name))
    return kinds


def load_jobs(config: Config) -> dict[str, Job[Any]]:
    """Every job of the file, with its ladder checked."""
    jobs = {name: _load(config, name) for name in config.job_tables}
    try:
        check_order(order_of(jobs))
    except ConfigError as error:
        raise ConfigError(f"{config.path}: {error}") from None
    known = {*OWN_CLOCKS, *(name for job in jobs.values() for name in job.clock_names)}
    if not known.issuperset(config.clocks):
        # The key may belong to a kind that the file does not use.
        known.update(name for kind in all_kinds() for name in kind.clock_names)
        if unknown := config.clocks.keys() - known:
            raise ConfigError(f"{config.path}: {unknown_key(min(unknown), 'clocks', known)}")
    return jobs


def order_of(jobs: Mapping[str, Job[Any]]) -> dict[str, list[str]]:
    """The jobs that each job runs after."""
    return {name: job.settings._runs_after() for name, job in jobs.items()}


@overload
def load_job(config: Config, name: str) -> Job[Any]: ...
@overload
def load_job(config: Config, name: str, kind: type[J]) -> J: ...
def load_job(config: Config, name: str, kind: type[Job[Any]] = Job) -> Job[Any]:
    """One job, which must be of `kind` if that is given."""
    config.require_job(name)
    job = _load(config, name)
    if not isinstance(job, kind):
        wanted = [key for key, point in _points().items() if point.module == kind.__module__]
        raise InputError(
            f'"{name}" is a {job.settings.kind} job; this takes a {" or ".join(wanted)} job'
        )
    return job


def _load(config: Config, name: str) -> Job[Any]:
    table, place = config.job_tables[name], f"jobs.{name}"
    try:
        if not isinstance(table.get("kind"), str):
            raise ConfigError(f'"kind" is missing; {suggest("", _points())}')
        table = table | {"kind": normalize_kind(table["kind"])}
        kind = kind_named(table["kind"])
        if "cluster" in table and "cluster" not in kind.settings_type.__struct_encode_fields__:
            raise ConfigError(
                f"a {table['kind']} job runs on the supervisor's host; "
                '"cluster" is a key of scrape, python, curate and label jobs'
            )
        settings = convert(table, kind.settings_type, place=place, folder=config.path.parent)
        settings._check_common()
        if uses_cluster(settings):
            if config.cluster is None:
                raise ConfigError('cluster = true needs a [cluster] with scheduler = "ADDRESS"')
            require_cluster_extra()
        job = kind(name, settings, config)
        _check_against_limits(job)
    except (ConfigError, ValueError) as error:
        where = "" if place in str(error) else f"{place}: "
        raise ConfigError(f"{config.path}: {where}{error}") from None
    return job


def _check_against_limits(job: Job[Any]) -> None:
    limits, outermost = job.config.limits, job.ladder()[-1]
    if grace := job.config.clocks.get("grace"):
        require_above(
            outermost.name, outermost.seconds, grace, f"the grace ({format_duration(grace)})"
        )
    if uses_cluster(job.settings):
        return  # Each worker holds an allowance to its own caps.
    for key, cap in (("processes", limits.all_processes), ("threads", limits.all_threads)):
        if (wanted := getattr(job.settings, key) or 0) > cap:
            raise ConfigError(f"{key} = {wanted} is above the cap of {cap}; raise limits.{key} too")
