"""The catalog's task: reads it, and plans the writes that bring `companies` in line with it."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from scrapers.catalog.packing import pack_pieces, unpack
from scrapers.catalog.reading import read_catalog
from scrapers.catalog.source import CATALOG_CLOCK, CATALOG_STEP, CatalogSource
from scrapers.identity.companies import match_companies
from scrapers.identity.company_row import CompanyRow
from supervisor import printable, step

LINES_SENT = 100
MATCH_CLOCK = 180.0
TASK_CLOCK = CATALOG_CLOCK + MATCH_CLOCK + 30  # with time to start, and to pack the plan


@dataclass
class CatalogPlan:
    writes: list[CompanyRow] = field(default_factory=list)  # to be made in this order
    notes: list[str] = field(default_factory=list)  # of the first companies that changed


@dataclass(frozen=True, slots=True)
class PackedCatalog:
    pieces: list[bytes]  # of Company
    steps: list[bytes]  # of CompanyRow; none if nothing is stored yet
    first_problems: list[str]
    problem_count: int
    notes: list[str]


def read_packed(source: CatalogSource, stored_pieces: list[bytes]) -> PackedCatalog:
    gc.disable()  # The rows form no cycles, and the child ends with this call.
    with step(CATALOG_STEP, CATALOG_CLOCK):
        catalog, plan = read_catalog(source), CatalogPlan()
        pieces = pack_pieces(catalog.companies)
    if stored_pieces:
        with step("match", MATCH_CLOCK):
            listed = [CompanyRow.of(company) for company in catalog.companies]
            catalog.companies.clear()
            stored = [row for piece in stored_pieces for row in unpack(piece, CompanyRow)]
            plan = plan_writes(listed, stored)
    problems = catalog.problems
    return PackedCatalog(
        pieces, pack_pieces(plan.writes), problems[:LINES_SENT], len(problems), plan.notes
    )


def plan_writes(listed: Sequence[CompanyRow], stored: Sequence[CompanyRow]) -> CatalogPlan:
    """The rows to write. Names are unique in the table, so those that change hands go first."""
    matches, plan = match_companies(listed, stored), CatalogPlan()
    holder_of = {row.name: row for row in stored}
    aside: dict[int, CompanyRow] = {}
    changed, added = [], []
    for index, row in enumerate(listed):
        was, reason = matches.get(index, (None, ""))
        if (holder := holder_of.get(row.name)) and holder is not was:
            aside[holder.id] = holder.set_aside()
        if was is None:
            added.append(row)
        elif not was.listed or was.cells() != row.cells():
            changed.append(replace(row, id=was.id))
            if (was.name, was.url) != (row.name, row.url) and len(plan.notes) < LINES_SENT:
                plan.notes.append(
                    f"{row.name} at {row.url} keeps the history of {was.name} at {was.url}, "
                    f"by its {reason}"
                )
    if aside:
        taken = holder_of.keys() | {row.name for row in listed}
        for row in aside.values():
            while row.name in taken:
                row.name += "'"
    kept = {match.stored.id for match in matches.values()}
    gone = [aside.get(row.id, row) for row in stored if row.listed and row.id not in kept]
    plan.writes = [*aside.values(), *(replace(row, listed=False) for row in gone), *changed, *added]
    if gone or added:
        plan.notes.append(f"companies: {len(added):,} new, {len(gone):,} left the catalog")
    plan.notes = [*map(printable, plan.notes)]
    return plan
