"""Loading a catalog into a run, one piece at a time, so that other jobs go on meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Container
from functools import partial

from scrapers.catalog.company import Company
from scrapers.catalog.packing import pack, unpack
from scrapers.catalog.source import CATALOG_STEP, CatalogSource
from scrapers.identity.catalog_plan import TASK_CLOCK, PackedCatalog
from scrapers.postings.catalog_steps import finish_steps, make_steps
from scrapers.postings.companies import StoredCompany, add_companies, load_companies, pack_stored
from scrapers.postings.job_renaming import left_behind, renaming_hints
from supervisor import Need, Run, Task

# The child holds the largest catalog twice: as it is now, and as it is stored.
CATALOG_NEED = Need(memory=3 << 30)


class LoadedCatalog:
    """The companies that a run has planned. Each has its row in the database."""

    def __init__(self, run: Run, pieces: list[bytes]) -> None:
        self._run = run
        self._pieces = pieces

    async def chosen(self) -> AsyncIterator[StoredCompany]:
        """Yield them in the catalog's order, reading a piece's histories when it is reached."""
        for piece in self._pieces:
            load = partial(load_companies, job=self._run.job, listed=unpack(piece, Company))
            for stored in await self._run.read(load, "history"):
                yield stored


async def load_catalog(run: Run, source: CatalogSource, jobs: Container[str]) -> LoadedCatalog:
    """Read the catalog in a child, plan the run's items, and bring `companies` in line with it.

    `jobs` are the configured ones. Raises InputError, before any of it is written, for a bad
    file or an unknown name in `--only`.
    """
    await finish_steps(run, run.job)
    stored = await _stored_pieces(run)
    target = "scrapers.identity.catalog_plan:read_packed"
    task = Task(
        target=target,
        args=(source, stored),
        name=CATALOG_STEP,
        timeout=TASK_CLOCK,
        need=CATALOG_NEED,
    )
    packed: PackedCatalog = await run.call(task)
    for problem in packed.first_problems:
        run.log.warning("{}: {}", source.name, problem)
    if unlogged := packed.problem_count - len(packed.first_problems):
        run.log.warning("{} more problems; `stepclock check` lists them all", unlogged)

    if not stored:
        await _hint_at_renaming(run, packed.pieces, jobs)
    only = await _named_by_only(run, packed.pieces) if run.options.get("only") else None
    chosen_pieces: list[bytes] = []
    for piece in packed.pieces:
        listed = unpack(piece, Company)
        names = set(run.selected(_names(listed))) if only is None else only
        chosen = [company for company in listed if company.name in names]
        run.plan(_names(chosen))
        if chosen:
            chosen_pieces.append(piece if len(chosen) == len(listed) else pack(chosen))
        # Each piece waits for a transaction, so that the plan's rows don't pile up.
        await run.write(
            partial(add_companies, job=run.job, listed=[] if stored else listed), "sync"
        )
    await make_steps(run, packed.steps)
    for note in packed.notes:
        run.log.info("{}: {}", source.name, note)
    return LoadedCatalog(run, chosen_pieces)


async def _stored_pieces(run: Run) -> list[bytes]:
    pieces: list[bytes] = []
    after: int | None = 0
    while after is not None:
        piece, after = await run.read(partial(pack_stored, job=run.job, after=after), "companies")
        if piece:
            pieces.append(piece)
    return pieces


async def _hint_at_renaming(run: Run, pieces: list[bytes], jobs: Container[str]) -> None:
    samples = await run.read(partial(left_behind, job=run.job, configured=jobs), "companies")
    if sampled := {name.casefold() for sample in samples.values() for name in sample}:
        for hint in renaming_hints(samples, set(await _names_among(pieces, sampled))):
            run.log.warning("{}", hint)


async def _names_among(pieces: list[bytes], folded: Container[str]) -> list[str]:
    found = []
    for piece in pieces:
        found += [name for name in _names(unpack(piece, Company)) if name.casefold() in folded]
        await asyncio.sleep(0)
    return found


async def _named_by_only(run: Run, pieces: list[bytes]) -> set[str]:
    """The names that `--only` selects. For a mistyped one, the first piece gives suggestions."""
    wanted = {name.casefold() for name in run.options["only"]}
    candidates = _names(unpack(pieces[0], Company)) + await _names_among(pieces[1:], wanted)
    return set(run.selected(candidates))


def _names(companies: list[Company]) -> list[str]:
    return [company.name for company in companies]
