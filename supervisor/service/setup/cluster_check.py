"""`doctor`'s check of a cluster. It connects as a supervisor does, and sends no task."""

import asyncio
import contextlib
from collections.abc import Iterator

from supervisor.clocks import event_loop
from supervisor.cluster.client.pool import ClusterPool
from supervisor.config.cluster import ClusterSettings, require_cluster_extra
from supervisor.errors import ConfigError
from supervisor.records import ClusterReport, WorkerReport
from supervisor.runs.job import Finding

LOOK_LIMIT = 20.0
_REMEDIES = {
    "silent": "read its own log, and see that this host can reach its address",
    "refused": "install this host's stepclock there, and start `stepclock worker` again",
}


def check_cluster(settings: ClusterSettings) -> Iterator[Finding]:
    try:
        require_cluster_extra()
        from supervisor.cluster.dask import Dask

        Dask(settings)  # Reads the certificates.
    except ConfigError as error:
        yield Finding("cluster", False, str(error))
        return
    report = event_loop.run(_look(settings))
    remedy = "see that the scheduler and a `stepclock worker` run, with this address and CA"
    detail = report.fault or f"the scheduler at {report.scheduler} answers"
    yield Finding("cluster", not report.fault, detail, remedy)
    yield from map(_worker, report.workers)


async def _look(settings: ClusterSettings) -> ClusterReport:
    cluster = ClusterPool(settings)
    try:
        with contextlib.suppress(TimeoutError):  # The report then says who has not answered.
            await asyncio.wait_for(cluster.first_look(), LOOK_LIMIT)
        report = cluster.report()
        assert report
        return report
    finally:
        await cluster.close()


def _worker(worker: WorkerReport) -> Finding:
    subject = f"worker {worker.name}"
    if not worker.takes_tasks:
        detail = f"{worker.state} at {worker.address}: {worker.reason}"
        return Finding(subject, False, detail, _REMEDIES[worker.state])
    if worker.stuck:
        return Finding(subject, False, "; ".join(worker.stuck), "look for a hung mount or device")
    caps = ", ".join(f"{limit} {name}" for name, limit in worker.caps.items())
    return Finding(subject, True, f"ready on {worker.host}, for {caps}")
