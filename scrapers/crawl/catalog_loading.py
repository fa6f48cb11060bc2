"""Loading a catalog into a run, one piece at a time, so that other jobs go on meanwhile."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from scrapers.catalog.company import Company
from scrapers.catalog.packing import PackedCatalog, pack, unpack
from scrapers.postings.companies import (
    StoredCompany,
    load_companies,
    sync_companies,
    unlist_companies,
)
from supervisor import Run, Task

CATALOG_CLOCK = 120.0


class LoadedCatalog:
    """The companies that a run has planned. Each has its row in the database."""

    def __init__(self, run: Run, pieces: list[bytes]) -> None:
        self._run = run
        self._pieces = pieces

    async def chosen(self) -> AsyncIterator[StoredCompany]:
        """Yield them in the catalog's order, reading a piece's histories when it is reached."""
        for piece in self._pieces:
            load = partial(load_companies, job=self._run.job, listed=unpack(piece))
            for stored in await self._run.read(load, "history"):
                yield stored


async def load_catalog(
    run: Run, path: Path, country: str | None, encoding: str | None
) -> LoadedCatalog:
    """Read the catalog in a child, plan the run's items, and bring `companies` in line with it.

    Raises InputError, before anything is written, for a bad file or an unknown name in `--only`.
    """
    target = "scrapers.catalog.task:read_packed"
    packed: PackedCatalog = await run.call(
        Task(target=target, args=(path, country, encoding), name="catalog", timeout=CATALOG_CLOCK)
    )
    for problem in packed.first_problems:
        run.log.warning("{}: {}", path.name, problem)
    if unlogged := packed.problem_count - len(packed.first_problems):
        run.log.warning("{} more problems; `stepclock check` lists them all", unlogged)

    only = await _named_by_only(run, packed.pieces) if run.options.get("only") else None
    chosen_pieces: list[bytes] = []
    listed_ids: set[int] = set()
    for piece in packed.pieces:
        listed = unpack(piece)
        names = set(run.selected(_names(listed))) if only is None else only
        chosen = [company for company in listed if company.name in names]
        run.plan(_names(chosen))
        if chosen:
            chosen_pieces.append(piece if len(chosen) == len(listed) else pack(chosen))
        sync = partial(sync_companies, job=run.job, listed=listed)
        listed_ids.update(await run.write(sync, "sync"))
    after: int | None = 0
    while after is not None:
        unlist = partial(unlist_companies, job=run.job, keep=listed_ids, after=after)
        after = await run.write(unlist, "unlist")
    return LoadedCatalog(run, chosen_pieces)


async def _named_by_only(run: Run, pieces: list[bytes]) -> set[str]:
    """The names that `--only` selects. For a mistyped one, the first piece gives suggestions."""
    wanted = {name.casefold() for name in run.options["only"]}
    candidates = _names(unpack(pieces[0]))
    for piece in pieces[1:]:
        candidates += [name for name in _names(unpack(piece)) if name.casefold() in wanted]
        await asyncio.sleep(0)
    return set(run.selected(candidates))


def _names(companies: list[Company]) -> list[str]:
    return [company.name for company in companies]
