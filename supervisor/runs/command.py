"""The `command` job kind: any program."""

import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from supervisor.config.sections import JobSettings
from supervisor.outcomes import Outcome, RunStatus, Verdict
from supervisor.processes.protocol.task import PROGRAM, Need, Task, describe_exit
from supervisor.runs.job import Finding, Job
from supervisor.runs.params import as_environment, params_of
from supervisor.runs.secrets import named_as_secrets
from supervisor.weight import Weight

if TYPE_CHECKING:
    from supervisor.runs.run import Run

LEAST_ALLOWANCE = 8  # enough for a shell and its pipeline


def even_share(caps: Weight) -> tuple[int, int]:
    """The processes and threads allowed to a child of which nothing is known."""
    processes, threads = caps.processes // caps.children, caps.threads // caps.children
    return max(processes, LEAST_ALLOWANCE), max(threads, LEAST_ALLOWANCE)


class CommandSettings(JobSettings, frozen=True, kw_only=True):
    command: list[str] | str
    cwd: Path | None = None
    env: dict[str, str] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.command, str):
            raise ValueError(
                'command is a list, such as ["pg_dump", "shop"]; for a shell, ["sh", "-c", "..."]'
            )
        if not self.command or not self.command[0]:
            raise ValueError("command names no program")
        if any("\0" in word for word in (*self.command, *self.env, *self.env.values())):
            raise ValueError("command and env cannot hold a NUL character")


class CommandJob(Job[CommandSettings]):
    """Runs one program as the run's only item. Any exit status but 0 fails the run."""

    settings_type = CommandSettings
    example = """\
# [jobs.backup]
# kind = "command"
# command = ["pg_dump", "-f", "dump.sql", "shop"]
# cwd = "/var/lib/stepclock"  # the service may write only there
# timeout = "10m"
# cron = "11 0 * * *"
# timezone = "Europe/Berlin"
"""

    @property
    def _folder(self) -> Path:
        return self.settings.cwd or self.config.path.parent

    def secrets(self) -> Iterable[str]:
        return named_as_secrets(self.settings.env)

    def check(self) -> list[str]:
        return [finding.detail for finding in self.diagnose() if not finding.ok]

    def diagnose(self) -> list[Finding]:
        if not os.path.isdir(self._folder):
            return [Finding("cwd", False, f"there is no folder {self._folder}", "create it")]
        program = self.settings.command[0]
        wanted = str(self._folder / program) if "/" in program else program
        if found := shutil.which(wanted, path=self.settings.env.get("PATH")):
            return [Finding("program", True, found)]
        remedy = "install it, or give its full path"
        return [Finding("program", False, f'"{program}" is not a program that can be run', remedy)]

    def dry_run(self, options: Mapping[str, Any]) -> str:
        return f"in {self._folder}: {shlex.join(self.settings.command)}"

    async def run(self, run: "Run") -> Verdict | None:
        from supervisor.runs.item import fail_as_program  # Only a supervisor needs SQLAlchemy.

        processes, threads = even_share(self.config.limits.caps)
        env = self.settings.env | as_environment(params_of(run.options))
        if upstream := run.options.get("after_run"):
            env["STEPCLOCK_AFTER_RUN"] = str(upstream)
        task = Task(
            target=PROGRAM,
            args=(list(self.settings.command), str(self._folder), env),
            name="command",
            timeout=self.ladder()[-1].seconds,
            need=Need(processes, threads, memory=None),
            repeatable=False,  # It may have done half of what it does.
        )
        name = os.path.basename(self.settings.command[0])
        run.plan([name])
        async with run.item(name) as item:
            if code := await item.call(task):
                await fail_as_program(item, f"{name} {describe_exit(code)}")
        return None if item.outcome is Outcome.OK else Verdict(RunStatus.FAILED, item.detail)
