"""Builds the tasks of a `python` job from its settings."""

import os
from collections.abc import Mapping
from pathlib import Path

from supervisor.browser.settings import BROWSER_NEED, BrowserSettings
from supervisor.config.file import Config
from supervisor.files.spool import Spool
from supervisor.functions.protocol import Clocks, ItemTable, ListedItem, Program
from supervisor.functions.settings import PythonSettings, as_reference
from supervisor.processes.protocol.task import Need, Task
from supervisor.runs.command import even_share

MEMORY = 2 << 30
# The steps have the clocks. This is for the moments between them, on a busy host.
BETWEEN_STEPS = 5.0
TIDY_CLOCK = 60.0
_CHILD = "supervisor.functions.child"


class TaskFactory:
    """The tasks of one run, or of one `check`."""

    def __init__(
        self, settings: PythonSettings, config: Config, clocks: Clocks, params: Mapping[str, str]
    ) -> None:
        folder, items = config.path.parent, settings.items
        items_function = as_reference(items) if items else None
        self.table = None
        if items and not items_function:
            path = str(folder / os.path.expanduser(items))
            self.table = ItemTable(path, settings.encoding, settings.sheet)
        browser = BrowserSettings.as_configured(settings.chromium, settings.sandbox, folder)
        self._reuse = settings.items_per_child if items else 1
        self.program = Program(
            folder=str(folder),
            cwd=str(settings.cwd or folder),
            env=settings.env,
            params=dict(params),
            function=as_reference(settings.function) or "",
            setup=settings.setup and as_reference(settings.setup),
            has_items=items is not None,
            items_function=items_function,
            browser=browser if settings.browser else None,
            context=settings.context,
            clocks=clocks,
            single_use=self._reuse == 1,
        )
        processes, threads = even_share(config.limits)
        processes = settings.processes or processes
        threads = settings.threads or max(threads, processes)
        self._need = Need(processes, threads, settings.memory or MEMORY)

    def item(self, item: ListedItem, run_folder: Path) -> Task:
        has_browser = self.program.browser is not None
        target = "browser:call_item_with_page" if has_browser else "session:call_item"
        return Task(
            target=f"{_CHILD}.{target}",
            args=(self.program, str(run_folder), item),
            name="item",
            timeout=self.program.clocks.attempt + BETWEEN_STEPS,
            need=BROWSER_NEED if has_browser else self._need,
            reuse=self._reuse,
            repeatable=False,  # Only `retries` may call the user's function twice.
        )

    def listing(self, spool: Spool[ListedItem]) -> Task:
        return Task(
            target=f"{_CHILD}.listing:list_items",
            args=(self.program, self.table, spool.address),
            name="list",
            timeout=self.program.clocks.listing,
            need=self._need,
            repeatable=self.table is not None,
        )

    def inspection(self) -> Task:
        return Task(
            target=f"{_CHILD}.inspection:inspect_code",
            args=(self.program,),
            name="check",
            timeout=self.program.clocks.setup + BETWEEN_STEPS,
            need=self._need,
            repeatable=False,
        )

    def tidying(self, job_folder: Path, keep: float) -> Task:
        return Task(
            target=f"{_CHILD}.kept_files:remove_old_runs",
            args=(str(job_folder), float(keep)),
            name="remove old files",
            timeout=min(TIDY_CLOCK, self.program.clocks.setup),
        )
