"""The second phase of a run with `details = true`: fetches the details that are due.

It starts when every list is stored, so that no list waits for a detail. What the clocks leave no
room for is fetched by later runs.
"""

import asyncio
from dataclasses import replace
from functools import partial

from scrapers.crawl.detail_requests import ListRead, detail_request, page_of, shared_pages
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import OutOfTime, RunRunner
from scrapers.details import deserves_detail
from scrapers.keep import Keep
from scrapers.postings.detail_rows import ROWS_PER_STEP, Unfetched, unfetched
from scrapers.postings.detail_store import NO_DESCRIPTION, save_detail, save_failure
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
        self._missing = self._fetched = self._failed = 0
        self._host_error: HostError | None = None

    async def fetch_all(self, reads: list[ListRead]) -> str:
        """Returns what to say of the details that are still missing, if any are.

        Raises HostError if this machine could not fetch them. No site is blamed for that.
        """
        async with asyncio.TaskGroup() as group:
            for rank, read in enumerate(reads):
                await self._limits.begin(read.company.first_url)
                group.create_task(self._for_company(read, rank))
        waiting = self._missing - self._fetched - self._failed
        summary = (
            f"details: {self._fetched:,} fetched, {self._failed:,} failed, {waiting:,} put off"
        )
        self._run.log.info(summary)
        if self._host_error:
            raise self._host_error
        if not (self._failed or waiting):
            return ""
        return f"{summary}; see `stepclock postings details {self._run.job}`"

    async def _for_company(self, read: ListRead, rank: int) -> None:
        try:
            await self._fetch_due(read, rank)
        except HostError as error:
            self._host_error = error
        except OutOfTime:
            pass
        finally:
            self._limits.end(read.company.first_url)

    async def _fetch_due(self, read: ListRead, rank: int) -> None:
        run, settings = self._run, read.request.settings
        due, shared = await self._load(read)
        runner = RunRunner(run, settings.company, self._reserve)
        dispatcher = Dispatcher(runner, self._limits, rank, read.cookies)
        refusals = 0
        for posting in due:
            if refusals == MAX_REFUSALS or self._host_error or runner.time_left() <= 0:
                return
            try:
                result = await _fetch(dispatcher, detail_request(read, posting.entry), read, shared)
            except HostError:
                raise
            except StepclockError as error:
                is_timeout = isinstance(error, StepTimeout)
                result = PageResult("", FetchFailure(str(error), transient=is_timeout))
            await self._save(read, posting, result)
            refusals = refusals + 1 if _is_refusal(result.failure) else 0

    async def _load(self, read: ListRead) -> tuple[list[Unfetched], set[str]]:
        """The company's due postings, those with the fewest failures first, and `shared_pages`."""
        lacking: list[Unfetched] = []
        wanted: list[Unfetched] = []
        while len(lacking) % ROWS_PER_STEP == 0:
            after = lacking[-1].id if lacking else 0
            step = partial(unfetched, company_id=read.company_id, after=after)
            if not (page := await self._run.read(step, "details")):
                break
            lacking += page
            wanted += [one for one in page if deserves_detail(one.entry, self._keep)]
        self._missing += len(wanted)
        # Whoever names a company wants it tried now.
        is_forced, now = self._run.options.get("only"), self._run.now()
        due = [one for one in wanted if is_forced or one.due_at <= now]
        due.sort(key=lambda one: (one.failures, not self._keep.wants(one.entry)))
        return due, shared_pages(read, (one.entry for one in lacking)) if due else set()

    async def _save(self, read: ListRead, posting: Unfetched, result: PageResult) -> None:
        run, detail = self._run, result.detail
        error = result.failure.detail if result.failure else NO_DESCRIPTION
        if detail:
            save = partial(save_detail, posting=posting, detail=detail, run_id=run.id)
        else:
            save = partial(save_failure, posting=posting, error=error)
        await run.write(partial(save, now=run.now()), "detail")
        if detail and detail.description:
            self._fetched += 1
        else:
            self._failed += 1
            run.log.warning(
                "{}: no details for posting {}: {}", read.company.name, posting.id, error
            )
        run.report(self._fetched + self._failed, None, "details")


async def _fetch(
    dispatcher: Dispatcher, request: PageRequest, read: ListRead, shared: set[str]
) -> PageResult:
    """Over plain HTTP; then in the browser, if that gave no text and the list needed one."""

    def is_shared(url: str) -> bool:
        return page_of(url) in shared

    result = await dispatcher.read(request, stop_at=is_shared)
    is_refused = result.failure and result.failure.status in (401, 403)
    if read.request.browser and (result.listing.needs_scripts or is_refused):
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
