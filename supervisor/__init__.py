"""stepclock's public names. Everything below this module is private.

Each is imported at first use: children and keepers load this package, and must stay small.
"""

import importlib
import time
from typing import TYPE_CHECKING

# A module of ours whose file is younger than this may have been upgraded since it was loaded.
_IMPORTED_AT = time.time()
_HOMES = {
    "errors": (
        "ChildCrashed ConfigError DatabaseError HostError InputError OverLimit StepclockError "
        "StepTimeout"
    ),
    "text": "iso printable storable",
    "clocks.durations": "Duration Size format_duration",
    "clocks.ladder": "Clock Rung fit_ladder require_above",
    "files.reading": "Row read_table",
    "files.writing": "write_rows",
    "config.file": "Config load_config",
    "config.settings": "Settings",
    "config.sections": "JobSettings",
    "processes.executor.api": "Executor run_task",
    "processes.child.reporting": "in_child log",
    "processes.child.steps": "step",
    "processes.protocol.task": "Need Task",
    "store.connect": "connect",
    "store.columns": "Instant upsert",
    "store.migrate": "Tables",
    "runs.item": "Item",
    "runs.job": "Finding Job",
    "runs.kinds": "load_job",
    "outcomes": "Outcome RunStatus Verdict outcome_of",
    "runs.run": "Run",
    "cli.common": "pass_config",
    "cli.output": "print_table",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from supervisor.cli.common import pass_config
    from supervisor.cli.output import print_table
    from supervisor.clocks.durations import Duration, Size, format_duration
    from supervisor.clocks.ladder import Clock, Rung, fit_ladder, require_above
    from supervisor.config.file import Config, load_config
    from supervisor.config.sections import JobSettings
    from supervisor.config.settings import Settings
    from supervisor.errors import (
        ChildCrashed,
        ConfigError,
        DatabaseError,
        HostError,
        InputError,
        OverLimit,
        StepclockError,
        StepTimeout,
    )
    from supervisor.files.reading import Row, read_table
    from supervisor.files.writing import write_rows
    from supervisor.outcomes import Outcome, RunStatus, Verdict, outcome_of
    from supervisor.processes.child.reporting import in_child, log
    from supervisor.processes.child.steps import step
    from supervisor.processes.executor.api import Executor, run_task
    from supervisor.processes.protocol.task import Need, Task
    from supervisor.runs.item import Item
    from supervisor.runs.job import Finding, Job
    from supervisor.runs.kinds import load_job
    from supervisor.runs.run import Run
    from supervisor.store.columns import Instant, upsert
    from supervisor.store.connect import connect
    from supervisor.store.migrate import Tables
    from supervisor.text import iso, printable, storable
else:

    def __getattr__(name):
        if name not in _HOME_OF:
            raise AttributeError(f"module 'supervisor' has no attribute {name!r}")
        value = getattr(importlib.import_module(f"supervisor.{_HOME_OF[name]}"), name)
        globals()[name] = value
        return value


__all__ = [
    "ChildCrashed",
    "Clock",
    "Config",
    "ConfigError",
    "DatabaseError",
    "Duration",
    "Executor",
    "Finding",
    "HostError",
    "InputError",
    "Instant",
    "Item",
    "Job",
    "JobSettings",
    "Need",
    "Outcome",
    "OverLimit",
    "Row",
    "Run",
    "RunStatus",
    "Rung",
    "Settings",
    "Size",
    "StepTimeout",
    "StepclockError",
    "Tables",
    "Task",
    "Verdict",
    "connect",
    "fit_ladder",
    "format_duration",
    "in_child",
    "iso",
    "load_config",
    "load_job",
    "log",
    "outcome_of",
    "pass_config",
    "print_table",
    "printable",
    "read_table",
    "require_above",
    "run_task",
    "step",
    "storable",
    "upsert",
    "write_rows",
]
