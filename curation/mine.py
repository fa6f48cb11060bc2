"""The `mine` job kind: find the terms of a catalogue, and add the unknown ones to a backlog."""

import os
import pickle
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote, urlsplit

from curation.mining.messages import Catalogue, Harvest
from curation.settings import Positive
from supervisor import (
    Config,
    ConfigError,
    Finding,
    Job,
    JobSettings,
    Outcome,
    Rung,
    RunStatus,
    Task,
    Verdict,
    fit_ladder,
    printable,
)

if TYPE_CHECKING:
    from supervisor import Run

DEFAULT_MINING_CLOCK = 280.0
TERMS_IN_A_DRY_RUN = 20


class MineSettings(JobSettings, frozen=True, kw_only=True):
    into: str | None = None
    catalog: Path | None = None
    format: Literal["csv", "jsonl"] | None = None
    query: str | None = None
    database: str | None = None
    database_env: str | None = None
    column: str | None = None
    min_count: Positive = 1

    def __post_init__(self) -> None:
        if bool(self.catalog) == bool(self.query):
            raise ValueError("set either catalog, or query with its database")
        if bool(self.query) != bool(self.database) + bool(self.database_env):
            raise ValueError("query goes with one of database and database_env")


class MineJob(Job[MineSettings]):
    settings_type = MineSettings
    clock_names = ("mining",)
    example = """\
# [jobs.taxonomy-mine]
# kind = "mine"
# into = "taxonomy-curate"
# catalog = "products.csv"
# column = "ingredients"
# cron = "0 3 * * *"
"""

    def __init__(self, name: str, settings: MineSettings, config: Config) -> None:
        super().__init__(name, settings, config)
        kinds = {job: str(table.get("kind")) for job, table in config.job_tables.items()}
        curating = [job for job, kind in kinds.items() if kind.strip().lower() == "curate"]
        self._into = settings.into or (curating[0] if len(curating) == 1 else "")
        if self._into not in curating:
            known = ", ".join(curating) or "the file has none"
            raise ConfigError(f'"into" must name the curate job that gets the terms ({known})')

    def ladder(self) -> list[Rung]:
        return fit_ladder([self.clock("mining", DEFAULT_MINING_CLOCK), self.run_clock()])

    def secrets(self) -> Iterable[str]:
        try:
            password = urlsplit(self._database).password or ""
        except ValueError:
            return [self._database]
        return [password, unquote(password)]

    def check(self) -> list[str]:
        return [finding.detail for finding in self.diagnose() if not finding.ok]

    def diagnose(self) -> list[Finding]:
        if path := self.settings.catalog:
            if os.path.isfile(path):
                return [Finding("catalog", True, str(path))]
            return [Finding("catalog", False, f"there is no file {path}", "correct the path")]
        if self._database:
            return []
        missing = f"${self.settings.database_env} is not set"
        return [Finding("database", False, missing, "set it where the supervisor starts")]

    def dry_run(self, options: Mapping[str, Any]) -> str:
        from supervisor import run_task

        harvest: Harvest = run_task(self._task())
        top = pickle.loads(harvest.pages[0])[:TERMS_IN_A_DRY_RUN] if harvest.pages else []
        lines = [str(harvest), *(f"{entry.frequency:>10,}  {entry.term}" for entry in top)]
        return "\n".join(map(printable, lines))

    async def run(self, run: "Run") -> Verdict | None:
        from curation import backlog

        task = self._task()
        name = self.settings.catalog.name if self.settings.catalog else "query"
        run.plan([name])
        async with run.item(name) as item:
            harvest: Harvest = await item.call(task)
            added = 0
            for page in harvest.pages:
                add = partial(backlog.add_counted, job=self._into, entries=pickle.loads(page))
                added += await run.write(add, "add")
            outcome = Outcome.INCOMPLETE if harvest.skipped else Outcome.OK
            await item.finish(outcome, f'{added:,} new terms for "{self._into}"; {harvest}')
        if item.outcome is Outcome.OK:
            return None
        statuses = {Outcome.INCOMPLETE: RunStatus.PARTIAL, Outcome.TIMED_OUT: RunStatus.TIMED_OUT}
        return Verdict(statuses.get(item.outcome or Outcome.FAILED, RunStatus.FAILED), item.detail)

    @property
    def _database(self) -> str:
        return self.settings.database or os.environ.get(self.settings.database_env or "", "")

    def _task(self) -> Task:
        settings, seconds = self.settings, self.ladder()[0].seconds
        if settings.query and not self._database:
            raise ConfigError(f"${settings.database_env} is not set")
        catalogue = Catalogue(
            path=settings.catalog,
            format=settings.format,
            database=self._database,
            query=settings.query or "",
            folder=self.config.path.parent,
            column=settings.column,
            seconds=seconds,
        )
        arguments = (catalogue, settings.min_count)
        return Task(
            target="curation.mining.counting:count", args=arguments, name="mining", timeout=seconds
        )
