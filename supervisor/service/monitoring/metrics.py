"""Prometheus metrics, and the loopback listener that also answers /healthz."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from supervisor.errors import HostError
from supervisor.outcomes import Outcome
from supervisor.records import ClusterReport, WorkerState
from supervisor.service.monitoring.cluster import cap_use
from supervisor.service.monitoring.health import Health, HealthLevel
from supervisor.service.monitoring.snapshot import Snapshot

REQUEST_LIMIT = 5.0
MOST_CLIENTS = 16


class _Collector:
    def __init__(self, snapshot: Snapshot, health: Health) -> None:
        self._snapshot, self._health = snapshot, health

    def collect(self) -> Iterator[Metric]:
        snapshot = self._snapshot
        verdict = self._health.verdict.exit_status
        yield GaugeMetricFamily("stepclock_health", "0 healthy, 1 degraded, 2 stalled", verdict)
        yield GaugeMetricFamily("stepclock_loop_timestamp_seconds", "Last turn", snapshot.time)
        yield CounterMetricFamily("stepclock_orphans", "Orphans ended", snapshot.orphans)
        for figure in ("used", "limit"):
            caps = GaugeMetricFamily(f"stepclock_cap_{figure}", f"Caps: {figure}", labels=["cap"])
            for name, cap in snapshot.caps.items():
                caps.add_metric([name], getattr(cap, figure))
            yield caps
        runs = CounterMetricFamily(
            "stepclock_runs", "Runs ended here", labels=["job_name", "status"]
        )
        for job, status, count in snapshot.totals:
            runs.add_metric([job, status], count)
        yield runs
        yield from self._jobs()
        if snapshot.cluster:
            yield from _cluster(snapshot.cluster)

    def _jobs(self) -> Iterator[Metric]:
        # Prometheus keeps the label `job` for itself.
        items = GaugeMetricFamily(
            "stepclock_job_last_items", "Items of the last run", labels=["job_name", "outcome"]
        )
        gauges: dict[str, GaugeMetricFamily] = {}
        for job in self._snapshot.jobs:
            last = job.last
            values = {
                "running": bool(job.running),
                "paused": job.paused,
                "last_ok": job.judged.success if job.judged else None,
                "last_duration_seconds": last.seconds if last else None,
                "last_success_timestamp_seconds": _epoch(job.last_success),
                "next_run_timestamp_seconds": _epoch(job.next_run),
            }
            for name, value in values.items():
                if value is not None:
                    if name not in gauges:
                        gauges[name] = GaugeMetricFamily(
                            f"stepclock_job_{name}", name.replace("_", " "), labels=["job_name"]
                        )
                    gauges[name].add_metric([job.name], float(value))
            if last:
                for outcome in Outcome:
                    items.add_metric([job.name, outcome], last.counts.get(outcome, 0))
        yield from (items, *gauges.values())


def _cluster(cluster: ClusterReport) -> Iterator[Metric]:
    yield GaugeMetricFamily("stepclock_cluster_up", "1 if tasks can start", not cluster.fault)
    counts = GaugeMetricFamily("stepclock_workers", "Workers, by state", labels=["state"])
    for state in get_args(WorkerState):
        counts.add_metric([state], sum(worker.state == state for worker in cluster.workers))
    labels = ["worker", "host"]
    ready = GaugeMetricFamily("stepclock_worker_ready", "1 if it takes tasks", labels=labels)
    tasks = GaugeMetricFamily("stepclock_worker_tasks", "This supervisor's", labels=labels)
    used, limit = (
        GaugeMetricFamily(
            f"stepclock_worker_cap_{figure}", f"Caps: {figure}", labels=[*labels, "cap"]
        )
        for figure in ("used", "limit")
    )
    # A worker that has restarted may be listed twice, and Prometheus refuses a repeated series.
    ready_last = sorted(cluster.workers, key=lambda worker: worker.takes_tasks)
    for values, worker in {(w.name, w.host): w for w in ready_last}.items():
        ready.add_metric(values, worker.takes_tasks)
        tasks.add_metric(values, worker.tasks)
        if worker.takes_tasks:
            for name, cap in cap_use(worker).items():
                used.add_metric([*values, name], cap.used)
                limit.add_metric([*values, name], cap.limit)
    yield from (counts, ready, tasks, used, limit)


def _epoch(instant: str | None) -> float | None:
    return datetime.fromisoformat(instant).timestamp() if instant else None


def render(snapshot: Snapshot, health: Health) -> bytes:
    return generate_latest(_Collector(snapshot, health))


async def listen(
    address: tuple[str, int], look: Callable[[], tuple[Snapshot, Health]]
) -> asyncio.Server:
    """Serve /metrics and /healthz on the loop itself, so a stopped loop can't say "healthy"."""
    clients: set[asyncio.StreamWriter] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(writer)
        with contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError):
            async with asyncio.timeout(REQUEST_LIMIT if len(clients) <= MOST_CLIENTS else 0):
                request = await reader.readuntil(b"\r\n\r\n")
                writer.write(_respond(request, look))
                await writer.drain()
        clients.discard(writer)
        writer.close()

    try:
        return await asyncio.start_server(serve, *address, limit=8192)
    except OSError as error:
        raise HostError(f"metrics.listen: {error.strerror}") from None


def _respond(request: bytes, look: Callable[[], tuple[Snapshot, Health]]) -> bytes:
    method, _, rest = request.partition(b" ")
    path = rest.partition(b" ")[0].partition(b"?")[0]
    status, kind, body = "404 Not Found", "text/plain", b"there are /metrics and /healthz\n"
    if path == b"/metrics":
        status, kind, body = "200 OK", CONTENT_TYPE_PLAIN_0_0_4, render(*look())
    elif path == b"/healthz":
        health = look()[1]
        status = "503 Service Unavailable" if health.verdict is HealthLevel.STALLED else "200 OK"
        kind, body = "application/json", json.dumps(health._asdict()).encode()
    head = f"HTTP/1.0 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + (b"" if method == b"HEAD" else body)
