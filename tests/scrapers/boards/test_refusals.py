"""What every board makes of an answer that is no list: a changed format, or a challenge."""

import pytest

from tests.scrapers.boards.mocks import MOCKS
from tests.scrapers.here import scrape
from tests.scrapers.sites import Reply, page

JOBS = [1, 2, 3, 4, 5]
CHALLENGE = """<html><head><title>Just a moment...</title></head><body>Checking your browser.
<script src="/cdn-cgi/challenge-platform/h/b/orchestrate/chl_page/v1"></script></body></html>"""
each_mock = pytest.mark.parametrize("name", MOCKS)


def answer_list_with(site, name, reply):
    routes = MOCKS[name].routes(JOBS)
    site.routes |= routes | {list(routes)[-1]: reply}
    return scrape(MOCKS[name].url)


@each_mock
def test_a_changed_format_is_not_an_empty_board(site, proxied, name):
    for answer in ({"results": []}, page("<h1>Welcome</h1>"), ""):
        found = answer_list_with(site, name, Reply(answer))
        assert (found.outcome, found.postings) == ("failed", []), found.detail


@each_mock
def test_a_challenge_is_blocked(site, proxied, name):
    for status in (200, 403):
        found = answer_list_with(site, name, Reply(CHALLENGE, status))
        assert found.outcome == "blocked", found.detail
