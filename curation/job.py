"""The `curate` job kind: drains a backlog of terms through a model."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from curation.drain.settings import CurateSettings
from curation.ingredients import DEFAULT_PROMPT, DEFAULT_SCHEMA
from curation.model.clocks import ModelClocks, fit_clocks
from curation.model.tasks import NEED, ModelTaskFactory
from curation.prompt.spec import PromptSpec, load_prompt_spec
from supervisor import ConfigError, Finding, Job, Rung, Verdict, printable

if TYPE_CHECKING:
    from supervisor import Run


class CurateJob(Job[CurateSettings]):
    """Checks the job's settings, and starts a `Drain` for each run."""

    settings_type = CurateSettings
    clock_names = ("model", "batch")
    options = (
        click.Option(["--until-done"], is_flag=True, help="Go on until no row is open."),
        click.Option(
            ["--concurrency"], type=click.IntRange(min=1), help="The most model calls at once."
        ),
        click.Option(["--limit"], type=click.IntRange(min=1), help="The most rows to take."),
    )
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
        """`--until-done` is free of `clocks.run`, but not of the job's own `timeout`."""
        return self.settings.timeout if options.get("until_done") else super().run_timeout(options)

    def prompt_spec(self) -> PromptSpec:
        """The prompt and schema, read anew each time so that the next run sees an edit."""
        return load_prompt_spec(
            self.settings.prompt,
            self.settings.schema,
            default_prompt=DEFAULT_PROMPT,
            default_schema=DEFAULT_SCHEMA,
        )

    def task_factory(self, spec: PromptSpec) -> ModelTaskFactory:
        return ModelTaskFactory(self.settings.model, spec, self.clocks(), self.settings.batch_size)

    def secrets(self) -> Iterable[str]:
        return [os.environ.get(self.settings.model.api_key_env or "", "")]

    def check(self) -> list[str]:
        self.prompt_spec()
        warnings = [finding.detail for finding in self.diagnose() if not finding.ok]
        requested = self.settings.concurrency
        if (allowed := self._allowed_concurrency(requested)) < requested:
            warnings.append(f"concurrency {requested} is held to {allowed} by [limits]")
        return warnings

    def diagnose(self) -> list[Finding]:
        if not (name := self.settings.model.api_key_env):
            return []
        try:
            self.settings.model.key()
        except ConfigError as error:
            return [Finding("API key", False, str(error), "set it where the supervisor starts")]
        return [Finding("API key", True, f"${name} is set")]

    def dry_run(self, options: Mapping[str, Any]) -> str:
        """The first request, and an estimate of the whole run's batches, tokens and cost."""
        from curation.backlog import store
        from supervisor import connect

        tasks = self.task_factory(self.prompt_spec())
        size, model = self.settings.batch_size, self.settings.model
        with connect(self.config) as connection:
            waiting = store.count_open(connection, self.name)
            rows = int(min(waiting, self._max_rows(options)))
            first = store.open_rows(connection, self.name, None, min(rows, size))
        if not first:
            return "No row is open, so there is nothing to send."
        tokens = [round(count * rows / len(first)) for count in tasks.estimate_tokens(first)]
        cost = model.cost(*tokens)
        at_once = self._allowed_concurrency(self._requested_concurrency(options))
        batches = "1 batch" if rows <= size else f"{math.ceil(rows / size):,} batches"
        body = json.dumps(tasks.body(first), ensure_ascii=False, indent=2)
        lines = [
            f"POST {model.url}",
            *body.split("\n"),
            f"This run would take {rows:,} of {waiting:,} open rows, in {batches}, "
            f"up to {at_once} at once.",
            f"Roughly {tokens[0]:,} tokens in and {tokens[1]:,} out"
            + ("." if cost is None else f", at a cost of {cost:,.4f}."),
        ]
        return "\n".join(map(printable, lines))

    async def run(self, run: "Run") -> Verdict:
        # Imported here, so that commands that only load the job never import SQLAlchemy.
        from curation.drain.concurrency import ConcurrencyLimit
        from curation.drain.gateway import ModelGateway
        from curation.drain.loop import Drain

        self.settings.model.key()  # A missing key fails the run before it takes a row.
        spec, requested = self.prompt_spec(), self._requested_concurrency(run.options)
        allowed = self._allowed_concurrency(requested)
        concurrency = ConcurrencyLimit(allowed, self.clocks().client.timeout)
        note = f" ({requested} is held to that by [limits])" if allowed < requested else ""
        run.log.info("concurrency starts at {}, up to {}{}", concurrency.limit, allowed, note)
        gateway = ModelGateway(run, self.settings, self.task_factory(spec), concurrency)
        drain = Drain(run, self.settings, gateway, spec.version, self._max_rows(run.options))
        return await drain.run()

    def _requested_concurrency(self, options: Mapping[str, Any]) -> int:
        return int(options.get("concurrency") or self.settings.concurrency)

    def _allowed_concurrency(self, requested: int) -> int:
        """As much of `requested` as the caps in [limits] have room for."""
        limits, own = self.config.limits, self.settings
        by_processes = limits.all_processes // (own.processes or NEED.processes)
        by_threads = limits.all_threads // (own.threads or NEED.threads)
        return max(min(requested, limits.children, by_processes, by_threads), 1)

    def _max_rows(self, options: Mapping[str, Any]) -> float:
        default = math.inf if options.get("until_done") else self.settings.rows_per_run
        return float(options.get("limit") or default)
