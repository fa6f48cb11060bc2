"""A job kind whose items do nothing, each in a fresh child."""

import asyncio

from supervisor import Job, JobSettings, Outcome, Task


class NoopSettings(JobSettings, frozen=True, kw_only=True):
    count: int


class NoopJob(Job[NoopSettings]):
    settings_type = NoopSettings

    async def run(self, run):
        numbers = iter(range(self.settings.count))
        task = Task(target="os:getpid", name="noop", timeout=10)

        async def work():
            for number in numbers:
                async with run.item(str(number)) as item:
                    await item.finish(Outcome.OK, str(await item.call(task)))

        await asyncio.gather(*(work() for _ in range(4)))
