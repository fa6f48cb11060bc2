"""The `curate` job kind: drain a backlog of terms through a model."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import click

from curation.clocks import Clocks, fit_clocks
from curation.model.tasks import NEED, Requests
from curation.settings import CurateSettings
from curation.vocabulary import Vocabulary, load_vocabulary
from supervisor import ConfigError, Finding, Job, Rung, Verdict, printable

if TYPE_CHECKING:
    from supervisor import Run


class CurateJob(Job[CurateSettings]):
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

    def clocks(self) -> Clocks:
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
        return self.settings.timeout if options.get("until_done") else super().run_timeout(options)

    def vocabulary(self) -> Vocabulary:
        """Read afresh each time, so that a service's next run sees an edited prompt."""
        return load_vocabulary(self.settings.prompt, self.settings.schema)

    def secrets(self) -> Iterable[str]:
        return [os.environ.get(self.settings.model.api_key_env or "", "")]

    def check(self) -> list[str]:
        self.vocabulary()
        warnings = [finding.detail for finding in self.diagnose() if not finding.ok]
        if (ceiling := self._ceiling(self.settings.concurrency)) < self.settings.concurrency:
            warnings.append(
                f"concurrency {self.settings.concurrency} is held to {ceiling} by [limits]"
            )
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
        from curation import backlog
        from supervisor import connect

        requests = Requests(self.settings, self.vocabulary(), self.clocks())
        size, model = self.settings.batch_size, self.settings.model
        with connect(self.config) as connection:
            waiting = backlog.count_open(connection, self.name)
            rows = int(min(waiting, self._most_rows(options)))
            first = backlog.open_rows(connection, self.name, None, min(rows, size))
        if not first:
            return "No row is open, so there is nothing to send."
        tokens = [round(count * rows / len(first)) for count in requests.estimate(first)]
        cost, ceiling = model.cost(*tokens), self._ceiling(self._wish(options))
        batches = math.ceil(rows / size)
        body = json.dumps(requests.body(first), ensure_ascii=False, indent=2)
        lines = [
            f"POST {model.url}",
            *body.split("\n"),
            f"This run would take {rows:,} of {waiting:,} open rows, in "
            f"{batches:,} batch{'es' * (batches > 1)}, up to {ceiling} at once.",
            f"Roughly {tokens[0]:,} tokens in and {tokens[1]:,} out"
            + ("." if cost is None else f", at a cost of {cost:,.4f}."),
        ]
        return "\n".join(map(printable, lines))

    async def run(self, run: "Run") -> Verdict:
        # Here, so that the commands which only load the job never import the database layer.
        from curation.drain.concurrency import Concurrency
        from curation.drain.gate import Gate
        from curation.drain.loop import Drain

        self.settings.model.key()
        vocabulary, clocks, wish = self.vocabulary(), self.clocks(), self._wish(run.options)
        concurrency = Concurrency(self._ceiling(wish), clocks.client.timeout)
        held = f" ({wish} is held to that by [limits])" * (concurrency.ceiling < wish)
        run.log.info(
            "concurrency starts at {}, up to {}{}", concurrency.limit, concurrency.ceiling, held
        )
        gate = Gate(run, self.settings, Requests(self.settings, vocabulary, clocks), concurrency)
        most_rows = self._most_rows(run.options)
        return await Drain(run, self.settings, gate, vocabulary.version, most_rows).run()

    def _wish(self, options: Mapping[str, Any]) -> int:
        return int(options.get("concurrency") or self.settings.concurrency)

    def _ceiling(self, wish: int) -> int:
        limits, own = self.config.limits, self.settings
        by_processes = limits.all_processes // (own.processes or NEED.processes)
        by_threads = limits.all_threads // (own.threads or NEED.threads)
        return max(min(wish, limits.children, by_processes, by_threads), 1)

    def _most_rows(self, options: Mapping[str, Any]) -> float:
        share = math.inf if options.get("until_done") else self.settings.rows_per_run
        return float(options.get("limit") or share)
