"""Builds what `status` prints. It needs no answer from the supervisor, and opens no SQLite file."""

from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import roughly
from supervisor.config.file import Config
from supervisor.errors import DatabaseError
from supervisor.records import ClusterReport, RunProgress, extend
from supervisor.service import state_dir
from supervisor.service.monitoring.health import Health, HealthLevel, VitalSigns, judge_health
from supervisor.service.monitoring.snapshot import (
    VERSION,
    CapUse,
    JobOverview,
    Snapshot,
    read_snapshot,
)
from supervisor.service.state_dir import Liveness

if TYPE_CHECKING:
    from supervisor.store.queries.hosts import Borrow

DATABASE_LIMIT = 0.6


class LiveRunStatus(RunProgress, frozen=True, kw_only=True):
    host: str


class HostStatus(msgspec.Struct, frozen=True, kw_only=True):
    host: str
    pid: int
    verdict: HealthLevel
    service: bool
    started_at: str
    caps: dict[str, CapUse]


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """The JSON of `stepclock status`."""

    verdict: HealthLevel
    reasons: list[str]
    notes: list[str]
    pid: int | None
    jobs: list[JobOverview]
    live: list[LiveRunStatus]
    caps: dict[str, CapUse]
    orphans: int
    hosts: list[HostStatus]
    cluster: ClusterReport | None = None  # as a running supervisor sees it


class _Running(NamedTuple):
    """A supervisor that is running, here or on another host."""

    snapshot: Snapshot
    health: Health
    age: float  # of the snapshot


class _OtherHosts(NamedTuple):
    running: list[_Running]  # the stalled ones last
    trouble: str | None = None  # why that list may be wrong


def read_status(config: Config, borrow: "Borrow | None" = None) -> Status:
    """Gather what `status` shows. Raises OSError. `borrow` is for `fetch_snapshots`."""
    liveness = state_dir.read_liveness(config.state_dir)
    try:
        snapshot = read_snapshot((config.state_dir / state_dir.SNAPSHOT).read_bytes())
    except FileNotFoundError:
        snapshot = None
    own, health, notes = _judge_this_host(config, liveness, snapshot)
    others = _read_other_hosts(config, snapshot, own, borrow) if config.shared else _OtherHosts([])
    everyone = [own, *others.running] if own else others.running

    # A machine that has never run the service only looks on, and shows another host's verdict.
    looks_on = not own and health.verdict is HealthLevel.DOWN and not (liveness and liveness.served)
    shown = everyone[0] if everyone and (own or looks_on) else None
    if looks_on and shown:
        health, notes = shown.health, shown.snapshot.notes
    elif looks_on and others.trouble:
        why = "no supervisor is running here, and of other hosts the database says"
        health = Health(HealthLevel.UNKNOWN, [f"{why}: {others.trouble}"])
    elif others.trouble:
        notes = [*notes, f"other hosts may not be as shown; the database: {others.trouble}"]
    health = _with_stalled_hosts(health, [host for host in others.running if host is not shown])

    counted = shown.snapshot if shown else snapshot
    return Status(
        verdict=health.verdict,
        reasons=health.reasons,
        notes=notes,
        pid=shown.snapshot.pid if shown else None,
        jobs=_jobs(config, everyone, snapshot),
        live=[_aged(run, host) for host in everyone for run in host.snapshot.live],
        caps=shown.snapshot.caps if shown else {},
        orphans=counted.orphans if counted else 0,
        hosts=list(map(_host_status, everyone)),
        cluster=shown.snapshot.cluster if shown else None,
    )


