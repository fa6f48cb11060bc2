"""The base of every job kind."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from supervisor.clocks.ladder import Clock, Rung, fit_ladder
from supervisor.config.file import Config
from supervisor.config.sections import JobSettings
from supervisor.errors import InputError
from supervisor.outcomes import Verdict

if TYPE_CHECKING:
    import click
    import sqlalchemy as sa

    from supervisor.runs.run import Run

S = TypeVar("S", bound=JobSettings)
DEFAULT_RUN_CLOCK = 45 * 60.0


@dataclass(frozen=True)
class Finding:
    """One line of `stepclock doctor`."""

    subject: str
    ok: bool
    detail: str
    remedy: str = ""


class Job(Generic[S]):
    """One `[jobs.NAME]` table. A kind subclasses this, under the entry point `stepclock.jobs`.

    A job is built whenever the file is loaded, by commands as well as by the supervisor, so its
    constructor and `ladder` must be quick. One object serves every run until the next reload.
    """

    settings_type: ClassVar[type[JobSettings]] = JobSettings
    clock_names: ClassVar[Sequence[str]] = ()  # the keys that this kind adds to [clocks]
    options: ClassVar[Sequence["click.Option"]] = ()  # the flags that it adds to `run`
    selectable: ClassVar[bool] = False  # whether it honours --only and --failed
    example: ClassVar[str] = ""  # commented TOML, for `init`
    row_key: ClassVar[str] = ""  # the column that identifies each of its `rows`, if it offers any
    _selects_in_pages: ClassVar[bool] = False  # it finds the items of --failed by itself

    def __init__(self, name: str, settings: S, config: Config) -> None:
        self.name = name
        self.settings = settings
        self.config = config

    def clock(self, name: str, default: float) -> Clock:
        """The clock `name`, with the value that [clocks] gives it, if any."""
        return Clock(name, default, self.config.clocks.get(name))

    def run_clock(self) -> Clock:
        """The outermost clock: the job's `timeout`, or else `clocks.run`."""
        return Clock(
            "run", DEFAULT_RUN_CLOCK, self.settings.timeout or self.config.clocks.get("run")
        )

    def ladder(self) -> list[Rung]:
        """The job's clocks, innermost first and the run's last. Raises ConfigError."""
        return fit_ladder([self.run_clock()])

    def run_timeout(self, options: Mapping[str, Any]) -> float | None:
        """The seconds that a run with these flags may take. None is no limit."""
        return self.ladder()[-1].seconds

    def check(self) -> list[str]:
        """Read the job's own files, for `stepclock check`. Returns warnings."""
        return []

    def secrets(self) -> Iterable[str]:
        """Values to hide in every log line and row."""
        return ()

    def diagnose(self) -> list[Finding]:
        """Try what the job needs, for `stepclock doctor`."""
        return []

    def dry_run(self, options: Mapping[str, Any]) -> str:
        """Say what a run would do, for `run --dry-run`."""
        raise InputError(f"a {self.settings.kind} job has no --dry-run")

    def rows(
        self, connection: "sa.Connection", after: int
    ) -> tuple[list[dict[str, Any]], int | None]:
        """Return one page of the rows that this job offers to another's `from_job`.

        The first page is `after=0`. With each page comes the `after` of the next, or None at the
        end. A page may be empty. It is read on the database thread, so it must be small, and its
        values must be JSON.
        """
        raise InputError(f'"{self.name}" is a {self.settings.kind} job, which offers no rows')

    async def run(self, run: "Run") -> Verdict | None:
        """Do the work, on the supervisor's loop: whatever may block goes in a child."""
        raise NotImplementedError
