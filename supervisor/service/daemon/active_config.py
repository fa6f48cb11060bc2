"""The configuration and jobs that are in force."""

from typing import Any

from supervisor.config.file import Config
from supervisor.passwords import passwords_in
from supervisor.processes.pool.pool import Pool
from supervisor.runs.job import Job
from supervisor.runs.kinds import order_of
from supervisor.runs.secrets import Secrets
from supervisor.service.notifications.channels import all_channels, secrets_of
from supervisor.service.notifications.notifier import Notifier


class ActiveConfig:
    """Holds `config` and `jobs`, which a reload replaces. A live run keeps its own."""

    def __init__(
        self,
        config: Config,
        jobs: dict[str, Job[Any]],
        pool: Pool,
        notifier: Notifier,
        secrets: Secrets,
    ) -> None:
        self._pool = pool
        self._notifier = notifier
        self._secrets = secrets
        self.replace(config, jobs)

    def replace(self, config: Config, jobs: dict[str, Job[Any]]) -> None:
        """Put these in force: their secrets are hidden from now on, and their caps hold."""
        self.config, self.jobs, self.after = config, jobs, order_of(jobs)
        self.followers: dict[str, list[str]] = {}  # the jobs that run after each job
        for follower, upstreams in self.after.items():
            for upstream in upstreams:
                self.followers.setdefault(upstream, []).append(follower)
        channels = all_channels(config.notify, jobs)
        self._secrets.add([*passwords_in(config.database), *secrets_of(channels)])
        self._secrets.add(
            secret for job in jobs.values() for secret in (*job.secrets(), job.settings.ping)
        )
        self._notifier.configure(config, jobs)
        self._pool.resize(config.limits.caps)
