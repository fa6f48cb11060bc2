"""What a cluster's report means for health, and each worker's use of its caps."""

from supervisor.records import ClusterReport, WorkerReport
from supervisor.service.monitoring.snapshot import CapUse


def cluster_faults(cluster: ClusterReport | None) -> list[str]:
    """What makes the supervisor degraded: the cluster's own fault, and each worker not ready.

    Workers with the same trouble share a line, since an upgrade can refuse a hundred at once.
    """
    if cluster is None:
        return []
    unusable: dict[str, list[str]] = {}
    for worker in cluster.workers:
        if worker.state != "ready":
            trouble = ": ".join(filter(None, [worker.state, worker.reason]))
            unusable.setdefault(trouble, []).append(worker.name)
    faults = [cluster.fault] if cluster.fault else []
    for trouble, names in unusable.items():
        who = f"{len(names)} workers, {min(names)} among them, are"
        faults.append(f"{who if names[1:] else f'worker {names[0]} is'} {trouble}")
    return faults


def stuck_on_workers(cluster: ClusterReport | None) -> list[str]:
    """What makes it stalled, as it does on its own host: processes that outlive SIGKILL."""
    return [
        f"on worker {worker.name} ({worker.host}): {stuck}"
        for worker in (cluster.workers if cluster else [])
        for stuck in worker.stuck
    ]


def cap_use(worker: WorkerReport) -> dict[str, CapUse]:
    """Children and browsers are in use when reserved. Processes and threads are counted."""
    used = worker.reserved | worker.used
    return {
        name: CapUse(used.get(name, 0), worker.reserved.get(name, 0), limit)
        for name, limit in worker.caps.items()
    }