def _judge_this_host(
    config: Config, liveness: Liveness | None, snapshot: Snapshot | None
) -> tuple[_Running | None, Health, list[str]]:
    """This folder's supervisor if it is running, its health, and notes."""
    if liveness is None or not state_dir.may_be_running(config.state_dir, liveness):
        why = "no supervisor is running"
        if liveness and not liveness.stopped:
            why += f": pid {liveness.pid} died without shutting down"
        cut_off = [
            f'run {run.id} of "{run.job}" was live, and the next supervisor will close it'
            for run in (snapshot.live if snapshot else [])
        ]
        # With no service, this is the only place where a failed delivery shows.
        faults = [f"when it last ran, {fault}" for fault in (snapshot.faults if snapshot else [])]
        return None, Health(HealthLevel.DOWN, [why]), [*cut_off, *faults]
    now = uptime()
    if snapshot is None or snapshot.identity != (liveness.pid, liveness.ticks):
        silent = roughly(now - liveness.turned)
        starting = f"the supervisor (pid {liveness.pid}) has been starting for {silent}"
        return None, Health(HealthLevel.DOWN, [liveness.disk_trouble or starting]), []
    signs = VitalSigns(
        now - liveness.turned,
        now - liveness.wrote,
        liveness.database_trouble,
        liveness.disk_trouble,
    )
    health, notes = judge_health(snapshot, signs), snapshot.notes
    if snapshot.version < VERSION:
        notes = [*notes, "the running supervisor is of an earlier release; restart it"]
    return _Running(snapshot, health, now - snapshot.at), health, notes


def _read_other_hosts(
    config: Config, local: Snapshot | None, own: _Running | None, borrow: "Borrow | None"
) -> _OtherHosts:
    """Other hosts' snapshots, from the database or else as this host's supervisor last saw them."""
    from supervisor.store.queries.hosts import fetch_snapshots

    found: list[tuple[Snapshot, float]] = []
    trouble = None
    try:
        for text, age in fetch_snapshots(config.database, DATABASE_LIMIT, borrow):
            if other := read_snapshot(text):
                found.append((other, age))
            else:
                trouble = "a host's snapshot cannot be read; is its stepclock a later release?"
    except DatabaseError as error:
        found = [(other, age + own.age) for other, age in own.snapshot.hosts] if own else []
        trouble = str(error)
    running = [
        _Running(other, judge_health(other, VitalSigns(since_tick=age, since_write=0)), age)
        for other, age in found
        if not (local and (other.host, other.identity) == (local.host, local.identity))
    ]
    running.sort(key=lambda host: host.health.verdict is HealthLevel.STALLED)
    return _OtherHosts(running, trouble)


def _with_stalled_hosts(health: Health, others: list[_Running]) -> Health:
    stalled = [
        f"the supervisor on {other.host} (pid {other.pid}) is stalled: {its.reasons[0]}"
        for other, its, _ in others
        if its.verdict is HealthLevel.STALLED
    ]
    if stalled and health.verdict is HealthLevel.HEALTHY:
        return Health(HealthLevel.DEGRADED, stalled)
    return Health(health.verdict, health.reasons + stalled)


def _host_status(host: _Running) -> HostStatus:
    return HostStatus(
        host=host.snapshot.host,
        pid=host.snapshot.pid,
        verdict=host.health.verdict,
        service=host.snapshot.service,
        started_at=host.snapshot.started_at,
        caps=host.snapshot.caps,
    )


def _aged(run: RunProgress, host: _Running) -> LiveRunStatus:
    """The run, with its clocks moved on by the age of its snapshot."""
    items = [
        replace(
            item,
            seconds=round(item.seconds + host.age, 1),
            seconds_left=round(item.seconds_left - host.age, 1),
        )
        for item in run.items
    ]
    left = None if run.seconds_left is None else round(run.seconds_left - host.age, 1)
    seconds, name = round(run.seconds + host.age, 1), host.snapshot.host
    return extend(run, LiveRunStatus, seconds=seconds, seconds_left=left, items=items, host=name)


def _jobs(config: Config, running: list[_Running], last: Snapshot | None) -> list[JobOverview]:
    """The jobs of the file and of a running supervisor. With none, history is from `last`."""
    source = running[0].snapshot if running else last
    known = {job.name: job for job in source.jobs} if source else {}
    is_scheduling = any(host.snapshot.service for host in running)
    jobs = []
    for name in {**(known if running else {}), **config.job_tables}:
        if job := known.get(name):
            overview = JobOverview(
                name=name,
                kind=job.kind,
                schedule=job.schedule,
                paused=job.paused,
                running=job.running if running else None,
                last=job.last,
                last_success=job.last_success,
                next_run=job.next_run if is_scheduling else None,
                after=job.after,
                runs_owed=job.runs_owed,
            )
        else:
            overview = JobOverview(name=name, kind=config.job_tables[name].get("kind"))
        jobs.append(overview)
    return jobs
