"""Keeps a worker a member of the scheduler: joins, notices a loss, and joins again."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from supervisor.cluster.dask import Dask, Worker, describe
from supervisor.cluster.messages import Advert
from supervisor.cluster.versions import difference, own_versions
from supervisor.cluster.worker.links import Links
from supervisor.errors import ConfigError, HostError
from supervisor.processes.linux.process_tags import new_token
from supervisor.weight import Weight

LOOK_EVERY = 1.0
ASK_LIMIT = 3.0
SILENCE_LIMIT = 15.0


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    name: str
    caps: Weight
    folder: Path
    host: str | None  # to listen on; None for the one by which the scheduler is reached
    port: int  # Dask's own, and the next takes links; 0 for any two


class Joiner:
    """`say` gets each change: None on joining, or else why the worker is not a member."""

    def __init__(
        self, dask: Dask, links: Links, options: WorkerOptions, say: Callable[[str | None], None]
    ) -> None:
        self._dask, self._links, self._options, self._say = dask, links, options, say
        self._advert: Advert | None = None

    async def keep(self) -> None:
        """Never returns. Raises HostError if the address to listen on can't be had."""
        said: str | None = ""
        while True:
            try:
                if differs := difference(await self._dask.ask(ASK_LIMIT), own_versions()):
                    raise ConfigError(f"it has {differs}")
                async with self._join() as worker:
                    self._links.set_address(worker.address)
                    self._say(said := None)
                    try:
                        while True:
                            await asyncio.sleep(LOOK_EVERY)
                            await worker.check()
                    finally:
                        self._links.set_address(None)
            except HostError:
                raise
            except Exception as error:
                if said != (said := describe(error)):
                    self._say(said)
            await asyncio.sleep(LOOK_EVERY / 4)

    def _join(self) -> AbstractAsyncContextManager[Worker]:
        options = self._options
        return self._dask.worker(
            options.caps,
            host=options.host,
            port=options.port,
            folder=options.folder / "dask",
            advertise=self._advertise,
            hold=self._links.hold,
            limit=SILENCE_LIMIT,
        )

    async def _advertise(self, host: str) -> Advert:
        """Links are taken from the first join on, and outlast each membership."""
        if self._advert is None:
            port = self._options.port and self._options.port + 1
            try:
                link = await self._dask.listen(host, port, self._links.serve)
            except OSError as error:
                raise HostError(f"cannot listen on {host}:{port}: {error.strerror}") from None
            self._advert = Advert(
                name=self._options.name, host=socket.gethostname(), link=link, instance=new_token()
            )
        return self._advert
