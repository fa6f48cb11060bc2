"""Builds the tasks of a `python` job from its settings."""

import os
from collections.abc import Mapping
from pathlib import Path

from supervisor.browser.settings import BROWSER_NEED, BrowserSettings
from supervisor.config.database_url import SQLITE
from supervisor.config.file import Config
from supervisor.files.spool import Spool
from supervisor.functions.packing import PackedFile
from supervisor.functions.protocol import Clocks, ItemTable, ListedItem, Program, ShippingList
from supervisor.functions.settings import PythonSettings, as_reference
from supervisor.processes.protocol.task import Need, PortableTask, Task
from supervisor.runs.command import even_share
from supervisor.weight import Weight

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
        self._settings, self._config = settings, config
        secrets = {name: os.environ[name] for name in settings.secrets if os.environ.get(name)}
        self.missing_secrets = [name for name in settings.secrets if name not in secrets]
        self.calls_no_code_here = settings.cluster and not items_function
        self._reuse = settings.items_per_child if items else 1
        self.program = Program(
            folder=str(folder),
            cwd=str(settings.cwd or folder),
            env=settings.env | secrets,
            params=dict(params),
            function=as_reference(settings.function) or "",
            setup=settings.setup and as_reference(settings.setup),
            has_items=items is not None,
            items_function=items_function,
            browser=browser if settings.browser else None,
            context=settings.context,
            clocks=clocks,
            single_use=self._reuse == 1,
            secrets=tuple(secrets),
        )
        self._need = self._need_within(config.limits.caps)

    def _program_here(self) -> Program:
        """For a task on the supervisor's host. A cluster job's `cwd` may be only on its workers."""
        is_elsewhere = self._settings.cluster and not os.path.isdir(self.program.cwd)
        return self.program._replace(cwd=self.program.folder) if is_elsewhere else self.program

    def _need_within(self, caps: Weight) -> Need:
        settings, (processes, threads) = self._settings, even_share(caps)
        processes = settings.processes or processes
        threads = settings.threads or max(threads, processes)
        return Need(processes, threads, settings.memory or MEMORY)

    def item(self, item: ListedItem, run_folder: Path, caps: Weight, shipment: str | None) -> Task:
        """`caps` are those of the hosts that may run it. `shipment` is as in `Program`."""
        has_browser = self.program.browser is not None
        target = "browser:call_item_with_page" if has_browser else "session:call_item"
        return PortableTask(
            target=f"{_CHILD}.{target}",
            args=(self.program._replace(shipment=shipment), str(run_folder), item),
            name="item",
            timeout=self.program.clocks.attempt + BETWEEN_STEPS,
            need=BROWSER_NEED if has_browser else self._need_within(caps),
            reuse=self._reuse,
            repeatable=False,  # Only `retries` may call the user's function twice.
        )

    def listing(self, spool: Spool[ListedItem]) -> Task:
        return Task(
            target=f"{_CHILD}.listing:list_items",
            args=(self._program_here(), self.table, spool.address),
            name="list",
            timeout=self.program.clocks.listing,
            need=self._need,
            repeatable=self.table is not None,
        )

    def inspection(self) -> Task:
        return Task(
            target=f"{_CHILD}.inspection:inspect_code",
            args=(self._program_here(),),
            name="check",
            timeout=self.program.clocks.setup + BETWEEN_STEPS,
            need=self._need,
            repeatable=False,
        )

    def packing(self) -> Task:
        config = self._config
        private = [config.path, config.state_dir, config.log_dir]
        if cluster := config.cluster:  # The certificate's file may hold the key too.
            private += filter(None, (cluster.tls_key, cluster.tls_cert))
        if (database := config.database.removeprefix(SQLITE)) != config.database:
            private += [Path(database + ending) for ending in ("", "-wal", "-shm")]
        paths = [str(path) for path in private if path]
        return Task(
            target=f"{_CHILD}.shipping:pack_sources",
            args=(ShippingList(self.program.folder, self._settings.ship, paths),),
            name="pack the code",
            timeout=self.program.clocks.listing,
        )

    def unpacking(self, shipment: str, files: list[PackedFile]) -> Task:
        return Task(
            target=f"{_CHILD}.on_worker:receive_code",
            args=(shipment, files),
            name="unpack the code",
            timeout=TIDY_CLOCK,
        )

    def storing(self, files: list[PackedFile], run_folder: Path) -> Task:
        return Task(
            target="supervisor.functions.packing:unpack",
            args=(str(run_folder), files),
            name="store files",
            timeout=TIDY_CLOCK,
            reuse=self._reuse,
        )

    def tidying(self, job_folder: Path, keep: float) -> Task:
        return Task(
            target=f"{_CHILD}.kept_files:remove_old_runs",
            args=(str(job_folder), float(keep)),
            name="remove old files",
            timeout=min(TIDY_CLOCK, self.program.clocks.setup),
        )
