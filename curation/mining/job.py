"""The `mine` job kind: finds the terms in products' labels, and adds new ones to a backlog."""

import pickle
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from curation.mining.messages import MiningResult, ProductSource
from curation.model.settings import Positive
from curation.sources.diagnosis import diagnose_source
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
    shared,
)

if TYPE_CHECKING:
    from supervisor import Run

DEFAULT_MINING_CLOCK = 280.0
TERMS_IN_A_DRY_RUN = 20


class MineSettings(JobSettings, frozen=True, kw_only=True):
    """A `[jobs.NAME]` section with `kind = "mine"`. docs/curation.md describes each key."""

    into: str | None = None
    catalog: Path | None = None
    format: Literal["csv", "jsonl"] | None = None
    encoding: str | None = None
    query: str | None = None
    database: str | None = None
    database_env: str | None = None
    column: str | None = None
    min_count: Positive = 1

    def __post_init__(self) -> None:
        shared.check_source_keys(self, "catalog", self.catalog, self.encoding)


class MineJob(Job[MineSettings]):
    """Counts the terms in one child, then writes them to the `into` job a page at a time."""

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
        curating = shared.jobs_of_kind(config, "curate")
        self._into = settings.into or (curating[0] if len(curating) == 1 else "")
        if self._into not in curating:
            known = ", ".join(curating) or "the file has none"
            raise ConfigError(f'"into" must name the curate job that gets the terms ({known})')

    def ladder(self) -> list[Rung]:
        return fit_ladder([self.clock("mining", DEFAULT_MINING_CLOCK), self.run_clock()])

    def secrets(self) -> Iterable[str]:
        return shared.database_passwords(self.settings)

    def check(self) -> list[str]:
        return [finding.detail for finding in self.diagnose() if not finding.ok]

    def diagnose(self) -> list[Finding]:
        return diagnose_source("catalog", self.settings.catalog, self.settings.database_env)

    def dry_run(self, options: Mapping[str, Any]) -> str:
        from supervisor import run_task

        result: MiningResult = run_task(self._task())
        top = pickle.loads(result.pages[0])[:TERMS_IN_A_DRY_RUN] if result.pages else []
        lines = [str(result), *(f"{term.frequency:>10,}  {term.term}" for term in top)]
        return "\n".join(map(printable, lines))

    async def run(self, run: "Run") -> Verdict | None:
        from curation.backlog import store

        task = self._task()
        name = self.settings.catalog.name if self.settings.catalog else "query"
        run.plan([name])
        async with run.item(name) as item:
            result: MiningResult = await item.call(task)
            for warning in result.warnings:
                item.log.warning("{}", warning)
            added = 0
            for page in result.pages:
                add = partial(store.add_counted, job=self._into, new_terms=pickle.loads(page))
                added += await run.write(add, "add")
            shared.report_work_done(run, result.labels, result.labels + result.skipped, "labels")
            outcome = Outcome.INCOMPLETE if result.skipped else Outcome.OK
            await item.finish(outcome, f'{added:,} new terms for "{self._into}"; {result}')
        if item.outcome is Outcome.OK:
            return None
        statuses = {Outcome.INCOMPLETE: RunStatus.PARTIAL, Outcome.TIMED_OUT: RunStatus.TIMED_OUT}
        return Verdict(statuses.get(item.outcome or Outcome.FAILED, RunStatus.FAILED), item.detail)

    def _task(self) -> Task:
        settings, seconds = self.settings, self.ladder()[0].seconds
        folder = self.config.path.parent
        source = ProductSource(
            path=settings.catalog,
            format=settings.format,
            encoding=settings.encoding,
            query=shared.query_from_keys(settings, folder) if settings.query else None,
            column=settings.column,
            seconds=seconds,
            splits=self.config.job_tables[self._into].get("split") is not False,
        )
        target = "curation.mining.counting:count_terms"
        return Task(
            target=target, args=(source, settings.min_count), name="mining", timeout=seconds
        )
