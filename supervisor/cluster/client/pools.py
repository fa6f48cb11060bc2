"""A supervisor's pools: that of its own host, and that of its cluster if it has one."""

from supervisor.cluster.client.pool import ClusterPool
from supervisor.cluster.client.remote_task import RunOfTask
from supervisor.processes.pool.pool import Pool


class Pools:
    """Does to both pools what a run's end, the lease and a shutdown must do to all work."""

    def __init__(self, local: Pool, cluster: ClusterPool | None) -> None:
        self.local, self.cluster = local, cluster
        self._all: list[Pool | ClusterPool] = [local, cluster] if cluster else [local]

    def renew(self, until: float) -> None:
        for pool in self._all:
            pool.renew(until)

    def stop_admitting(self) -> None:
        for pool in self._all:
            pool.stop_admitting()

    def resume_admitting(self) -> None:
        for pool in self._all:
            pool.resume_admitting()

    def stop_warm_children(self, run: RunOfTask) -> None:
        for pool in self._all:
            pool.stop_warm_children(run)

    def is_cleaning_up(self, run: RunOfTask) -> bool:
        return any(pool.is_cleaning_up(run) for pool in self._all)

    def is_busy(self) -> bool:
        return any(pool.is_busy() for pool in self._all)

    def waiting_count(self, run: RunOfTask) -> int:
        return sum(pool.waiting_count(run) for pool in self._all)

    async def close(self) -> None:
        for pool in self._all:
            await pool.close()
