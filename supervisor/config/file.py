"""Finds and reads stepclock.toml. Job tables stay raw here, for their kinds to read."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from supervisor.clocks.durations import format_duration, parse_duration
from supervisor.clocks.ladder import Clock, Rung, check_own_limits, fit_ladder, require_above
from supervisor.clocks.limits import DEFAULT_GRACE
from supervisor.config.cluster import ClusterSettings
from supervisor.config.database_url import database_url
from supervisor.config.sections import ConfigFile, Limits, Logs, Metrics, Notify
from supervisor.config.settings import convert
from supervisor.errors import ConfigError, InputError
from supervisor.text import suggest

SYSTEM_FILE = Path("/etc/stepclock/stepclock.toml")
LARGEST_FILE = 4 << 20
OWN_CLOCKS = ("run", "db", "grace", "drain", "lease", "hold")
DEFAULT_DB, DEFAULT_LEASE, DEFAULT_DRAIN = 30.0, 90.0, 20.0
# A renewal may wait behind one stalled transaction and then take as long itself.
TRANSACTIONS_IN_A_LEASE = 2
LONGEST_HEARTBEAT = 5.0
ORDINARY_WRITE = 0.05
_JOB_NAME = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Config:
    """The settings of one stepclock.toml, checked, with absolute paths and clocks in seconds.

    `load_config` makes it. The properties give each of the supervisor's clocks as it is in force:
    as the user set it, or else a default that fits around those that are set.
    """

    path: Path
    state_dir: Path
    log_dir: Path
    database: str
    retention: float
    limits: Limits
    clocks: dict[str, float]  # only those that the user set
    logs: Logs
    metrics: Metrics
    notify: Notify
    job_tables: dict[str, dict[str, Any]]
    migrates: bool = True  # False in the web process, which leaves that to the supervisor
    cluster: ClusterSettings | None = None

    def __repr__(self) -> str:
        return f"Config({str(self.path)!r})"  # The fields hold passwords.

    def require_job(self, name: str) -> None:
        if name not in self.job_tables:
            raise InputError(f'{self.path} has no job "{name}"; {suggest(name, self.job_tables)}')

    @property
    def shared(self) -> bool:
        """Whether other hosts may be using the same database."""
        return self.database.startswith("postgresql")

    @property
    def grace(self) -> float:
        shortest = min((s for name, s in self.clocks.items() if name != "grace"), default=1.0)
        return self.clocks.get("grace", min(DEFAULT_GRACE, shortest / 4))

    @property
    def drain(self) -> float:
        return self.clocks.get("drain", DEFAULT_DRAIN)

    @property
    def db_clock(self) -> float:
        room = [self.clocks[name] / 3 for name in ("lease", "hold") if name in self.clocks]
        return self.clocks.get("db", min([DEFAULT_DB, *room]))

    @property
    def heartbeat(self) -> float:
        return min(LONGEST_HEARTBEAT, self.db_clock / 4)

    @property
    def lease(self) -> float:
        roomy = (TRANSACTIONS_IN_A_LEASE + 0.5) * self.db_clock + self.heartbeat + self.grace
        return self.clocks.get("lease", max(DEFAULT_LEASE, roomy))

    @property
    def hold(self) -> float:
        """How long a job waits for a database that is away."""
        return self.clocks.get("hold", max(300.0, 2 * self.lease))

    def database_ladder(self) -> list[Rung]:
        def clock(name: str, seconds: float) -> Clock:
            return Clock(name, seconds, self.clocks.get(name))

        write = f"what an ordinary write may take ({format_duration(ORDINARY_WRITE)})"
        require_above("db", self.clocks.get("db", DEFAULT_DB), ORDINARY_WRITE, write)
        db, hold = clock("db", self.db_clock), clock("hold", self.hold)
        if not self.shared:
            return fit_ladder([db, hold])
        floor = TRANSACTIONS_IN_A_LEASE * self.db_clock + self.heartbeat + self.grace
        terms = (self.db_clock, self.heartbeat, self.grace, floor)
        arithmetic = "{} x db {} + heartbeat {} + grace {} = {}".format(
            TRANSACTIONS_IN_A_LEASE, *map(format_duration, terms)
        )
        require_above("lease", self.lease, floor, arithmetic)
        # The wait for the database must outlast any outage that the lease survives.
        require_above("hold", self.hold, self.lease, f"the lease ({format_duration(self.lease)})")
        inner, outer = fit_ladder([db, hold])
        return [inner, Rung("lease", self.lease, f"above {arithmetic}"), outer]


def normalize_kind(kind: object) -> str:
    """A job's `kind` as it is registered. The file may have it in any case."""
    return str(kind).strip().lower()


def jobs_of_kind(config: Config, kind: str) -> list[str]:
    """The names of the file's jobs of this kind. No job is loaded."""
    tables = config.job_tables
    return [name for name in tables if normalize_kind(tables[name].get("kind")) == kind]


def find_config(path: str | os.PathLike[str] | None = None) -> Path:
    if named := path or os.environ.get("STEPCLOCK_CONFIG"):
        return Path(named).absolute()
    for candidate in (Path("stepclock.toml"), SYSTEM_FILE):
        if os.path.exists(candidate):
            return candidate.absolute()
    raise ConfigError(
        f"there is no ./stepclock.toml and no {SYSTEM_FILE}; "
        "`stepclock init` writes one, and -c FILE names another"
    )


def load_config(path: str | os.PathLike[str] | None = None) -> Config:
    """Read `path`, else $STEPCLOCK_CONFIG, ./stepclock.toml or /etc/stepclock/stepclock.toml."""
    found = find_config(path)
    try:
        with found.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise ConfigError("a configuration may be 4 MiB at most")
        return build_config(found, tomllib.loads(text))
    except OSError as error:
        raise ConfigError(f"cannot read {found}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{found} is not UTF-8, as TOML must be; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        pasted = re.search("[\xa0“”‘’]", text)
        hint = "; it has no-break spaces or curly quotes, where TOML takes only plain ones"
        raise ConfigError(f"{found}: {error}{hint if pasted else ''}") from None
    except (ConfigError, RecursionError) as error:
        raise ConfigError(f"{found}: {error}") from None


def build_config(path: Path, table: dict[str, Any]) -> Config:
    """The Config for the parsed TOML of the file at `path`."""
    file = convert(table, ConfigFile, place="", folder=path.parent)
    clocks: dict[str, float] = {}
    for name, value in file.clocks.items():
        try:
            clocks[name] = float(parse_duration(value))
        except ValueError as error:
            raise ConfigError(f"clocks.{name}: {error}") from None
    for name, table in file.jobs.items():
        if not isinstance(table, dict):
            raise ConfigError(f'"{name}" in [jobs] is not a job; a job starts with [jobs.NAME]')
        if not _JOB_NAME.fullmatch(name):
            raise ConfigError(f'job name "{name}": use up to 64 letters, digits, "-", "_" and "."')
    state_dir = file.state_dir or path.parent / "state"
    config = Config(
        path=path,
        state_dir=state_dir,
        log_dir=file.log_dir or state_dir / "logs",
        database=database_url(file.database or f"sqlite:///{state_dir}/stepclock.db", path.parent),
        retention=file.retention,
        limits=file.limits,
        clocks=clocks,
        logs=file.logs,
        metrics=file.metrics,
        notify=file.notify,
        job_tables=file.jobs,
        cluster=file.cluster,
    )
    config.database_ladder()
    check_own_limits(
        grace=config.grace, drain=config.drain, db=config.db_clock, notify=config.notify.timeout
    )
    return config
