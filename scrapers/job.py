"""The `scrape` job kind: every company of a catalog, each under its own clock."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import sqlalchemy as sa

from scrapers import protocol
from scrapers.boards.registry import boards
from scrapers.catalog.source import CatalogSource
from scrapers.catalog_check import catalog_warnings, first_source, read_now, renaming_warnings
from scrapers.crawl.catalog_loading import load_catalog
from scrapers.crawl.detail_run import DetailRun
from scrapers.crawl.gazetteer_index import require_on_workers, with_gazetteer
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.scrape_run import ScrapeRun
from scrapers.keep import Keep
from scrapers.news.sending import NewsSender
from scrapers.postings.feed import follow_catalog
from scrapers.postings.job_renaming import take_over
from scrapers.postings.queries import PostingFilter, page_of_postings
from scrapers.postings.retention import prune_changes, prune_closed_postings
from scrapers.protocol import FetchSettings
from supervisor import (
    Clock,
    Config,
    ConfigError,
    Duration,
    Finding,
    InputError,
    Job,
    Run,
    Rung,
    Size,
    StepclockError,
    Verdict,
    fit_ladder,
    printable,
)
from supervisor.shared import (
    BARE_PAGE_NEED,
    BrowserSettings,
    Count,
    NewsSettings,
    check_for_workers,
    check_source_keys,
    database_passwords,
    diagnose_browser,
    following_capacity,
    proxy_passwords,
    query_from_keys,
)

CLOCKS = {
    "http": protocol.HTTP_CLOCK,
    "render": protocol.RENDER_CLOCK,
    "browser": protocol.BROWSER_CLOCK,
    "company": protocol.COMPANY_CLOCK,
}
# One for the whole supervisor, so that each job honours the others' requests and pauses at a host.
HOST_PACING = HostPacing()


class ScrapeSettings(NewsSettings, frozen=True, kw_only=True):
    """The keys of a `scrape` job, which docs/scraping.md describes."""

    catalog: Path | None = None
    sheet: str | None = None
    query: str | None = None
    database: str | None = None
    database_env: str | None = None
    renamed_from: str | None = None
    country: str | None = None
    encoding: str | None = None
    details: bool = False
    recipes: bool = True
    keep: Keep = Keep()
    keep_closed: Duration | None = None
    keep_changes: Duration | None = None
    per_host: Count | None = None
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = protocol.RETRIES
    max_body: Size = Size(protocol.MAX_BODY)
    max_pages: Count = protocol.MAX_PAGES
    user_agent: str = protocol.USER_AGENT
    chromium: str | None = None
    sandbox: bool = True
    pages_per_browser: Count = protocol.PAGES_PER_BROWSER

    def __post_init__(self) -> None:
        check_source_keys(self, "catalog", self.catalog, self.encoding, self.sheet)
        if self.cluster:
            check_for_workers(self.chromium)
        agent = self.user_agent
        if not (agent.isascii() and agent.isprintable() and agent and agent == agent.strip()):
            raise ValueError("user_agent must be one line of ASCII, with no space at either end")


class ScrapeJob(Job[ScrapeSettings]):
    """Checks a catalog, its clocks and the browser, and hands a run's companies to `ScrapeRun`."""

    settings_type = ScrapeSettings
    clock_names = tuple(CLOCKS)
    selectable = True
    row_key = "id"
    example = """\
# [jobs.germany]
# kind = "scrape"
# catalog = "companies.csv"   # columns: name, url, country
# country = "Germany"         # leave it out for the whole catalog
# every = "6h"
"""

    def __init__(self, name: str, settings: ScrapeSettings, config: Config) -> None:
        super().__init__(name, settings, config)
        if (former := settings.renamed_from) is None:
            return
        if former in config.job_tables:
            raise ConfigError(f'renamed_from names "{former}", which is still a job in this file')
        if sum(table.get("renamed_from") == former for table in config.job_tables.values()) > 1:
            raise ConfigError(f'only one job can be renamed_from "{former}"')

    @property
    def keep(self) -> Keep:
        return self.settings.keep

    def rows(
        self, connection: sa.Connection, after: int
    ) -> tuple[list[dict[str, Any]], int | None]:
        """The wanted open postings, with the fields that `postings export` has."""
        page, following = page_of_postings(connection, self.name, self.keep, PostingFilter(), after)
        return [posting._asdict() for posting in page], following

    def ladder(self) -> list[Rung]:
        clocks: list[Clock] = [self.clock(name, default) for name, default in CLOCKS.items()]
        return fit_ladder([*clocks, self.run_clock()])

    def fetch_settings(self) -> FetchSettings:
        settings, folder = self.settings, self.config.path.parent
        http, render, browser, company, _ = (rung.seconds for rung in self.ladder())
        return FetchSettings(
            http=http,
            render=render,
            browser=browser,
            company=company,
            retries=settings.retries,
            max_body=int(settings.max_body),
            max_pages=settings.max_pages,
            user_agent=settings.user_agent,
            per_host=settings.per_host,
            chromium=BrowserSettings.as_configured(settings.chromium, settings.sandbox, folder),
            pages_per_browser=settings.pages_per_browser,
            recipes=settings.recipes,
        )

    def secrets(self) -> Iterable[str]:
        yield from database_passwords(self.settings)
        yield from proxy_passwords()

    def _source(self) -> CatalogSource:
        keys = self.settings
        origin = keys.catalog or query_from_keys(keys, self.config.path.parent)
        return CatalogSource(origin, keys.country, keys.encoding, keys.sheet)

    def check(self) -> list[str]:
        boards()
        try:
            source = self._source()
            catalog = read_now(source)
        except StepclockError as error:
            if self.settings.catalog or isinstance(error, InputError):
                raise
            # The database and its variable may be within the service's reach, and not ours.
            return [f"the query could not be tried: {error}", *self._limit_warnings()]
        warnings = [f"{source.name}: {warning}" for warning in catalog_warnings(catalog)]
        if self.settings.renamed_from is None:
            warnings += renaming_warnings(self.config, self.name, catalog)
        return warnings + self._limit_warnings()

    def _limit_warnings(self) -> list[str]:
        limits, need = self.config.limits, BARE_PAGE_NEED
        # The workers' caps are not known here.
        *_, processes, threads = (math.inf,) * 2 if self.settings.cluster else limits.caps
        room = {
            "processes": (self.settings.processes or processes, need.processes),
            "threads": (self.settings.threads or threads, need.threads),
        }
        return [
            f"with {given} {what}, pages that need the browser may end over_limit; it takes {taken}"
            for what, (given, taken) in room.items()
            if given < taken
        ]

    def diagnose(self) -> list[Finding]:
        remedy = "raise that key in [limits] or in the job"
        limits = [Finding("limits", False, text, remedy) for text in self._limit_warnings()]
        browser = [] if self.settings.cluster else [self._diagnose_browser()]
        return [self._diagnose_catalog(), *browser, *limits]

    def _diagnose_catalog(self) -> Finding:
        try:
            source = self._source()
            count = len(read_now(source).companies)
        except StepclockError as error:
            remedy = "`catalog` or the file" if self.settings.catalog else "`query` or its database"
            return Finding("catalog", False, str(error), f"correct {remedy}")
        return Finding("catalog", True, f"{count:,} companies in {source}")

    def _diagnose_browser(self) -> Finding:
        settings = self.fetch_settings()
        return Finding("browser", *diagnose_browser(settings.chromium, settings.render))

    def dry_run(self, options: Mapping[str, Any]) -> str:
        if options.get("failed"):
            raise InputError("--dry-run reads no history, so it can't be combined with --failed")
        catalog = read_now(self._source())
        only = {name.casefold() for name in options.get("only") or ()}
        chosen = [c for c in catalog.companies if not only or c.name.casefold() in only]
        if unknown := only - {company.name.casefold() for company in chosen}:
            raise InputError(f'--only: no company is named "{min(unknown)}"')
        lines = [f"{c.name}: {first_source(c)}" for c in chosen]
        lines += [*catalog.problems, f"companies to scrape: {len(chosen):,}"]
        return "\n".join(map(printable, lines))

    async def run(self, run: Run) -> Verdict | None:
        settings = self.settings
        boards()  # A board that can't be loaded fails the run, and not each company.
        if settings.renamed_from is not None:
            await take_over(run, settings.renamed_from)
        catalog = await load_catalog(run, self._source(), self.config.job_tables)
        news = NewsSender(run, settings, self.keep)
        await news.begin()
        await follow_catalog(run)
        limits = RunLimits(HOST_PACING)
        fetching = self.fetch_settings()
        if settings.cluster:
            require_on_workers(run)
        else:
            fetching = await with_gazetteer(run, fetching, self.config.state_dir)
        lists = ScrapeRun(run, fetching, limits, settings.details)
        with following_capacity(run, limits.resize):
            await lists.scrape_all(catalog.chosen())
            details = await DetailRun(run, limits, self.keep).fetch_all(lists.reads)
        await news.send()
        await prune_closed_postings(run, settings.keep_closed)
        await prune_changes(run, self.keep, settings.keep_changes or self.config.retention)
        return lists.verdict(details, settings.min_success)
