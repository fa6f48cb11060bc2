"""The `scrape` job kind: every company of a catalog, each under its own clock."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec

from scrapers import protocol
from scrapers.boards.registry import boards, recognise
from scrapers.catalog.company import Company
from scrapers.catalog.loading import load_catalog
from scrapers.catalog.reading import Catalog, read_catalog
from scrapers.crawl import tasks
from scrapers.crawl.dispatcher import ItemCourier, Traffic
from scrapers.crawl.source_selection import Search
from scrapers.history import CompanyHistory
from scrapers.postings import store
from scrapers.postings.closing import judge, judge_failure
from scrapers.postings.retention import prune_closed_postings
from scrapers.protocol import FetchSettings
from supervisor import (
    Clock,
    Duration,
    Finding,
    InputError,
    Job,
    JobSettings,
    Run,
    Rung,
    Size,
    StepclockError,
    Verdict,
    fit_ladder,
    outcome_of,
    printable,
    run_task,
)
from supervisor.shared import check_encoding

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
CLOCKS = {
    "http": protocol.HTTP_CLOCK,
    "render": protocol.RENDER_CLOCK,
    "browser": protocol.BROWSER_CLOCK,
    "company": protocol.COMPANY_CLOCK,
}


class ScrapeSettings(JobSettings, frozen=True, kw_only=True):
    catalog: Path
    country: str | None = None
    encoding: str | None = None
    keep_closed: Duration | None = None
    per_host: Count | None = None
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = protocol.RETRIES
    max_body: Size = Size(protocol.MAX_BODY)
    max_pages: Count = protocol.MAX_PAGES
    user_agent: str = protocol.USER_AGENT
    chromium: str | None = None
    sandbox: bool = True
    pages_per_browser: Count = 25

    def __post_init__(self) -> None:
        if self.encoding is not None:
            check_encoding(self.encoding)
        agent = self.user_agent
        if not (agent.isascii() and agent.isprintable() and agent and agent == agent.strip()):
            raise ValueError("user_agent must be one line of ASCII, with no space at either end")


class ScrapeJob(Job[ScrapeSettings]):
    settings_type = ScrapeSettings
    clock_names = tuple(CLOCKS)
    selectable = True
    example = """\
# [jobs.germany]
# kind = "scrape"
# catalog = "companies.csv"   # columns: name, url, country
# country = "Germany"         # leave it out for the whole catalog
# every = "6h"
"""

    def ladder(self) -> list[Rung]:
        clocks: list[Clock] = [self.clock(name, default) for name, default in CLOCKS.items()]
        return fit_ladder([*clocks, self.run_clock()])

    def rules(self) -> FetchSettings:
        settings, chromium = self.settings, self.settings.chromium
        if chromium and "/" in chromium:
            chromium = str(self.config.path.parent / os.path.expanduser(chromium))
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
            chromium=chromium,
            sandbox=settings.sandbox,
        )

    def secrets(self) -> Iterable[str]:
        for name, value in os.environ.items():
            if name.lower() in ("http_proxy", "https_proxy", "all_proxy") and "@" in value:
                credentials = value.rpartition("@")[0].rpartition("://")[2]
                if password := credentials.partition(":")[2]:
                    yield from (password, unquote(password))

    def _catalog(self) -> Catalog:
        return read_catalog(self.settings.catalog, self.settings.country, self.settings.encoding)

    def check(self) -> list[str]:
        boards()
        name = self.settings.catalog.name
        return [f"{name}: {problem}" for problem in self._catalog().problems] + self._too_tight()

    def _too_tight(self) -> list[str]:
        limits, (processes, threads) = self.config.limits, tasks.BARE_PAGE
        room = {
            "processes": (self.settings.processes or limits.all_processes, processes),
            "threads": (self.settings.threads or limits.all_threads, threads),
        }
        return [
            f"with {given} {what}, pages that need the browser may end over_limit; it takes {taken}"
            for what, (given, taken) in room.items()
            if given < taken
        ]

    def diagnose(self) -> list[Finding]:
        try:
            count = len(self._catalog().companies)
            catalog = Finding("catalog", True, f"{count:,} companies in {self.settings.catalog}")
        except InputError as error:
            catalog = Finding("catalog", False, str(error), "correct `catalog` or the file")
        try:
            browser = Finding("browser", True, run_task(tasks.probe_task(self.rules())))
        except StepclockError as error:
            problem, _, remedy = str(error).partition(protocol.REMEDY)
            remedy = remedy or "check that this user can start it, with enough threads and memory"
            browser = Finding("browser", False, problem, remedy)
        remedy = "raise that key in [limits] or in the job"
        return [catalog, browser, *(Finding("limits", False, t, remedy) for t in self._too_tight())]

    def dry_run(self, options: Mapping[str, Any]) -> str:
        if options.get("failed"):
            raise InputError("--dry-run reads no history, so it can't be combined with --failed")
        catalog = self._catalog()
        only = {name.casefold() for name in options.get("only") or ()}
        chosen = [c for c in catalog.companies if not only or c.name.casefold() in only]
        if unknown := only - {company.name.casefold() for company in chosen}:
            raise InputError(f'--only: no company is named "{min(unknown)}"')
        lines = [f"{c.name}: {_first_source(c)}" for c in chosen]
        lines += [*catalog.problems, f"companies to scrape: {len(chosen):,}"]
        return "\n".join(map(printable, lines))

    async def run(self, run: Run) -> Verdict | None:
        settings, limits = self.settings, self.config.limits
        boards()
        catalog = await load_catalog(run, settings.catalog, settings.country, settings.encoding)
        traffic = Traffic(
            children=limits.children,
            browsers=min(limits.browsers, limits.children),
            per_host=settings.per_host,
            pages_per_browser=settings.pages_per_browser,
        )
        rules = self.rules()
        rank = 0
        async with asyncio.TaskGroup() as group:
            async for company, company_id, history in catalog.chosen():
                await traffic.window.begin()
                traffic.note(company)
                rank += 1
                scrape = _scrape(run, traffic, rules, rank, company, company_id, history)
                group.create_task(scrape).add_done_callback(lambda _: traffic.window.end())
        await prune_closed_postings(run, settings.keep_closed)
        return None


async def _scrape(
    run: Run,
    traffic: Traffic,
    rules: FetchSettings,
    rank: int,
    company: Company,
    number: int,
    known: CompanyHistory,
) -> None:
    async with run.item(company.name, rules.company) as item:
        search = Search(company, known, rules, ItemCourier(traffic, run, item, rank))
        error = None
        try:
            judgement = judge(await search.run(), known)
        except Exception as raised:
            error = raised
            judgement = judge_failure(outcome_of(error), str(error), search.reading, known)
        write = partial(
            store.save_result,
            company_id=number,
            company=company,
            result=search.reading,
            judgement=judgement,
            now=run.now(),
        )
        if error:
            await item.fail(error, write)
        else:
            await item.finish(judgement.outcome, judgement.detail, write=write)


def _first_source(company: Company) -> str:
    board = None if company.selector or company.browser else recognise(company.url)
    address = urlsplit(company.url)
    url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    return str(board or f"{'browser' if company.browser else 'page'} {url}")
