"""What holds for every board: its paging, its empty answer and its unknown tenant."""

import pytest

from scrapers.boards.registry import boards
from tests.scrapers.board_fixtures import BOARDS, EMPTY, ROUTES
from tests.scrapers.boards.mocks import COOKIE, MOCKS, RECRUITER, TOKEN, title
from tests.scrapers.here import scrape
from tests.scrapers.sites import Reply

JOBS = [1, 2, 3, 4, 5]
each_mock = pytest.mark.parametrize("name", MOCKS)


def test_every_built_in_board_is_tested():
    assert {*MOCKS, *EMPTY, "feed"} == set(boards())


def test_one_real_run_reads_every_board_to_its_end_and_keeps_no_secret(scraping, site):
    for mock in MOCKS.values():
        site.routes |= mock.routes(JOBS)
    site.routes |= ROUTES
    urls = {name: mock.url for name, mock in MOCKS.items()} | {url: url for url, _, _ in BOARDS}

    found = scraping.read_all(urls)

    assert {name: read.detail for name, read in found.items() if read.outcome != "ok"} == {}
    for name, mock in MOCKS.items():
        postings = sorted(found[name].postings, key=lambda posting: posting.title)
        assert found[name].source.partition(":")[0] == name
        assert [posting.title for posting in postings] == list(map(title, JOBS)), name
        assert (postings[0].url, postings[0].location[:4]) == (mock.job_url, "Oslo")
    assert {url: len(found[url].postings) for url, _, _ in BOARDS} == {u: n for u, n, _ in BOARDS}
    assert {posting.description for posting in found["deel"].postings} == {"Schweiß"}
    written = b"".join(f.read_bytes() for f in scraping.project.path.rglob("*") if f.is_file())
    assert b"Welder 5" in written
    assert [text for text in (TOKEN, COOKIE, RECRUITER) if text.encode() in written] == []


@each_mock
def test_an_empty_board_is_ok(site, proxied, name):
    site.routes |= MOCKS[name].routes([])
    found = scrape(MOCKS[name].url)
    assert (found.outcome, found.how, found.postings) == ("ok", name, []), found.detail


@each_mock
def test_an_unknown_company_is_not_an_empty_board(site, proxied, name):
    routes = MOCKS[name].routes(JOBS)
    gone = [url for url in routes if "acme.example" not in url or url == list(routes)[-1]]
    site.routes |= routes | dict.fromkeys(gone, MOCKS[name].unknown)
    found = scrape(MOCKS[name].url)
    assert (found.outcome, found.postings) == ("failed", []), found.detail


PAGED = "successfactors icims avature join jobvite jibe oracle eightfold phenom dayforce adp"


@pytest.mark.parametrize("name", [*PAGED.split(), "adp_myjobs", "workable_jobs"])
@pytest.mark.parametrize("later", ["fails", "repeats the first"])
def test_a_list_whose_later_pages_go_wrong_is_incomplete(site, proxied, name, later):
    routes = MOCKS[name].routes(JOBS)
    url, answer = [(url, route) for url, route in routes.items() if callable(route)][-1]
    first = []

    def stuck(request):
        if not first:
            first.append(answer(request))
            return first[0]
        return Reply(status=404) if later == "fails" else first[0]

    site.routes |= routes | {url: stuck}
    found = scrape(MOCKS[name].url)
    assert (found.outcome, len(found.postings)) == ("incomplete", 2), found.detail


@pytest.mark.parametrize("name", EMPTY)
def test_a_board_with_one_request_tells_empty_from_unknown(site, proxied, name):
    url, api, answer = EMPTY[name]
    assert scrape(url).outcome != "ok"
    site.routes[api] = Reply(answer)
    found = scrape(url)
    # SmartRecruiters gives this answer for a name that it does not know, too.
    assert found.outcome == ("incomplete" if name == "smartrecruiters" else "ok"), found.detail
    assert (found.source.partition(":")[0], found.postings) == (name, [])
