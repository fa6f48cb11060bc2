"""The table of a cluster's workers, which `status` and `ps` print."""

from collections.abc import Iterator

from supervisor.cli.output import table_lines
from supervisor.records import ClusterReport, WorkerReport
from supervisor.service.monitoring.cluster import cap_use
from supervisor.service.monitoring.snapshot import CapUse
from supervisor.text import printable


def worker_lines(cluster: ClusterReport) -> Iterator[str]:
    ready = sum(worker.state == "ready" for worker in cluster.workers)
    summary = cluster.fault or f"{ready} of {len(cluster.workers)} workers ready"
    yield printable(f"cluster {cluster.scheduler}: {summary}")
    rows = [(w.name, w.host, w.state, w.tasks, _use_or_reason(w)) for w in cluster.workers]
    if rows:
        lines = table_lines(("WORKER", "HOST", "STATE", "TASKS", "IN USE"), rows)
        yield from (f"  {line}" for line in lines)


def _use_or_reason(worker: WorkerReport) -> str:
    """A worker that is not ready shows why, as its figures may be old."""
    return describe_caps(cap_use(worker)) if worker.state == "ready" else worker.reason or ""


def describe_caps(caps: dict[str, CapUse]) -> str:
    return ", ".join(f"{name} {cap.used}/{cap.limit}" for name, cap in caps.items())
