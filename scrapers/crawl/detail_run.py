"""The second phase of a run with `details = true`: fetches the details that are due.

It starts when every list is stored, so that no list waits for a detail. What the clocks leave no
room for is fetched by later runs.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from scrapers.crawl.detail_requests import ListRead, detail_request, page_of, shared_pages
from scrapers.crawl.detail_tally import NEWEST_OF_COMPANY, CompanyDetails, DetailTally
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import OutOfTime, RunRunner
from scrapers.details import deserves_detail
from scrapers.keep import Keep
from scrapers.postings.detail_rows import ROWS_PER_STEP, Unfetched, newest_fetched, unfetched
from scrapers.postings.detail_store import NO_DESCRIPTION, save_cut_short, save_detail, save_failure
from scrapers.protocol import FetchFailure, PageRequest, PageResult
from supervisor import HostError, Run, StepclockError, StepTimeout

# After this many refusals or outages in a row, a site is left alone for the rest of the run.
MAX_REFUSALS = 3
# The seconds of the run's clock that are left for the digest and for pruning.
RESERVE = 60.0
NO_OWN_PAGE = "it has no page of its own"


class DetailRun:
    """Fetches one detail at a time for each company, and stores each in its own transaction.

    Details are not items: a company's outcome and streak say how its list was read.
    """

    def __init__(self, run: Run, limits: RunLimits, keep: Keep) -> None:
        self._run = run
        self._limits = limits
        self._keep = keep
        self._reserve = min(RESERVE, run.time_left() / 2)
        self._tally = DetailTally()
        self._host_error: HostError | None = None

    async def fetch_all(self, reads: list[ListRead]) -> DetailTally:
        """Fetch the details that are due. Raises HostError if this machine is at fault."""
        async with asyncio.TaskGroup() as group:
            for rank, read in enumerate(reads):
                if self._host_error or self._run.time_left() <= self._reserve:
                    self._tally.companies_left = len(reads) - rank
                    break
                await self._limits.begin(read.company.first_url)
                group.create_task(self._for_company(read, rank))
        if reads:
            self._run.log.info("{}", self._tally)
        if self._host_error:
            raise self._host_error
        return self._tally

    async def _for_company(self, read: ListRead, rank: int) -> None:
        try:
            wanted, shared = await self._load(read)
            newest = partial(newest_fetched, company_id=read.company_id, limit=NEWEST_OF_COMPANY)
            company = CompanyDetails(
                fetched=await self._run.read(newest, "details"),
                failed={one.id for one in wanted if one.failures},
                untried={one.id for one in wanted if not one.failures},
            )
            async for posting, result in self._fetch_each(read, rank, self._due(wanted), shared):
                company.note(posting.id, worked=await self._save(read, posting, result))
            self._tally.add(company)
        except HostError as error:
            self._host_error = error
        finally:
            self._limits.end(read.company.first_url)

    async def _load(self, read: ListRead) -> tuple[list[Unfetched], set[str]]:
        """The company's postings that deserve a detail and lack it, and its `shared_pages`."""
        lacking: list[Unfetched] = []
        wanted: list[Unfetched] = []
        while len(lacking) % ROWS_PER_STEP == 0:
            after = lacking[-1].id if lacking else 0
            step = partial(unfetched, company_id=read.company_id, after=after)
            if not (page := await self._run.read(step, "details")):
                break
            lacking += page
            wanted += [one for one in page if deserves_detail(one.entry, self._keep)]
        return wanted, shared_pages(read, (one.entry for one in lacking)) if wanted else set()

    def _due(self, wanted: list[Unfetched]) -> list[Unfetched]:
        """The untried first, and then the longest due, so that no page holds up the others."""
        # Whoever names a company wants it tried now.
        is_forced, now = self._run.options.get("only"), self._run.now()
        due = [one for one in wanted if is_forced or one.due_at <= now]
        self._tally.due += len(due)
        return sorted(due, key=lambda one: (one.due_at, not self._keep.wants(one.entry)))

    async def _fetch_each(
        self, read: ListRead, rank: int, due: list[Unfetched], shared: set[str]
    ) -> AsyncIterator[tuple[Unfetched, PageResult]]:
        """Stops when the clocks have no more room, or the site keeps refusing."""
        run = self._run
        runner = RunRunner(run, read.request.settings.company, self._reserve)
        dispatcher = Dispatcher(runner, self._limits, rank, read.cookies)
        refusals = 0
        for posting in due:
            if refusals == MAX_REFUSALS or self._host_error or runner.time_left() <= 0:
                return
            try:
                result = await _fetch(dispatcher, detail_request(read, posting.entry), read, shared)
            except OutOfTime:
                await run.write(partial(save_cut_short, posting=posting, now=run.now()), "detail")
                return
            except HostError:
                raise
            except StepclockError as error:
                is_timeout = isinstance(error, StepTimeout)
                result = PageResult("", FetchFailure(str(error), transient=is_timeout))
            yield posting, result
            refusals = refusals + 1 if _is_refusal(result.failure) else 0

    async def _save(self, read: ListRead, posting: Unfetched, result: PageResult) -> bool:
        """Store a detail or its failure. Returns whether the posting now has its description."""
        run, detail, tally = self._run, result.detail, self._tally
        error = result.failure.detail if result.failure else NO_DESCRIPTION
        if detail:
            save = partial(save_detail, posting=posting, detail=detail, run_id=run.id)
        else:
            save = partial(save_failure, posting=posting, error=error)
        await run.write(partial(save, now=run.now()), "detail")
        worked = bool(detail and detail.description)
        if not worked:
            run.log.warning(
                "{}: no details for posting {}: {}", read.company.name, posting.id, error
            )
        tally.tried += 1
        tally.fetched += worked
        run.report(tally.tried, None, "details")
        return worked


async def _fetch(
    dispatcher: Dispatcher, request: PageRequest, read: ListRead, shared: set[str]
) -> PageResult:
    """Over plain HTTP; then in the browser, if that gave no text and the list needed one."""

    def is_shared(url: str) -> bool:
        return page_of(url) in shared

    result = await dispatcher.read(request, stop_at=is_shared)
    is_refused = result.failure and result.failure.status in (401, 403)
    is_scripted = read.request.browser or read.request.recipe
    if is_scripted and (result.listing.needs_scripts or is_refused):
        result = await dispatcher.read(replace(request, browser=True), stop_at=is_shared)
    if is_shared(result.url):
        moved = f"{request.url} redirects to {result.url}, which is not the job's own page"
        return PageResult(
            result.url, FetchFailure(NO_OWN_PAGE if is_shared(request.url) else moved)
        )
    return result


def _is_refusal(failure: FetchFailure | None) -> bool:
    """Whether the site is down or turns robots away, as against one page being of no use."""
    if failure is None or failure.disallowed:
        return False
    return failure.transient or failure.blocked or failure.status == 429
