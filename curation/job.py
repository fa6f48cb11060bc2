"""`DrainJob`, which drains a backlog through a model, and the `curate` kind, which has terms."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import click

from curation.drain.settings import CurateSettings, DrainSettings
from curation.ingredients import DEFAULT_PROMPT, DEFAULT_SCHEMA, FIRST_CANARY, is_about_food
from curation.model.clocks import ModelClocks, fit_clocks
from curation.model.tasks import NEED, ModelTaskFactory, RowToAsk
from curation.prompt.spec import PromptSpec, load_prompt_spec
from supervisor import Finding, Job, Rung, Verdict
from supervisor.shared import Weight, jobs_of_kind

if TYPE_CHECKING:
    from curation.backlog.base import Backlog
    from curation.backlog.overlay import TermBacklog
    from curation.drain.loop import Drain
    from supervisor import Run

S = TypeVar("S", bound=DrainSettings)


class DrainJob(Job[S]):
    """What `curate` and `label` jobs share: checks, clocks, flags, and a `Drain` for each run.

    Modules that need SQLAlchemy are imported where they are used, so that loading a job is quick.
    """

    clock_names: ClassVar[Sequence[str]] = ("model", "batch")
    options = (
        click.Option(["--until-done"], is_flag=True, help="Go on until no row is open."),
        click.Option(
            ["--concurrency"], type=click.IntRange(min=1), help="The most model calls at once."
        ),
        click.Option(["--limit"], type=click.IntRange(min=1), help="The most rows to take."),
    )

    def clocks(self) -> ModelClocks:
        return fit_clocks(
            timeout=self.settings.model.timeout,
            retries=self.settings.model.max_retries,
            model=self.config.clocks.get("model"),
            batch=self.config.clocks.get("batch"),
            run=self.run_clock(),
        )

    def ladder(self) -> list[Rung]:
        return self.clocks().rungs

    def run_timeout(self, options: Mapping[str, Any]) -> float | None:
        """The run's limit.

        `--until-done` is free of `clocks.run`, but not of the job's `timeout`.
        """
        return self.settings.timeout if options.get("until_done") else super().run_timeout(options)

    def prompt_spec(self) -> PromptSpec:
        """The prompt and schema, read anew each time so that the next run sees an edit."""
        raise NotImplementedError

    def backlog(self) -> "Backlog":
        """The job's stored rows, under its present prompt and schema."""
        raise NotImplementedError

    def task_factory(self, spec: PromptSpec) -> ModelTaskFactory:
        return ModelTaskFactory(self.settings.model, spec, self.clocks(), self.settings.batch_size)

    def secrets(self) -> Iterable[str]:
        return self.settings.model.secrets()

    def check(self) -> list[str]:
        self.prompt_spec()
        warnings = [finding.detail for finding in self.diagnose() if not finding.ok]
        requested = self.settings.concurrency
        if (allowed := self._planned_concurrency(requested)) < requested:
            warnings.append(f"concurrency {requested} is held to {allowed} by [limits]")
        return warnings

    def diagnose(self) -> list[Finding]:
        return self.settings.model.diagnose()

    def describe_run(self, waiting: Iterable[RowToAsk], options: Mapping[str, Any]) -> str:
        """The first request, and the likely tokens and cost of this run and of the whole job."""
        from curation.drain.estimate import describe_run

        return describe_run(
            waiting,
            self.settings,
            self.task_factory(self.prompt_spec()),
            max_rows=self._max_rows(options),
            at_once=self._planned_concurrency(self._requested_concurrency(options)),
        )

    async def run(self, run: "Run") -> Verdict:
        return await self.new_drain(run, self.backlog()).run()

    def new_drain(self, run: "Run", backlog: "Backlog") -> "Drain":
        from curation.drain.concurrency import ConcurrencyLimit
        from curation.drain.gateway import ModelGateway
        from curation.drain.loop import Drain

        self.settings.model.require_variables()  # The run fails before it takes a row.
        requested = self._requested_concurrency(run.options)
        allowed = self._planned_concurrency(requested)
        concurrency = ConcurrencyLimit(allowed, self.clocks().client.timeout)
        note = f" ({requested} is held to that by [limits])" if allowed < requested else ""
        run.log.info("concurrency starts at {}, up to {}{}", concurrency.limit, allowed, note)
        gateway = ModelGateway(run, self.settings, self.task_factory(backlog.spec), concurrency)
        ceiling = partial(self.allowed_concurrency, requested)
        return Drain(run, self.settings, gateway, backlog, self._max_rows(run.options), ceiling)

    def _requested_concurrency(self, options: Mapping[str, Any]) -> int:
        return int(options.get("concurrency") or self.settings.concurrency)

    def _planned_concurrency(self, requested: int) -> int:
        """What a cluster's workers have room for is known only during a run."""
        return requested if self.settings.cluster else self.allowed_concurrency(requested)

    def allowed_concurrency(self, requested: int, caps: Weight | None = None) -> int:
        """As much of `requested` as `caps`, or else those in [limits], have room for."""
        caps, own = caps or self.config.limits.caps, self.settings
        by_processes = caps.processes // (own.processes or NEED.processes)
        by_threads = caps.threads // (own.threads or NEED.threads)
        return max(min(requested, caps.children, by_processes, by_threads), 1)

    def _max_rows(self, options: Mapping[str, Any]) -> float:
        default = math.inf if options.get("until_done") else self.settings.rows_per_run
        return float(options.get("limit") or default)


class CurateJob(DrainJob[CurateSettings]):
    """Drains the terms that are imported, mined or resolved."""

    settings_type = CurateSettings
    example = """\
# [jobs.taxonomy-curate]
# kind = "curate"
# batch_size = 40
# concurrency = 4
# every = "1h"
#
# [jobs.taxonomy-curate.model]
# base_url = "http://127.0.0.1:8080/v1"
# name = "my-model"
# timeout = "90s"
# max_retries = 1
"""

    def prompt_spec(self) -> PromptSpec:
        return load_prompt_spec(
            self.settings.prompt,
            self.settings.schema,
            default_prompt=DEFAULT_PROMPT,
            default_schema=DEFAULT_SCHEMA,
            output=self.settings.model.output,
        )

    def splits_labels(self) -> bool:
        """Whether a label is an ingredient list to split, or else one term."""
        if self.settings.split is not None:
            return self.settings.split
        if not self.settings.schema or self._is_mined():
            return True
        spec = self.prompt_spec()
        return is_about_food(f"{spec.prompt} {spec.schema}")

    def _is_mined(self) -> bool:
        mines = (self.config.job_tables[job] for job in jobs_of_kind(self.config, "mine"))
        return any(table.get("into", self.name) == self.name for table in mines)

    def backlog(self) -> "TermBacklog":
        from curation.backlog.overlay import TermBacklog

        return TermBacklog(self.name, self.prompt_spec(), FIRST_CANARY)

    def dry_run(self, options: Mapping[str, Any]) -> str:
        from curation.backlog.tables import RowState
        from supervisor import connect

        backlog = self.backlog()
        with connect(self.config) as connection:
            waiting = map(backlog.to_ask, backlog.stream(connection, RowState.OPEN))
            return self.describe_run(waiting, options)
