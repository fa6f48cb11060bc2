"""One run of a scrape job: reads, judges and saves each company."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable
from functools import partial

from scrapers.crawl.board_url import selector_for
from scrapers.crawl.detail_requests import ListRead, list_read
from scrapers.crawl.detail_tally import DetailTally
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import ItemRunner
from scrapers.postings import store
from scrapers.postings.closing import judge, judge_failure
from scrapers.postings.companies import StoredCompany
from scrapers.protocol import FetchSettings
from supervisor import Item, Outcome, Run, RunStatus, Verdict, outcome_of
from supervisor.shared import WorkDone, describe_counts, report_work_done


class ScrapeRun:
    """Scrapes a run's companies. Each is an item, stored with its postings in one transaction.

    Whatever goes wrong with a company is that item's outcome, and costs no other company.
    """

    def __init__(
        self, run: Run, settings: FetchSettings, limits: RunLimits, details: bool = False
    ) -> None:
        self._outcomes: Counter[str] = Counter()
        self.reads: list[ListRead] = []  # with `details`, those whose postings may lack some
        self._details = details
        self._run = run
        self._settings = settings
        self._limits = limits
        self._begun = self._worked = 0

    async def scrape_all(self, companies: AsyncIterable[StoredCompany]) -> None:
        async with asyncio.TaskGroup() as group:
            async for stored in companies:
                await self._limits.begin(stored.company.first_url)
                self._begun += 1
                group.create_task(self._as_item(stored, rank=self._begun))
        report_work_done(self._run, self._worked, self._begun, "companies")

    def verdict(self, details: DetailTally, min_success: float) -> Verdict | None:
        """The verdict if details are missing, which must meet `min_success` too. Otherwise None."""
        if details.is_whole():
            return None
        lists = WorkDone(self._worked, self._begun)
        newest = WorkDone(sum(details.newest()), len(details.newest()), "newest details")
        is_failing = newest.is_below(min_success)
        if is_failing and not lists.is_below(min_success):
            report_work_done(self._run, *newest)
        note = f"{details}; see `stepclock postings details {self._run.job}`"
        if self._outcomes.keys() - {Outcome.OK}:
            return Verdict(RunStatus.PARTIAL, f"{describe_counts(self._outcomes)}; {note}")
        is_partial = is_failing or details.got_nothing()
        return Verdict(RunStatus.PARTIAL if is_partial else RunStatus.SUCCEEDED, note)

    async def _as_item(self, stored: StoredCompany, rank: int) -> None:
        try:
            async with self._run.item(stored.company.name, self._settings.company) as item:
                await self._scrape(item, stored, rank)
            self._outcomes[item.outcome or Outcome.FAILED] += 1
        finally:
            self._limits.end(stored.company.first_url)

    async def _scrape(self, item: Item, stored: StoredCompany, rank: int) -> None:
        run, (company, company_id, history) = self._run, stored
        dispatcher = Dispatcher(ItemRunner(run, item), self._limits, rank)
        selector = selector_for(company, history, self._settings, dispatcher)
        save = partial(store.save_result, company_id=company_id, company=company, run_id=run.id)
        try:
            result = await selector.run(run.now())
        except Exception as error:
            result = selector.result
            judgement = judge_failure(outcome_of(error), str(error), result, selector.history)
            await item.fail(error, partial(save, result=result, judgement=judgement, now=run.now()))
            return
        judgement = judge(result, selector.history)
        write = partial(save, result=result, judgement=judgement, now=run.now())
        await item.finish(judgement.outcome, judgement.detail, write=write)
        if self._details and (read := list_read(stored, result, dispatcher.cookies)):
            self.reads.append(read)
        # For `min_success`: an `incomplete` read that found nothing to believe has not worked.
        evidence = judgement.evidence
        if evidence and (evidence.is_jobs or not evidence.doubt):
            self._worked += 1
