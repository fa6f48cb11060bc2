"""What `status` knows. It only reads, needs no answer from the supervisor, and opens no SQLite."""

import json
from collections.abc import Mapping
from typing import Any

from supervisor.clocks.boottime import uptime
from supervisor.clocks.durations import roughly
from supervisor.config.file import Config
from supervisor.errors import DatabaseError
from supervisor.service import state_dir
from supervisor.service.monitoring.health import Health, Signs, judge

Record = dict[str, Any]
GLANCE_LIMIT = 0.6
_BLANK: Record = {"jobs": [], "live": [], "caps": {}, "orphans": 0, "notes": [], "hosts": []}
_BLANK_JOB = dict.fromkeys(("kind", "schedule", "next_run", "running", "last", "last_success"))


def observe(config: Config) -> Record:
    """Raises OSError if the state cannot be read."""
    pulse = state_dir.read_pulse(config.state_dir)
    try:
        snapshot = _BLANK | json.loads((config.state_dir / state_dir.SNAPSHOT).read_bytes())
    except (FileNotFoundError, ValueError, TypeError):
        snapshot = _BLANK
    own = _own_view(pulse, snapshot)
    hosts, trouble = _other_hosts(config, snapshot, own) if config.shared else ([], None)
    view, notes = own, []
    only_looks_on = own["verdict"] == "down" and not (pulse and pulse.served)
    if only_looks_on and hosts:
        view, hosts = hosts[0], hosts[1:]
    elif only_looks_on and trouble:
        why = f"no supervisor is running here, and of other hosts the database says: {trouble}"
        view = {**own, "verdict": "unknown", "reasons": [why]}
    elif trouble:
        notes = [f"other hosts are shown as this one last saw them; the database: {trouble}"]
    reasons = view["reasons"] + [
        f"the supervisor on {host['host']} (pid {host['pid']}) is stalled: {host['reasons'][0]}"
        for host in hosts
        if host["verdict"] == "stalled"
    ]
    everyone = [view, *hosts] if view["pid"] else hosts
    freshest = view if view["pid"] or not hosts else hosts[0]
    return {
        "verdict": "degraded" if reasons and view["verdict"] == "healthy" else view["verdict"],
        "reasons": reasons,
        "notes": view["notes"] + notes,
        "pid": view["pid"],
        "jobs": _jobs(config, freshest, scheduling=any(h["service"] for h in everyone)),
        "live": [run for host in everyone for run in host["live"]],
        "caps": view["caps"],
        "orphans": view["orphans"],
        "hosts": [
            {key: host[key] for key in ("host", "pid", "verdict", "service", "started_at", "caps")}
            for host in everyone
        ],
    }


def _own_view(pulse: state_dir.Pulse | None, snapshot: Record) -> Record:
    if pulse is None or not pulse.may_be_alive():
        why = "no supervisor is running"
        if pulse and not pulse.stopped:
            why += f": pid {pulse.pid} died without shutting down"
        cut_off = [
            f'run {run["id"]} of "{run["job"]}" was live, and the next supervisor will close it'
            for run in snapshot["live"]
        ]
        gone: Record = {"pid": None, "live": [], "caps": {}, "notes": cut_off}
        return {**snapshot, **gone, "verdict": "down", "reasons": [why]}
    now = uptime()
    if snapshot.get("identity") != [pulse.pid, pulse.ticks]:
        # It has not made a snapshot yet, so it has done no work either.
        silent = roughly(now - pulse.turned)
        why = (
            pulse.disk_trouble or f"the supervisor (pid {pulse.pid}) has been starting for {silent}"
        )
        return {**snapshot, "pid": None, "live": [], "verdict": "down", "reasons": [why]}
    ages = (now - pulse.turned, now - pulse.wrote, now - snapshot["at"])
    signs = Signs(*ages, pulse.database_trouble, pulse.disk_trouble)
    return _view(snapshot, judge(snapshot, signs), signs.age)


def _other_hosts(config: Config, snapshot: Record, own: Record) -> tuple[list[Record], str | None]:
    """Their views, and why the database could not be asked, if it could not."""
    from supervisor.store.queries.hosts import glance

    try:
        found, trouble = glance(config.database, GLANCE_LIMIT), None
    except DatabaseError as error:
        since = uptime() - snapshot["at"] if own["pid"] else 0
        found = [(other, age + since) for other, age in snapshot["hosts"]] if own["pid"] else []
        trouble = str(error)
    mine = (snapshot.get("host"), snapshot.get("identity"))
    others = [(other, age) for other, age in found if (other["host"], other["identity"]) != mine]
    views = [_view(other, judge(other, Signs(age, 0, age)), age) for other, age in others]
    return sorted(views, key=lambda view: view["verdict"] == "stalled"), trouble


def _view(snapshot: Record, health: Health, age: float) -> Record:
    live = [
        {
            **_aged(run, age),
            "host": snapshot["host"],
            "items": [_aged(item, age) for item in run["items"]],
        }
        for run in snapshot["live"]
    ]
    return {**snapshot, **health._asdict(), "live": live}


def _aged(record: Record, age: float) -> Record:
    left = record["seconds_left"]
    return {
        **record,
        "seconds": round(record["seconds"] + age, 1),
        "seconds_left": None if left is None else round(left - age, 1),
    }


def _jobs(config: Config, view: Mapping[str, Any], *, scheduling: bool) -> list[Record]:
    known = {job["name"]: job for job in view["jobs"]}
    jobs = []
    for name in {**(known if view["pid"] else {}), **config.job_tables}:
        kind = config.job_tables.get(name, {}).get("kind")
        job = {"name": name, **_BLANK_JOB, "kind": kind, "paused": False, **known.get(name, {})}
        for private in ("due_in", "judged", "interruptions"):
            job.pop(private, None)
        if not scheduling:
            job["next_run"] = None
        if not view["pid"]:
            job["running"] = None
        jobs.append(job)
    return jobs
