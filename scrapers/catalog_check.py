"""What `check` and `--dry-run` say of a catalog. Nothing here fetches or writes."""

from scrapers.boards.registry import BoardRef, recognise, unapplied_filters
from scrapers.catalog.company import Company
from scrapers.catalog.reading import Catalog, read_catalog
from scrapers.catalog.source import CATALOG_CLOCK, CATALOG_STEP, CatalogSource
from scrapers.crawl.catalog_loading import CATALOG_NEED
from scrapers.crawl.source_selection import unapplied_filter_note
from scrapers.postings.job_renaming import left_behind, renaming_hints
from supervisor import Config, DatabaseError, Task, run_task
from supervisor.shared import Query, connect_unmigrated, shorten, without_logins

SHOWN = 30


def read_now(source: CatalogSource) -> Catalog:
    """Read the catalog for a command. A query may never end, so it gets a child and a clock."""
    if not isinstance(source.origin, Query):
        return read_catalog(source)
    target = "scrapers.catalog.reading:read_catalog"
    task = Task(
        target=target, args=(source,), name=CATALOG_STEP, timeout=CATALOG_CLOCK, need=CATALOG_NEED
    )
    catalog: Catalog = run_task(task)
    return catalog


def catalog_warnings(catalog: Catalog) -> list[str]:
    warnings = [*catalog.problems, *filter(None, map(_filter_warning, catalog.companies))]
    if catalog.ignored_columns:
        warnings.append(f"columns that are ignored: {_some(catalog.ignored_columns)}")
    unknown = [c.name for c in catalog.companies if c.first_url != c.url and not _board_of(c)]
    if unknown:
        warnings.append(f"board_url is no known board, so it is read as a page: {_some(unknown)}")
    return warnings


def renaming_warnings(config: Config, job: str, catalog: Catalog) -> list[str]:
    """Hints that the job had another name. A shared database also has other hosts' jobs."""
    if config.shared:
        return []
    try:
        with connect_unmigrated(config) as connection:
            samples = left_behind(connection, job, config.job_tables)
    except DatabaseError:  # There is none yet, or `doctor` will say what is wrong with it.
        return []
    return renaming_hints(samples, {company.name for company in catalog.companies})


def first_source(company: Company) -> str:
    page = f"{'browser' if company.browser else 'page'} {without_logins(company.first_url)}"
    return str(_board_of(company) or page)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - SHOWN:,} more" if len(names) > SHOWN else ""
    return ", ".join(shorten(name, 60) for name in names[:SHOWN]) + more


def _board_of(company: Company) -> BoardRef | None:
    """The board that is read for the company, if its address alone shows that."""
    return None if company.selector or company.browser else recognise(company.first_url)


def _filter_warning(company: Company) -> str | None:
    url = company.first_url
    if "?" in url and _board_of(company) and (names := unapplied_filters(url)):
        return f"{company.name}: {unapplied_filter_note(names)}; set `browser` to read it as shown"
    return None
