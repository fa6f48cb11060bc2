"""A job kind plugged in as a user's would be. Each item calls a function of `tests.faults`."""

import asyncio
from typing import Any

from supervisor import Job, JobSettings, Need, Task


class CallsSettings(JobSettings, frozen=True, kw_only=True):
    calls: dict[str, list[Any]]
    browser: bool = False


class CallsJob(Job[CallsSettings]):
    settings_type = CallsSettings
    selectable = True

    async def run(self, run):
        names = run.selected(self.settings.calls)
        run.plan(names)
        await asyncio.gather(*(self._one(run, name) for name in names))

    async def _one(self, run, name):
        function, *args = self.settings.calls[name]
        browser = self.settings.browser
        need = Need(32, 320, None, browser=True) if browser else Need(16, 32)
        task = Task(
            target=f"tests.faults:{function}", args=tuple(args), name="call", timeout=120, need=need
        )
        async with run.item(name) as item:
            await item.call(task)


class PreparesJob(Job[CallsSettings]):
    """Makes its calls outside any item."""

    settings_type = CallsSettings

    async def run(self, run):
        for function, *args in self.settings.calls.values():
            target = f"tests.faults:{function}"
            await run.call(Task(target=target, args=tuple(args), name="prepare", timeout=120))
