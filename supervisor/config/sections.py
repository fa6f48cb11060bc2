"""The sections of stepclock.toml that belong to the supervisor itself."""

import ipaddress
import re
import zoneinfo
from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec

from supervisor.clocks.durations import Duration, Size
from supervisor.config.cluster import ClusterSettings
from supervisor.config.settings import Count, Settings
from supervisor.config.share import Share
from supervisor.loopback import split_listen
from supervisor.success import DEFAULT_MIN_SUCCESS
from supervisor.weight import Weight

DAY = 86400


def _require_web_address(key: str, url: str | None) -> None:
    # The address is often a secret, so the message leaves it out.
    if url is not None and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
        raise ValueError(f"{key} must be an http:// or https:// address")


def _require_variable_names(*variables: str | None) -> None:
    # A variable's name is shown in messages, so an address in its place would leak.
    if any(variable and ("/" in variable or ":" in variable) for variable in variables):
        raise ValueError("a key that ends in _env takes a variable's name, not the address")


class Limits(Settings, frozen=True, kw_only=True):
    children: Count = 4
    browsers: Count = 2
    processes: Count | None = None
    threads: Count | None = None

    # Left out, these two grow with the others, so that raising `children` alone has an effect.
    @property
    def all_processes(self) -> int:
        return self.processes or max(128, 8 * self.children + 32 * self.browsers)

    @property
    def all_threads(self) -> int:
        return self.threads or max(1024, 64 * self.children + 320 * self.browsers)

    @property
    def caps(self) -> Weight:
        return Weight(self.children, self.browsers, self.all_processes, self.all_threads)


class Logs(Settings, frozen=True, kw_only=True):
    level: Literal["debug", "info", "warning", "error"] = "info"
    rotation: Size = Size(10 << 20)
    retention: Duration = Duration(30 * DAY)
    compress: bool = True
    json: bool = False


class Metrics(Settings, frozen=True, kw_only=True):
    textfile: Path | None = None
    listen: str | None = None

    def __post_init__(self) -> None:
        self.address()

    def address(self) -> tuple[str, int] | None:
        if self.listen is None:
            return None
        host, port = split_listen(self.listen)
        try:
            if ipaddress.ip_address(host).is_loopback and 0 < int(port) < 65536:
                return host, int(port)
        except ValueError:
            pass
        raise ValueError('listen takes a loopback address and a port, such as "127.0.0.1:9464"')


class Notify(Settings, frozen=True, kw_only=True):
    """Where to report runs. A key that ends in `_env` names a variable that holds the address."""

    apprise: str | tuple[str, ...] = ()
    apprise_env: str | tuple[str, ...] = ()
    webhook: str | None = None
    webhook_env: str | None = None
    ping: str | None = None
    ping_env: str | None = None
    timeout: Duration = Duration(10)

    def __post_init__(self) -> None:
        _require_web_address("webhook", self.webhook)
        _require_web_address("ping", self.ping)
        if self.webhook and self.webhook_env:
            raise ValueError("set webhook or webhook_env, not both")
        if self.ping and self.ping_env:
            raise ValueError("set ping or ping_env, not both")
        _require_variable_names(*self.apprise_variables, self.webhook_env, self.ping_env)

    @property
    def apprise_urls(self) -> list[str]:
        return [url for text in _as_list(self.apprise) for url in split_addresses(text)]

    @property
    def apprise_variables(self) -> list[str]:
        return _as_list(self.apprise_env)


def _as_list(value: str | tuple[str, ...]) -> list[str]:
    return [text for text in ([value] if isinstance(value, str) else value) if text]


def split_addresses(text: str) -> list[str]:
    """Split a list of URLs at the commas or white space before each `scheme://`."""
    return [url for url in re.split(r"[\s,]+(?=\w+://)", text.strip()) if url]


class JobSettings(Settings, frozen=True, kw_only=True):
    """The keys that every job has. A job kind adds its own in a subclass."""

    kind: str
    every: Duration | None = None
    cron: str | None = None
    timezone: str | None = None
    after: str | tuple[str, ...] = ()
    timeout: Duration | None = None
    processes: Count | None = None
    threads: Count | None = None
    memory: Size | None = None
    ping: str | None = None
    min_success: Share = Share(DEFAULT_MIN_SUCCESS)

    def _check_common(self) -> None:
        """Validate these keys. It is not `__post_init__`, which a subclass may replace."""
        _require_web_address("ping", self.ping)
        if self.every and self.cron:
            raise ValueError("set every or cron, not both")
        if self.timezone is not None and self.cron is None:
            raise ValueError("timezone has no meaning without cron")
        if self.cron is not None:
            import cronsim

            try:
                next(cronsim.CronSim(self.cron, datetime.now(self.zone())))
            except (cronsim.CronSimError, StopIteration) as error:
                problem = str(error) or "it names no date that exists"
                raise ValueError(
                    f'cron "{self.cron}": {problem}; write minute, hour, day, month and weekday'
                ) from None

    def _runs_after(self) -> list[str]:
        return [] if self._redefines("after") else list(dict.fromkeys(_as_list(self.after)))

    def _min_success(self) -> float:
        return DEFAULT_MIN_SUCCESS if self._redefines("min_success") else self.min_success

    def _redefines(self, key: str) -> bool:
        """Whether a plug-in has its own `key`, from before every job had one."""
        kinds = [kind for kind in type(self).__mro__ if kind not in JobSettings.__mro__]
        return any(key in vars(kind) or key in kind.__annotations__ for kind in kinds)

    def zone(self) -> zoneinfo.ZoneInfo:
        """The job's time zone: UTC unless set, as hosts that share a database must agree."""
        try:
            return zoneinfo.ZoneInfo(self.timezone or "UTC")
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'unknown timezone "{self.timezone}"; write it like "Europe/Berlin"'
            ) from None


class PortableSettings(JobSettings, frozen=True, kw_only=True):
    """The key of a job kind whose `PortableTask`s can run on a cluster's workers."""

    cluster: bool = False


def uses_cluster(settings: JobSettings) -> bool:
    return isinstance(settings, PortableSettings) and settings.cluster


class NewsSettings(PortableSettings, frozen=True, kw_only=True):
    """The keys of a job kind that sends digests of its own, through Apprise."""

    notify: str | tuple[str, ...] = ()
    notify_env: str | tuple[str, ...] = ()

    def _check_common(self) -> None:
        super()._check_common()
        _require_variable_names(*_as_list(self.notify_env))

    def addresses(self) -> Notify:
        return Notify(apprise=self.notify, apprise_env=self.notify_env)


class ConfigFile(Settings, frozen=True, kw_only=True):
    state_dir: Path | None = None
    log_dir: Path | None = None
    database: str | None = None
    retention: Duration = Duration(90 * DAY)
    limits: Limits = Limits()
    clocks: dict[str, Any] = msgspec.field(default_factory=dict)
    logs: Logs = Logs()
    metrics: Metrics = Metrics()
    notify: Notify = Notify()
    cluster: ClusterSettings | None = None
    jobs: dict[str, Any] = msgspec.field(default_factory=dict)
