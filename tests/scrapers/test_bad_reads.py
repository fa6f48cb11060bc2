"""Pages that answer 200 with only a part of their list close nothing, however often they do."""

import asyncio
from dataclasses import replace

import pytest

from scrapers.catalog.company import Company
from scrapers.crawl.dispatcher import Dispatcher
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from scrapers.crawl.runners import InlineRunner
from scrapers.crawl.source_selection import SourceSelector
from scrapers.history import CompanyHistory
from scrapers.postings.closing import judge
from tests.scrapers.here import SETTINGS
from tests.scrapers.sites import listing, page, redirect

WHOLE = listing(range(1, 9))
FIRST = listing([1, 2, 3], '<a rel="next" href="/careers/2">Next</a>')
INVITATION = '<ul><li><a href="/jobs/900">General application</a> <i>Full-time</i></li></ul>'


def read(site, history):
    dispatcher = Dispatcher(InlineRunner(300), RunLimits(HostPacing(), children=1, browsers=1))
    selector = SourceSelector(Company("Acme", f"{site.url}/careers"), history, SETTINGS, dispatcher)
    return judge(asyncio.run(selector.run(now=0)), selector.history)


@pytest.mark.parametrize(
    ("routes", "closes"),
    [
        ({"/careers": WHOLE[: WHOLE.index("/jobs/5")]}, False),
        ({"/careers": redirect("/"), "/": listing([1, 2])}, False),
        ({"/careers": FIRST, "/careers/2": page("Something went wrong.")}, False),
        ({"/careers": FIRST, "/careers/2": redirect("/login"), "/login": page("Log in")}, False),
        ({"/careers": page("<p>Error: no database.</p><p>0 jobs found</p>")}, False),
        ({"/careers": page(f"<p>The list could not be loaded.</p>{INVITATION}")}, False),
        ({"/careers": page('<meta http-equiv=refresh content="0;url=http://[x">')}, False),
        ({"/careers": listing([1, 2]).removesuffix("</body></html>")}, True),
        ({"/careers": redirect("/jobs"), "/jobs": listing([1, 2])}, True),
        ({"/careers": FIRST, "/careers/2": redirect("/careers")}, False),
        ({"/careers": page(INVITATION)}, True),
        ({"/careers": page("No openings. Something went wrong while submitting the form.")}, True),
    ],
)
def test_what_closes_postings_when_it_repeats(direct, site, routes, closes):
    site.routes["/careers"] = WHOLE
    known = replace(read(site, CompanyHistory()).history, open=8)
    site.routes |= routes
    first = read(site, known)
    second = read(site, first.history)
    assert (first.closes or second.closes) == closes
    assert second.outcome == ("ok" if closes else "incomplete")


def test_a_list_that_was_always_on_the_home_page_closes_postings(direct, site):
    site.routes |= {"/careers": redirect("/"), "/": WHOLE}
    assert read(site, replace(read(site, CompanyHistory()).history, open=8)).closes


def paged(*pages):
    """Routes for a list. A page that is a string is served as it is."""
    return {
        f"/careers?page={n}" if n > 1 else "/careers": page(jobs)
        if isinstance(jobs, str)
        else listing(jobs, f'<a href="?page={n + 1}">Next</a>' * (n < len(pages)))
        for n, jobs in enumerate(pages, 1)
    }


A, B, C = [1, 2, 3], [4, 5, 6], [7, 8]
OPEN_ENDED = paged(A, B, C, "")


@pytest.mark.parametrize(
    ("before", "after", "closes"),
    [
        (paged(A, B, C), paged(A, B, ""), [False, False]),
        (paged(A, B, C), paged(A, B[:2], ""), [False, False]),
        (paged(A, B, C), paged(A, B, B), [False, False]),
        (paged(A, B, C), paged(A, B, "No jobs found."), [False, True]),
        (paged(A, B, C), paged(A, B), [True, True]),
        (paged(A, B, C), paged(INVITATION), [False, True]),
        (OPEN_ENDED, paged(A, B, ""), [False, False]),
        (OPEN_ENDED, paged(A, B[:2], ""), [False, True]),
        (OPEN_ENDED, paged(A, B, C[:1], ""), [True, True]),
    ],
)
def test_a_list_whose_end_has_changed(direct, site, before, after, closes):
    site.routes = before
    known = replace(read(site, CompanyHistory()).history, open=8)
    site.routes = after
    first = read(site, known)
    assert [first.closes, read(site, first.history).closes] == closes


def test_an_empty_page_is_doubted_again_once_it_has_had_postings(direct, site):
    site.routes["/careers"] = page("No openings.")
    assert not read(site, replace(read(site, CompanyHistory()).history, open=3)).closes


def test_a_list_that_grows_into_a_blank_ending_goes_on_closing(direct, site):
    site.routes = paged(A)
    known = replace(read(site, CompanyHistory()).history, open=3)
    site.routes = paged(B, C, "")
    assert read(site, replace(read(site, known).history, open=8)).closes
