"""Pages that answer 200 with only a part of their list close nothing, however often they do."""

from dataclasses import replace

import pytest

from scrapers.catalog import Company
from scrapers.closing import judge
from scrapers.flow import Search
from scrapers.orders import Rules
from scrapers.reading import Known
from scrapers.single import _InProcess
from tests.scrapers.sites import listing, page, redirect

RULES = Rules(chromium="/no/browser")
WHOLE = listing(range(1, 9))
FIRST = listing([1, 2, 3], '<a rel="next" href="/careers/2">Next</a>')
INVITATION = '<ul><li><a href="/jobs/900">General application</a> <i>Full-time</i></li></ul>'


def read(site, known):
    search = Search(Company("Acme", f"{site.url}/careers"), known, RULES, _InProcess(RULES))
    with pytest.raises(StopIteration):
        search.run().send(None)
    return judge(search.reading, known)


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
    known = replace(read(site, Known()).known, open=8)
    site.routes |= routes
    first = read(site, known)
    second = read(site, first.known)
    assert (first.closes or second.closes) == closes
    assert second.outcome == ("ok" if closes else "incomplete")


def test_a_list_that_was_always_on_the_home_page_closes_postings(direct, site):
    site.routes |= {"/careers": redirect("/"), "/": WHOLE}
    assert read(site, replace(read(site, Known()).known, open=8)).closes
