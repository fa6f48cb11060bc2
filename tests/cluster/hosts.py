"""A real Dask scheduler and real workers on loopback. Each worker is a `Project` of its own."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.helpers import Project, free_port, wait_until


class WorkerHost(Project):
    """It shares no folder, TMPDIR or mark with the supervisor. `process` is its latest worker."""

    def __init__(self, path, address, flags):
        path.mkdir()
        super().__init__(path, Path(tempfile.mkdtemp(prefix="w")))
        self.name, self.process = path.name, None
        self._line = ["worker", address, "--name", self.name, "--state-dir", "state", *flags]

    def launch(self):
        self.process = self.start(*self._line)
        return self

    def said(self):
        return self.stderr(self.process)

    def wait_to_join(self, times=1):
        wait_until(lambda: self.process.poll() is not None or self._joins() >= times, 60)
        assert self._joins() >= times, self.said()
        return self

    def _joins(self):
        return self.said().count("joined the scheduler")

    def work_left(self):
        """The processes and temp files of tasks. The worker and idle keepers are not among them."""
        own = {self.process.pid, *(keeper.pid for keeper in self.mark.keepers())}
        return [p for p in self.mark.alive() if p.pid not in own] + list(self.temp.iterdir())

    def close(self):
        super().close()
        shutil.rmtree(self.temp, ignore_errors=True)


class DaskCluster:
    """`scheduler_flags` go to `dask scheduler`, as for TLS."""

    def __init__(self, folder, scheme="tcp", scheduler_flags=(), host="127.0.0.1"):
        self.folder, self.host, self.port = folder, host, free_port()
        self.address = f"{scheme}://{host}:{self.port}"
        self.scheduler, self.workers = None, []
        self._flags = ["--protocol", scheme, *map(str, scheduler_flags)]

    def start_scheduler(self):
        command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *self._flags]
        where = ["--host", self.host, "--port", str(self.port)]
        http = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self.folder / "scheduler.log").open("a") as log:
            self.scheduler = subprocess.Popen(
                [*command, *where, *http], cwd=self.folder, stdout=log, stderr=log
            )
        return self

    def kill_scheduler(self):
        self.scheduler.kill()
        self.scheduler.wait(10)

    def add_worker(self, name, *flags):
        """A host for a worker, which its `launch` starts."""
        self.workers.append(WorkerHost(self.folder / name, self.address, flags))
        return self.workers[-1]

    def section(self, **keys):
        lines = [f'{key} = "{value}"' for key, value in {"scheduler": self.address, **keys}.items()]
        return "\n".join(["[cluster]", *lines, ""])

    def close(self):
        for worker in self.workers:
            worker.close()
        if self.scheduler:
            self.kill_scheduler()
