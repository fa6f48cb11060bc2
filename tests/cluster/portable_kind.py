"""A job kind whose tasks may be repeated, as a scrape's and a model's are."""

import asyncio

from supervisor import Job, Need
from supervisor.shared import PortableSettings, PortableTask


class RepeatableJob(Job[PortableSettings]):
    settings_type = PortableSettings

    async def run(self, run):
        params = dict(run.options["params"])
        await asyncio.gather(*(self._do(run, name, params) for name in params["items"].split()))

    async def _do(self, run, name, params):
        task = PortableTask(
            target="tests.cluster.gated:act",
            args=(name, params),
            name="act",
            timeout=120,
            need=Need(8, 16),
        )
        async with run.item(name) as item:
            await item.call(task)
