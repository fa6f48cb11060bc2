"""Logs each change in the cluster's faults, so that an outage can be read after it has ended."""

from supervisor.cluster.client.pool import ClusterPool
from supervisor.runs.log import LabelledLog
from supervisor.service.monitoring.cluster import cluster_faults


class ClusterLog:
    def __init__(self, cluster: ClusterPool | None, log: LabelledLog) -> None:
        self._cluster, self._log = cluster, log
        self._logged: list[str] = []

    def log_changes(self) -> None:
        if not (self._cluster and self._cluster.has_looked()):
            return
        faults = cluster_faults(self._cluster.report())
        for fault in faults:
            if fault not in self._logged:
                self._log.error(fault)
        if self._logged and not faults:
            self._log.info("the scheduler answers, and every worker that it lists is ready")
        self._logged = faults
