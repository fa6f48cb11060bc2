"""The `python` job kind: a function of the user's, called once or for each item."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from supervisor.clocks.ladder import Rung
from supervisor.functions.ladder import fit_clocks
from supervisor.functions.protocol import Clocks
from supervisor.functions.settings import PythonSettings
from supervisor.functions.tasks import TaskFactory
from supervisor.outcomes import Verdict
from supervisor.runs.job import Finding, Job
from supervisor.runs.params import params_of

if TYPE_CHECKING:
    import sqlalchemy as sa

    from supervisor.runs.run import Run


class PythonJob(Job[PythonSettings]):
    """Nothing here imports the user's module: `check`, `doctor` and a run all ask a child.

    The methods import what they need, since most commands only load the job.
    """

    settings_type = PythonSettings
    selectable = True
    row_key = "item"
    _selects_in_pages = True
    example = """\
# [jobs.prices]
# kind = "python"
# function = "monitor:check"  # `def check(item, page)` in monitor.py, beside this file
# items = "urls.csv"          # or "monitor:urls"; leave it out for one call
# browser = true
# item_timeout = "30s"
# retries = 2
# every = "1h"
"""

    @cached_property
    def _fitted(self) -> tuple[Clocks, list[Rung]]:
        cluster = self.config.cluster if self.settings.cluster else None
        return fit_clocks(self.settings, self.run_clock(), cluster.lease if cluster else 0.0)

    @property
    def _files(self) -> Path:
        return self.config.state_dir / "files" / self.name

    def _tasks(self, options: Mapping[str, Any]) -> TaskFactory:
        return TaskFactory(self.settings, self.config, self._fitted[0], params_of(options))

    def ladder(self) -> list[Rung]:
        return self._fitted[1]

    def secrets(self) -> Iterable[str]:
        return self._tasks({}).program.secret_values()

    def check(self) -> list[str]:
        from supervisor.functions import checks

        return checks.check(self.settings, self.config.limits, self._tasks({}))

    def diagnose(self) -> list[Finding]:
        from supervisor.functions import checks

        return checks.diagnose(self.settings, self._tasks({}))

    def dry_run(self, options: Mapping[str, Any]) -> str:
        from supervisor.functions import checks

        tasks = self._tasks(options)
        return checks.dry_run(self.name, self.config, tasks, options, resume=self.settings.resume)

    def rows(
        self, connection: "sa.Connection", after: int
    ) -> tuple[list[dict[str, Any]], int | None]:
        """Each item's latest value as `value`. If that is an object, its keys are columns too."""
        from supervisor.store.queries.results import result_page

        page, next_after = result_page(connection, self.name, after)
        rows = []
        for result in page:
            fields = result.value if isinstance(result.value, dict) else {}
            name = {"item": result.item}
            rows.append({**name, "value": result.value, **fields, **name})
        return rows, next_after

    async def run(self, run: "Run") -> Verdict | None:
        from supervisor.functions.function_run import FunctionRun

        tasks = self._tasks(run.options)
        return await FunctionRun(run._state, self.settings, tasks, self._files).run()
